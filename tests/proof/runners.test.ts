import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseJunit } from '../../src/checks/results/junit.ts';
import { PrintedFailures } from '../../src/checks/results/printed.ts';

const within = (group, names) => names.map((name) => group + name);

const JEST = {
  // jest-junit writes a todo exactly as it writes a pass.
  passed: ['passes', 'todo', 'expected to fail', 'after ahead of a hook'],
  skipped: ['skipped'],
  failed: [
    'fails',
    'unexpectedly passes',
    'times out',
    'before behind a hook',
    "Test execution failure: could be caused by test hooks like 'afterAll'.",
  ],
};
const JEST_UNLOADED = 'jest/load.test.js > Test suite failed to run > jest/load.test.js';
const [BEFORE, AFTER] = ['"before all" hook for "behind a hook"', '"after all" hook for "ahead of a hook"'];
const AVA = {
  passed: ['a › passes', 'a › expected to fail', 'stray › leaks'],
  failed: [
    ...within('a › ', ['fails', 'unexpectedly passes', 'times out']),
    'hook › before hook',
    "Error [ERR_MODULE_NOT_FOUND]: Cannot find module 'ava/missing.mjs' imported from ava/load.mjs",
    'ava/load.mjs exited with a non-zero exit code: 1',
    'Error: stray',
    'ava/stray.mjs exited with a non-zero exit code: 1',
  ],
};
const go = (...packages) => ({
  passed: within('example/', ['a > TestPasses', 'a > TestParent/passes', 'panics > TestBefore']),
  skipped: ['example/a > TestSkipped'],
  failed: [
    ...within('example/a > ', ['TestFails', 'TestParent', 'TestParent/fails']),
    ...within('example/exits > ', ['TestFails', 'TestExits']),
    ...within('example/', ['hangs > TestHangs', 'panics > TestPanics', ...packages]),
  ],
});

const REPORTS = {
  jest: {
    passed: within('jest/a.test.js > ', JEST.passed),
    skipped: within('jest/a.test.js > ', JEST.skipped),
    failed: [...within('jest/a.test.js > ', JEST.failed), JEST_UNLOADED, JEST_UNLOADED],
  },
  'jest-defaults': JEST,
  'mocha-xunit': {
    passed: ['a > passes', 'a after > ahead of a hook'],
    skipped: within('a > ', ['skipped', 'todo', 'skips itself']),
    failed: ['a > fails', 'a > times out', `a before > ${BEFORE}`, `a after > ${AFTER}`],
  },
  'mocha-xunit-bail': { passed: ['a > passes'], failed: ['a > fails'] },
  'mocha-junit-reporter': {
    passed: ['a > passes > a passes', 'after > ahead of a hook > a after ahead of a hook'],
    failed: [
      'a > fails > a fails',
      'a > times out > a times out',
      `before > ${BEFORE} > a before ${BEFORE}`,
      `after > ${AFTER} > a after ${AFTER}`,
    ],
  },
  'ava-tap-xunit': { ...AVA, skipped: ['a › skipped', 'a › todo'] },
  'ava-tap-junit': { ...AVA, skipped: ['a › skipped'], failed: [...AVA.failed, 'a › todo'] },
  'ava-tap-junit-timeout': { passed: ['quick'], failed: ['a failure that the report does not name'] },
  ctest: {
    passed: ['passes', 'expected_to_fail'],
    skipped: ['skipped', 'skipped_by_output', 'disabled'],
    failed: ['fails', 'unexpectedly_passes', 'no_executable', 'no_file', 'hook', 'behind_a_hook', 'times_out'],
  },
  gotestsum: go('build > TestMain', 'setup > TestMain'),
  'go-junit-report': go('build > [build failed]', 'setup > Failure'),
};

test.each(Object.entries(REPORTS))('a real report of %s is read as its runner meant it', (runner, expected) => {
  const cases = parseJunit(readFileSync(`tests/fixtures/junit/${runner}.xml`, 'utf8'), '/project');
  expect(cases.map(({ status, name }) => `${status}: ${name}`).sort()).toEqual(
    Object.entries(expected)
      .flatMap(([status, names]) => within(`${status}: `, names))
      .sort(),
  );
});

test('the failures that AVA and CTest print are named without what is around them', () => {
  const printed = new PrintedFailures();
  printed.hear(`  ✔ [expected fail] a › expected to fail
  ✘ [fail]: a › fails
  ✘ [unexpected pass]: a › unexpectedly passes
  ✘ 1 test remaining in ava/hook.mjs
\t  7 - disabled (Disabled)
\t  8 - no_executable (Not Run)
\t 12 - times_out (Timeout)\n`);
  expect(printed.read('/project').tests).toEqual([
    'a › fails',
    'a › unexpectedly passes',
    'no_executable',
    'times_out',
  ]);
});
