import { expect, test } from 'vitest';
import { mixedFile } from '../../src/evidence/proof/mixed-files.ts';
import { flagsFor } from '../../src/evidence/rules/flags.ts';
import { assertsNothing, skippedTests } from '../../src/evidence/rules/test-edits.ts';
import { kindOf } from '../../src/evidence/rules/test-files.ts';
import { changeTo } from '../support/facts.ts';

const edit = (path, added, removed = []) => ({ ...changeTo(path), added, removed, hunks: [{ added, removed }] });

test.each([
  [[edit('a.ts', ['// @ts-ignore'])], 1],
  [[edit('a.rs', ['#[allow(dead_code)]']), edit('a.go', ['x() //nolint'])], 2],
  [[edit('b.py', ['x  # noqa']), edit('a.py', [], ['x  # noqa'])], 0],
  [[edit('README.md', ['Write # noqa']), edit('a.test.ts', ['// @ts-expect-error'])], 0],
  [[edit('a.test.js', ["it.only('a', f)"], ["it('a', f)"])], 1],
  [[edit('.github/workflows/ci.yml', ['- uses: a/b@0fe3 # v5', 'go: [1.2, 1.3]'], ['- uses: a/b@v4', 'go: [1.2]'])], 0],
  [[edit('.github/workflows/ci.yml', ['- run: make test || true'], ['- run: make test'])], 1],
  [[edit('.github/workflows/ci.yml', ['- run: make docs'], ['- run: make test'])], 1],
  [[edit('.github/workflows/ci.yml', ['KEY: ${{ secrets.KEY }}'])], 1],
])('the flags of a diff: %#', (changes, flags) => expect(flagsFor(changes)).toHaveLength(flags));

test.each([
  ['code', 'src/snapshots/store.ts app/fixtures/league.rb BUILD VERSION docs/CODEOWNERS'],
  ['test', 'fixtures/app.js src/__fixtures__/a.ts src/fixtures/a.json src/test/fixtures/A.java'],
  ['config', 'lefthook.yml .pre-commit-config.yaml rustfmt.toml'],
  ['docs', 'LICENSE LICENSE-MIT CHANGES NOTES.txt docs/a.txt'],
])('these paths are %s: %s', (kind, paths) => expect(new Set(paths.split(' ').map(kindOf))).toEqual(new Set([kind])));

test('a marker on a new test skips no earlier one', () => {
  const skips = (...lines) => skippedTests([edit('test_a.py', lines)]).length;
  expect([skips('@pytest.mark.skip'), skips('@pytest.mark.skip', 'def test_new():')]).toEqual([1, 0]);
});

test('a new test that asserts nothing is known for that', () => {
  const added = (body) =>
    assertsNothing([edit('a.test.js', ["import { f } from './f.js';", "test('should work', () => {", body])]);
  expect(['f();', 'assert.ok(true);', 'assert.ok(f());'].map(added)).toEqual([true, true, false]);
});

const rust = (code, tests) => `fn ${code}() {}\n\n#[cfg(test)]\nmod tests {\n    fn ${tests}() {\n    }\n}\n`;
const manifest = (code, tests) => `${JSON.stringify({ name: code, jest: { tests } }, null, 2)}\n`;
const pyproject = (code, tests) => `[project]\nname = "${code}"\n\n[tool.pytest]\naddopts = "${tests}"\n`;

test.each([
  ['src/lib.rs', rust],
  ['package.json', manifest],
  ['pyproject.toml', pyproject],
])('the code and the tests in %s can be told apart', (path, file) => {
  const { join, testsOf } = mixedFile(path);
  expect(join(file('new', 'b'), file('old', 'a'))).toBe(file('new', 'a'));
  expect(testsOf(file('new', 'a'))).toBe(testsOf(file('old', 'a')));
  expect(testsOf(file('new', 'a'))).not.toBe(testsOf(file('new', 'b')));
});
