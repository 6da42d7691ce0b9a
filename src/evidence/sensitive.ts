import type { FileChange } from '../git/diff.ts';
import type { Repository } from '../git/repository.ts';
import type { Reason } from '../state/events.ts';
import { parseJson } from '../util/files.ts';
import { matcher } from '../util/glob.ts';
import { some } from '../util/text.ts';
import { listsDependencies } from './proof/trees.ts';
import { isCiConfig, kindOf } from './rules/test-files.ts';

const MIGRATION =
  /(^|\/)(migrations?|migrate|alembic|flyway|liquibase)\/|(^|\/)(schema\.(prisma|rb|sql)|V\d[\d_.]*__.*\.sql)$/i;
const OTHER_LISTS =
  /(^|\/)(npm-shrinkwrap\.json|pom\.xml|build\.gradle(\.kts)?|libs\.versions\.toml|composer\.json|Pipfile|setup\.py|go\.work|vcpkg\.json|conanfile\.\w+|\.gitmodules|[^/]+\.(csproj|gemspec)|requirements\/[^/]+\.txt)$/;
const CI_ACTIONS = /^(\.\.\/)*\.(github\/actions|gitea|forgejo)\//;

interface Span {
  before: string;
  commit: string;
  changes: FileChange[];
  /** `review.read` */
  read: string[];
}

interface Sensitive {
  reasons: Reason[];
  /** The changed lists of dependencies, and the files of CI. No test is expected to speak for those. */
  lists: string[];
}

/** The changes that a person reads, whatever the tests say. */
export async function sensitiveIn(repository: Repository, span: Span): Promise<Sensitive> {
  const paths = [...new Set(span.changes.flatMap(({ path, oldPath }) => [path, oldPath]))];
  const work = paths.filter((path) => kindOf(path) !== 'test' && kindOf(path) !== 'docs');
  const dependencies: string[] = [];
  for (const change of span.changes)
    if (work.includes(change.path) && (await changesDependencies(repository, span, change)))
      dependencies.push(change.path);
  const ci = paths.filter((path) => isCiConfig(path) || CI_ACTIONS.test(path));
  const found = {
    CI: ci,
    'a migration': work.filter((path) => MIGRATION.test(path)),
    'the list of dependencies': dependencies,
    'what review.read names': paths.filter(matcher(span.read)),
  };
  const reasons = Object.entries(found)
    .filter(([, own]) => own.length)
    .map(([what, own]): Reason => ({ kind: 'sensitive', text: `It changed ${what}: ${some(own, 5)}` }));
  return { reasons, lists: [...dependencies, ...ci] };
}

/** The rest of package.json is settings. */
async function changesDependencies(repository: Repository, span: Span, change: FileChange): Promise<boolean> {
  const { path } = change;
  if (!/(^|\/)package\.json$/.test(path)) return listsDependencies({ change }) || OTHER_LISTS.test(path);
  const listsAt = async (commit: string) =>
    JSON.stringify(
      Object.entries(parseJson<object>(await repository.read(commit, path)) ?? {}).filter(([key]) =>
        /dependencies|overrides|resolutions|^pnpm$/i.test(key),
      ),
    );
  return (await listsAt(span.before)) !== (await listsAt(span.commit));
}
