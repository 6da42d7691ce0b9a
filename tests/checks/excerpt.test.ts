import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PrintedFailures } from '../../src/checks/results/printed.ts';
import { whyRed } from '../../src/evidence/why-red.ts';
import { gist, withLog } from '../../src/util/excerpt.ts';
import { project } from '../support/project.ts';

// The fixtures are what the real tools printed. Each suite has passing tests with "fails" in their names.
const fixture = (name) => readFileSync(`tests/fixtures/failures/${name}.txt`, 'utf8');

function excerptOf(blocks) {
  const printed = new PrintedFailures();
  for (const block of blocks) printed.hear(block);
  return printed.read('/home/me/cart');
}

const NOISE = /option.?fails|empty.cart.fails|all files|node:internal|as expected|\/home\/me/i;
const RUNNERS = 'node-spec node-tap vitest jest mocha ava pytest go go-verbose cargo ctest'.split(' ');

test.each(RUNNERS)('the excerpt of %s has the failing tests, each with its message', (runner) => {
  const { tests, output } = excerptOf([fixture(runner)]);
  expect(tests).toEqual([expect.stringMatching(/adds.?the.?tax$/i), expect.stringMatching(/to.cents$/)]);
  expect(gist(output, 8)).toMatch(/^FAILED .*tax\n.*403.*\nFAILED .*cents\n.*price is not a number/is);
  expect(output).not.toMatch(NOISE);
});

test.each([
  ['tsc', 'cart.ts(1,7): error TS2322'],
  ['eslint', "cart.js\n  1:5   error    'unused'"],
  ['biome', 'cart.js:2:11 lint/suspicious/noDoubleEquals'],
  ['ruff', 'I001'],
  ['mypy', 'cart.py:2: error'],
  ['coverage', 'ERROR: Coverage for branches'],
  ['go-build', './cart_test.go:7:13'],
  ['go-panic', 'FAILED TestPanics\n  panic: assignment'],
  ['cargo-build', 'error[E0308]'],
  ['unittest', 'FAILED test_rounds_to_cents\n  TypeError: price'],
  ['pytest-load', "No module named 'gone'"],
  ...['node-load', 'node-spec-load', 'jest-load', 'vitest-load'].map((name) => [name, "Cannot find module './gone"]),
])('the first lines for %s name the cause', (tool, cause) => {
  const { tests, output } = excerptOf([fixture(tool)]);
  expect(gist(output, 3)).toContain(cause);
  expect(tests.join()).not.toMatch(/==|debugger/);
});

test.each([
  [fixture('coverage'), /cart.js .* 66.66 .*\| 3/],
  [
    fixture('node-tap').replace('403 !== 200', 'name: is empty\n        404: no such user'),
    /name: is empty\n +404: no such/,
  ],
  [fixture('go') + fixture('go-build'), /FAILED TestAddsTheTax.*cart_test.go:7:13/s],
])('what an agent needs is kept (%#)', (printed, kept) => {
  expect(excerptOf([printed]).output).toMatch(kept);
});

test('the gist of a stack is its first place', () => {
  const printed = 'Error: no price\n    at total (src/cart.js:3:9)\n    at /shop/a.test.js:1:1\nexit 1';
  expect(gist(printed, 8)).toBe('Error: no price\n    in src/cart.js:3:9\nexit 1');
  expect(gist('Error\n  at 10:30:00\n  at app/(auth)/a.js:1:7', 8)).toBe(
    'Error\n  at 10:30:00\n  in app/(auth)/a.js:1:7',
  );
});

test("a hook of mocha's is shown, and is no test that could prove anything", () => {
  const { tests, output } = excerptOf([fixture('mocha').replace('adds the tax:', '"before all" hook for "a":')]);
  expect([tests, output]).toEqual([['rounds to cents'], expect.stringContaining('FAILED "before all" hook')]);
});

test("the log's path has no say in why a round is red", () => {
  const failure = { stage: 'check', output: withLog('wrong total', '/home/me/linters/a.log') };
  expect(whyRed({ checks: [] }, failure)).toBe('test');
});

test('much output around the failures, and how it arrives, change nothing', () => {
  const filler = fc.nat(2).map((n) => Array(n * 150).fill('✔ a wrong option fails at startup\n'.repeat(50)));
  fc.assert(
    fc.property(fc.constantFrom(...RUNNERS), filler, filler, (runner, before, after) => {
      const text = fixture(runner);
      fc.pre(runner !== 'mocha' || after.length === 0);
      expect(excerptOf([...before, ...text.split(/(?<=\n)/), ...after])).toEqual(excerptOf([text]));
    }),
    { seed: 1, numRuns: 15 },
  );
});

test('the agent, the run, the log and doctor all name the failing test', {
  tags: 'long',
}, async () => {
  const spec = `const { test } = require('node:test');
test('lets the owner in', () => require('assert').strictEqual(require('fs').existsSync('out') ? 403 : 200, 200));
for (let i = 0; i < 150; i++) test('fails without credentials ' + i, () => {});\n`;
  const p = project({
    checks: ['node --test a.test.js'],
    files: { 'a.test.js': spec },
  });
  const night = await p.expect(1, 'run');
  const log = await p.expect(0, 'log', 'T1');
  p.commit({ out: '' });
  for (const text of [p.prompt(2), night, log, await p.expect(1, 'doctor')]) {
    expect(text).toMatch(/FAILED lets the owner in\n.*403 !== 200.*\.kelix\/runs\/\S+\.log/s);
    expect(text).not.toMatch(/without credentials/);
  }
});

test.each([
  ['403 !== 200', false],
  ['npm error code E403', true],
])('a check that prints "%s" gets a hint about the guards: %s', async (printed, hasHint) => {
  const p = project({ checks: [`echo '${printed}'; false`], env: { DEPLOY_TOKEN: 'made-up' } });
  expect((await p.expect(1, 'doctor')).includes('guards are the cause')).toBe(hasHint);
});
