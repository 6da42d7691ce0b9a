import { type CheckReport, type Failure, saidIn } from '../checks/job.ts';

/** `coverage` and `late lint` come after the tests have passed. With the last three, nothing is known of the tests. */
export type WhyRed = 'test' | 'timeout' | 'coverage' | 'late lint' | 'lint' | 'compiler' | 'no answer';

const COMPILER =
  /\[(build|setup) failed\]|^error(\[E\d+\]|: could not compile)|COMPILATION ERROR|Compilation failed|error CS\d+|\.(java|c|cc|cpp|cxx|h|hpp):\d+(:\d+)?: (fatal )?error:|undefined reference|PHP Parse error|^(Indentation|Tab)Error/m;
const TYPES = /\bTS\d{4,5}\b|\.pyi?:\d+(:\d+)?(:| -) error\b/;
const LINT =
  /\blint|eslint|biome|prettier|clippy|✖ \d+ problem|^\s+\d+:\d+\s+(error|warning)\s|^Found \d+ errors?\b|\.py:\d+:\d+: [A-Z]+\d+|\d+ offenses? detected|would reformat|style issues/im;
const COVERAGE = /coverage.*(not meet|not (been )?(met|reached)|less than|below|threshold)|threshold.*coverage/i;
const TEST_FAILED = /\b[1-9]\d* (tests? )?fail|\bfail(ed|ures)?:? [1-9]|Assert|\bassertion\b.*\bfailed|^not ok\b/m;
const TESTS_PASSED = /\b[1-9]\d* (tests? )?pass|\bpass(ed)?:? [1-9]|^ok\b/im;
const NOT_LOADED =
  /does not provide an export|Cannot find (module|package)|ERR_MODULE_NOT_FOUND|Failed to (load|resolve)|ImportError|ModuleNotFoundError|LoadError|uninitialized constant|(Class|Interface) .* not found/;

/** What made a round red. A check that fails without a word is a test, since linters and compilers always explain. */
export function whyRed({ checks }: CheckReport, failure: Failure): WhyRed {
  const { stage, cutOff, ofReport, tests = [] } = failure;
  if (checks.at(-1)?.timedOut) return 'timeout';
  if (stage !== 'check' || cutOff) return 'no answer';
  // A package manager echoes the script that it runs, which may name a linter.
  const said = saidIn(failure).replace(/^[>$] .*/gm, '');
  if (COMPILER.test(said)) return 'compiler';
  if (TYPES.test(said)) return TESTS_PASSED.test(said) && !TEST_FAILED.test(said) ? 'late lint' : 'lint';
  if (tests.length || TEST_FAILED.test(said)) return 'test';
  if (COVERAGE.test(said)) return 'coverage';
  if (LINT.test(said)) return TESTS_PASSED.test(said) ? 'late lint' : 'lint';
  return ofReport ? 'no answer' : 'test';
}

/** Whether the output is that of a test file which could not even start. */
export const failsToLoad = (output: string): boolean => [NOT_LOADED, COMPILER, TYPES].some((one) => one.test(output));
