import { posix } from 'node:path';
import { ECOSYSTEMS } from '../../config/ecosystems/table.ts';

const ANY_LANGUAGE =
  /[._-](test|spec|cy)\.[a-z]+$|^test[_-].+\.[a-z]+$|[a-z](Tests?|Spec)\.(cs|php|swift)$|\.(bats|feature|t)$/;
const hasTestName = (path: string): boolean =>
  [ANY_LANGUAGE, ...ECOSYSTEMS.map(({ testNames }) => testNames)].some((names) => names?.test(posix.basename(path)));
const TEST_FOLDER = /(^|\/)(tests?|__tests__|spec|e2e)\//;
const CODE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|scala|cs|php|swift|c|cc|cpp|exs?|sh|bash|lua|pl|dart)$/;
const RUNS_OTHERS = /^(run|all|check|ci|verify)([._-]|$)/;

/** `by-name` leaves out the scripts in a test folder that only start the tests. */
export function isTestFile(path: string, how: 'by-name' | 'any' = 'any'): boolean {
  const name = posix.basename(path);
  if (hasTestName(path)) return true;
  return TEST_FOLDER.test(path) && CODE.test(name) && (how === 'any' || !RUNS_OTHERS.test(name));
}

/** Whether a test runner that found the old path can be expected to find the new one. */
export function staysATest(from: string, to: string): boolean {
  const family = (path: string) => posix.extname(path).replace(/^\.[cm]?[jt]sx?$/, '.js');
  const parked =
    /(^|\/)(\.[^/]+|node_modules|_?(disabled|skip(ped)?|old|ignored?|attic|archived?|backup|bak))[/.]|(^|\/)\.[^/]*$/;
  if (family(from) !== family(to) || (parked.test(to) && !parked.test(from))) return false;
  return hasTestName(from) ? hasTestName(to) : isTestFile(to);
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

export const countMarkers = (lines: string[]): number =>
  lines.filter((line) => MARKERS.some((marker) => marker.test(line.slice(0, 2000)))).length;

export const isRunnerConfig = (path: string): boolean =>
  /(^|\/)((vitest|vite|jest|playwright|cypress|karma|ava|eslint)\.(config|workspace|conf|setup)\.\w+|\.mocharc\.\w+|\.nycrc.*|pytest\.ini|conftest\.py|tox\.ini|setup\.cfg|\.coveragerc|\.rspec|phpunit\.xml.*|biome\.jsonc?|tsconfig\.json|\.npmrc|\.yarnrc.*|\.cargo\/config.*|Jenkinsfile|\.gitlab-ci\.yml|\.travis\.yml|azure-pipelines\.yml)$|^\.(github\/workflows|circleci|ci|buildkite)\//.test(
    path,
  );
