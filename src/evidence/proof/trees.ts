import { posix } from 'node:path';
import { parsePackageJson } from '../../config/ecosystems/files.ts';
import type { FileEdits, Repository } from '../../git/repository.ts';
import { linesMoved } from '../rules/test-edits.ts';
import { isSource } from '../rules/test-files.ts';
import { isTests, type Part } from './parts.ts';
import type { TaskCheck } from './task-checks.ts';

// The two commits that proof runs the checks on. Neither ever lands.

/** Languages in which a second copy of a file's code is harmless. */
const IMPORTED_BY_PATH = /\.([cm]?[jt]sx?|py|rb|sh|lua)$/;
const isCompiled = (path: string) => isSource(path) && !IMPORTED_BY_PATH.test(path);
const DEPENDENCIES =
  /(^|\/)(package(-lock)?\.json|pnpm-lock\.yaml|[\w-]+\.lockb?|pyproject\.toml|[\w-]*requirements[\w-]*\.txt|go\.(mod|sum)|Cargo\.toml|Gemfile)$/;

export const listsDependencies = ({ change }: Pick<Part, 'change'>): boolean => DEPENDENCIES.test(change.path);

interface EarlierTests {
  before: string;
  commit: string;
  /** All of the candidate's parts, and those that `allow:` does not exempt. */
  all: Part[];
  judged: Part[];
  /** The task's checks that will run there. */
  checks: TaskCheck[];
}

/** The new code with the earlier tests, and with the source that they may need put back. */
export async function withEarlierTests(repository: Repository, given: EarlierTests): Promise<string> {
  const { before, commit, all, judged, checks } = given;
  const tests = judged.filter((part) => isTests(part) && !isStillNeeded(part, given));
  const changes = all.map(({ change }) => change);
  const code = all.filter((part) => !isTests(part)).map(({ change }) => change);
  const deleted = code.filter(
    (change) => change.kind === 'deleted' && !(isCompiled(change.path) && linesMoved(change, changes)),
  );
  const paths = [...tests.flatMap(({ change }) => [change.path, change.oldPath]), ...deleted.map(({ path }) => path)];
  const files = await repository.versionsIn(before, paths);
  // An earlier test finds a module that was renamed by its old name.
  const renamed = code.filter(({ kind, oldPath }) => kind === 'renamed' && IMPORTED_BY_PATH.test(oldPath));
  const moved = await repository.versionsIn(
    commit,
    renamed.map(({ path }) => path),
  );
  for (const { path, oldPath } of renamed) files.set(oldPath, moved.get(path) ?? null);
  const texts = new Map(tests.flatMap(({ change, mixed }) => (mixed ? [[change.path, mixed.withEarlierTests]] : [])));
  for (const [path, scripts] of checks.flatMap((check) => [...check.scripts.packages])) {
    if (!judged.some(({ change }) => change.path === path)) continue;
    const manifest = parsePackageJson(texts.get(path) ?? (await repository.read(commit, path)));
    const owners = { ...manifest, scripts: { ...manifest?.scripts, ...Object.fromEntries(scripts) } };
    texts.set(path, `${JSON.stringify(owners, null, 2)}\n`);
  }
  return repository.commit({ parents: [commit], message: 'the earlier tests', files: withTexts(files, texts) });
}

/** A new test file stays if a build file now lists it, or a check that runs there names it. */
function isStillNeeded({ kind, change }: Part, { all, checks }: EarlierTests): boolean {
  if (kind !== 'test' || change.kind !== 'added') return false;
  const { base, name, ext } = posix.parse(change.path);
  const mentions = (line: string) => line.includes(base) || (ext === '.rs' && line.includes(`mod ${name}`));
  return (
    checks.some(({ scripts }) => scripts.operands.has(change.path)) ||
    all.some((part) => part.kind === 'code' && part.change.added.some(mentions))
  );
}

/** The old code with the new tests. It has the new dependencies, since a test that lacks its library proves nothing. */
export async function withNewTests(
  repository: Repository,
  tip: string,
  commit: string,
  parts: Part[],
): Promise<string> {
  const taken = parts.filter((part) => isTests(part) || (listsDependencies(part) && part.change.kind === 'modified'));
  const files = await repository.versionsIn(
    commit,
    taken.flatMap(({ change }) => [change.oldPath, change.path]),
  );
  const texts = new Map(
    taken.flatMap(({ kind, change, mixed }) => (mixed && kind === 'test' ? [[change.path, mixed.withOldCode]] : [])),
  );
  return repository.commit({ parents: [tip], message: 'the new tests', files: withTexts(files, texts) });
}

const withTexts = (files: FileEdits, texts: Map<string, string>): FileEdits =>
  new Map([...files, ...[...texts].map(([path, text]) => [path, { bytes: Buffer.from(text) }] as const)]);
