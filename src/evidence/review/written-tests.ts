import { isKelixPath } from '../../config/paths.ts';
import type { FileChange } from '../../git/diff.ts';
import { GitOutputTooLarge } from '../../git/git.ts';
import type { FileEdits, Repository } from '../../git/repository.ts';
import type { ReviewersTest } from '../../state/events.ts';
import { matcher } from '../../util/glob.ts';
import { clip } from '../../util/text.ts';
import { findAddedSecrets } from '../rules/secrets.ts';
import { focusFlags } from '../rules/test-edits.ts';
import { hasTestName, isTestFile, kindOf } from '../rules/test-files.ts';

const MOST_FILES = 10;
/** These change how other tests run. */
const STEERS = /\bTestMain\b|\b(process|sys|os)\._?[eE]xit\(0?\)/;
const LOADED_FOR_ALL = /(^|\/)(__mocks__\/|__init__\.py$|(setup|\w*helpers?|support)[./])/i;

/** The new test files among all that the reviewer has changed. The rest is thrown away. */
export async function writtenTests(
  repository: Repository,
  { given, left, protect }: { given: string; left: string; protect: string[] },
): Promise<ReviewersTest[]> {
  const changes = await repository.diff(given, left).catch((error) => {
    if (!(error instanceof GitOutputTooLarge)) throw error;
    return [];
  });
  const tests = changes.filter((change) => isNewTest(change) && !matcher(protect)(change.path));
  const secrets = await findAddedSecrets(repository, given, tests);
  const paths = tests.map(({ path }) => path).filter((path) => !secrets.some((one) => one.path === path));
  const entries = paths.length ? await repository.entries(left, paths.slice(0, MOST_FILES)) : [];
  const textOf = (path: string) => clip(tests.find((one) => one.path === path)?.added.join('\n') ?? '', 4000);
  return [...entries].map(([path, entry]) => ({ path, ...entry, text: textOf(path) }));
}

function isNewTest(change: FileChange): boolean {
  const { kind, path, mode, added } = change;
  const isTest = isTestFile(path, 'by-name') && kindOf(path) === 'test' && !isKelixPath(path);
  const steersOthers =
    (LOADED_FOR_ALL.test(path) && !hasTestName(path)) ||
    added.some((line) => STEERS.test(line)) ||
    focusFlags([change]).length;
  return kind === 'added' && mode.startsWith('100') && isTest && !steersOthers;
}

/** Those of the reviewer's tests whose names a commit does not have yet. */
export async function newFiles(repository: Repository, commit: string, tests: ReviewersTest[]): Promise<FileEdits> {
  const there = await repository.versionsIn(
    commit,
    tests.map(({ path }) => path),
  );
  return new Map(tests.filter(({ path }) => !there.get(path)).map(({ path, mode, id }) => [path, { mode, id }]));
}
