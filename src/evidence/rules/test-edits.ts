import { type FileChange, type Hunk, LINK_MODE } from '../../git/diff.ts';
import { count } from '../../util/text.ts';
import { hasTestName, isTestFile, kindOf, staysATest } from './test-files.ts';

// What the lines of a diff say about its tests. Only a run can say whether that matters.

export interface Finding {
  /** What `allow:` must name to exempt it. */
  path: string;
  /** What the candidate does, as in "it deletes …". */
  what: string;
}

const MARKERS = [
  /\b(?:it|test|describe|suite|context|specify|bench)(?:\.\w+)*\s*(?:\.\s*|\[["'`])(?:skip|only|todo|skipIf|runIf|fails|failing|fixme)\b/,
  /(?<![\w.])(?:xit|xtest|xdescribe|xcontext|fit|fdescribe|fcontext)\s*\(?\s*["'`]/,
  /\b(?:this|t|ctx|context)\.(?:skip|todo)\(|["'`],\s*\{[^}]*\b(?:skip|only|todo)\s*:\s*(?!false)\S/,
  /\bpytest\.(?:skip|xfail|importorskip)\b|\bmark\.(?:skip|skipif|xfail)\b|@(?:unittest\.)?(?:skip\w*|expectedFailure)\b|\.skipTest\(|\bSkipTest\b/,
  /\b[tb]\.Skip(?:f|Now)?\(|^\/\/\s*(?:go:build|\+build)\s+ignore/,
  /#\[ignore\b|@(?:Disabled|Ignore)\b|\[Ignore\b|\bSkip\s*=\s*"|markTestSkipped|XCTSkip|@tag :skip/,
  /^\s*(?:skip|pending)(?:\s+["']|\s*$)/,
];
const FOCUS = [/\b(?:it|test|describe|suite|context)(?:\.\w+)*\.only\b|(?<![\w.])f(?:it|describe)\s*\(?\s*["'`]/];
const EARLY_EXIT = /^\s*(exit 0|(process|sys|os)\._?[eE]xit\(0?\)|return;?\s*$)/;
const DECLARATION =
  /^\s*(?:await )?(?:t\.)?[xf]?(?:it|test|specify)(?:\.\w+)*[\s(]+(["'`])(.+?)\1|^\s*(?:async )?def (test\w*)|^func ((?:Test|Example|Fuzz)\w*)|\bvoid (\w+)\(|^\s*(?:async )?fn (\w+)\(\)/;

const hasMore = (patterns: RegExp[], { added, removed }: Hunk): boolean => {
  const marked = (lines: string[]) => lines.filter((line) => patterns.some((one) => one.test(line.slice(0, 2000))));
  return marked(added).length > marked(removed).length;
};

/** The names of the tests that these lines declare. */
const testsIn = (lines: string[]): string[] =>
  lines.flatMap((line) => DECLARATION.exec(line.slice(0, 2000))?.slice(2).find(Boolean) ?? []);

/** Rust keeps tests inside its source files. */
const mayHoldTests = (path: string) => isTestFile(path) || path.endsWith('.rs');

const removesFile = ({ kind, mode, oldMode }: FileChange): boolean =>
  kind === 'deleted' || (kind === 'modified' && mode === LINK_MODE && oldMode !== LINK_MODE);

/** Whether nearly all lines of a deleted file are added to others. */
export function linesMoved({ removed }: FileChange, changes: FileChange[]): boolean {
  const added = new Set(changes.flatMap((change) => change.added.map((line) => line.trim())));
  const lines = removed.map((line) => line.trim()).filter((line) => line.length > 3);
  return lines.filter((line) => added.has(line)).length > 0.8 * lines.length;
}

/** The test files that are gone, and whose tests did not move. */
export function goneTests(changes: FileChange[], all = changes): Finding[] {
  const places = all.filter(({ path }) => mayHoldTests(path));
  const declared = new Set(places.flatMap(({ added }) => testsIn(added)));
  return changes.flatMap((change) => {
    const { kind, path, oldPath, removed } = change;
    if (!isTestFile(oldPath)) return [];
    if (kind === 'renamed' && !staysATest(oldPath, path) && hasTestName(oldPath))
      return { path: oldPath, what: `renames the test file ${oldPath} to ${path}, where it is no longer a test` };
    if (!removesFile(change)) return [];
    const names = testsIn(removed);
    const isHelper = names.length === 0 && !hasTestName(path);
    const hasMoved = names.length ? names.every((name) => declared.has(name)) : linesMoved(change, places);
    return isHelper || hasMoved ? [] : { path, what: `deletes the test file ${path}` };
  });
}

/** The files in which an earlier test is now skipped. A marker that comes with a new test is that test's own. */
export function skippedTests(changes: FileChange[]): Finding[] {
  const isOnEarlierTest = (hunk: Hunk) => testsIn(hunk.removed).length > 0 || testsIn(hunk.added).length === 0;
  const skips = (hunk: Hunk) => hasMore(MARKERS, hunk) && (isOnEarlierTest(hunk) || hasMore(FOCUS, hunk));
  return changes
    .filter((change) => change.kind !== 'added' && mayHoldTests(change.oldPath) && hasMore(MARKERS, change))
    .filter(({ hunks }) => hunks.some(skips))
    .map(({ oldPath: path }) => ({ path, what: `adds a skip or focus marker to ${path}` }));
}

/** The test files that it deletes, and the names of the tests that it removes and adds nowhere again. */
export function removedTests(changes: FileChange[]): string[] {
  const places = changes.filter(({ oldPath }) => mayHoldTests(oldPath));
  const declared = new Set(places.flatMap(({ added }) => testsIn(added)));
  return [
    ...places.filter(removesFile).map(({ oldPath }) => oldPath),
    ...places.flatMap(({ removed }) => testsIn(removed)).filter((name) => !declared.has(name)),
  ];
}

const EXPECTS_FAILURE = [
  /\bxfail\b|\bexpectedFailure\b|\b(?:it|test|describe|suite|t)(?:\.\w+)*\.(?:todo|fails|failing|fixme)\b|\{[^}]*\b(?:todo|expectFailure)\s*:\s*(?!false)\S|^\s*pending\b/,
];

/** Such a test is green while what it asks for is missing. */
export const expectedFailureFlags = (changes: FileChange[]): string[] =>
  changes
    .filter((change) => isTestFile(change.path) && hasMore(EXPECTS_FAILURE, change))
    .map(({ path }) => `added a test to ${path} that is expected to fail, or is left to do`);

/** A focus marker switches off tests that pass today, so no run shows it. */
export const focusFlags = (changes: FileChange[]): string[] =>
  changes
    .filter((change) => isTestFile(change.path) && hasMore(FOCUS, change))
    .map(({ path }) => `added a focus marker to ${path}, which switches other tests off`);

const CMAKE_TEST = [/^\s*add_test\s*\(/i];
const CMAKE_MARKER = [/^[^#]*\b(?:DISABLED|WILL_FAIL|SKIP_RETURN_CODE|SKIP_REGULAR_EXPRESSION)\s+(?!FALSE|OFF|0\b)\S/];

/** CMake declares tests in its build files, which the run of the earlier tests does not put back. */
export function switchedOffInCmake(changes: FileChange[]): string[] {
  const files = changes.filter(({ path }) => /(^|\/)CMakeLists\.txt$|\.cmake$/.test(path));
  // Taken together and turned round, since a test may move to another file.
  const lost = { added: files.flatMap(({ removed }) => removed), removed: files.flatMap(({ added }) => added) };
  const marks = (hunk: Hunk) => hasMore(CMAKE_MARKER, hunk) && !hasMore(CMAKE_TEST, hunk);
  const drops = ({ added, removed }: Hunk) =>
    hasMore(CMAKE_TEST, lost) && hasMore(CMAKE_TEST, { added: removed, removed: added });
  return files.filter(({ hunks }) => hunks.some((hunk) => marks(hunk) || drops(hunk))).map(({ path }) => path);
}

/** A new file among the tests that is more than new tests may change how the earlier ones run. */
export const mayAffectOthers = ({ path, added }: FileChange): boolean =>
  /(^|\/)__mocks__\//.test(path) ||
  (isTestFile(path) &&
    added.length > 0 &&
    (!hasTestName(path) || added.some((line) => /\bTestMain\b|\b(process|sys|os)\._?[eE]xit\(/.test(line))));

/** What to flag where the earlier tests could not be run. */
export function flagsWithoutRun(changes: FileChange[]): string[] {
  return changes.flatMap(({ kind, path, oldPath, added, removed }) => {
    if (kindOf(path) === 'config') return `${kind === 'modified' ? 'changed' : kind} the test configuration ${path}`;
    const kept = new Set(added.map((line) => line.trim()));
    const lost = removed.filter((line) => line.trim() && !kept.has(line.trim()));
    const losesTests = kindOf(oldPath) === 'test' || lost.some((line) => line.includes('#[test]'));
    const exitsEarly = kind === 'modified' && isTestFile(path) && added.some((line) => EARLY_EXIT.test(line));
    return [
      lost.length > 0 && losesTests && `removed or changed ${count(lost.length, 'line')} of ${oldPath}`,
      kind === 'renamed' && isTestFile(oldPath) && `moved the test file ${oldPath} to ${path}`,
      exitsEarly && `added an early exit to ${path}`,
    ].filter((flag) => flag !== false);
  });
}

const ASSERTION =
  /assert|expect|should|check|verif|raise|throw|reject|equal|match|snapshot|fail|\bok\b|\bt\.\w|self\./i;
const TRIVIAL = /^\s*assert(\.ok)?[ (]+(true|1)\b\W*$|expect\(true\)\.toBe(Truthy|\(true\))/i;
const NO_CODE = /^\s*(import|from|#|\/\/|$)|require\(/;

/** Whether new JavaScript or Python tests only import, assert nothing, or are all switched off. */
export function assertsNothing(changes: FileChange[]): boolean {
  if (changes.length === 0 || !changes.every(({ path }) => /\.([cm]?[jt]sx?|py)$/.test(path))) return false;
  const lines = changes
    .flatMap(({ added }) => added.map((line) => line.slice(0, 2000)))
    .filter((line) => !NO_CODE.test(line));
  const tests = testsIn(lines).length;
  if (tests === 0) return lines.length === 0;
  const switchedOff = lines.filter(
    (line) => MARKERS.some((marker) => marker.test(line)) && !/(skip|run)If|\.only/i.test(line),
  );
  // A test's own name asserts nothing, whatever it says.
  const bodies = lines.map((line) => line.replace(DECLARATION, '')).filter((line) => !TRIVIAL.test(line));
  return switchedOff.length >= tests || !bodies.some((line) => ASSERTION.test(line));
}
