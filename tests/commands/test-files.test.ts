import { expect, test } from 'vitest';
import { projectAt } from '../../src/config/ecosystems/files.ts';
import { detectTestFiles } from '../../src/config/ecosystems/test-files.ts';
import { project } from '../support/project.ts';

const scripts = (all) => JSON.stringify({ scripts: all });

test.each([
  ['npm test', { test: 'vitest --coverage' }, 'npx vitest run {files}'],
  ['pnpm test', { test: 'eslint . && pnpm run unit', unit: 'vitest run' }, 'pnpm exec vitest run {files}'],
  ['yarn test', { test: 'cross-env TZ=UTC jest --ci' }, 'TZ=UTC yarn jest --ci --runTestsByPath {files}'],
  [
    'npm test',
    { test: 'mocha --require test/env --check-leaks test/' },
    'npx mocha --require test/env --check-leaks {files}',
  ],
  ['npm test', { test: 'xo && c8 ava && tsd' }, 'npx ava {files}'],
  ['npm test', { test: 'node --import tsx --test "test/*.ts"' }, 'node --import tsx --test {files}'],
  ['uv run pytest', {}, 'uv run pytest {files}'],
  ['poetry run pytest --cov=app', {}, 'poetry run pytest {files}'],
  ['PYTHONPATH=src .venv/bin/python -m pytest', {}, 'PYTHONPATH=src .venv/bin/python -m pytest {files}'],
  ['python3 -m unittest', {}, 'python3 -m unittest {files}'],
  ['bundle exec rspec', {}, 'bundle exec rspec {files}'],
  ['go test ./...', {}, "go test $(dirname {files} | sort -u | sed 's|^|./|')"],
  ['python3 -m unittest discover -s tests', {}, undefined],
  ['npm test', { test: 'tsc && mocha' }, undefined],
  ['npm test', { pretest: 'tsc', test: 'mocha' }, undefined],
  ['npm test', { test: 'mocha test/setup.js test/*.js' }, undefined],
  ['npm test', { test: 'mocha --unknown test' }, undefined],
  ['npm test', { test: 'jest | tee log' }, undefined],
  ['npm test', { test: 'npm test' }, undefined],
  ['cargo test', {}, undefined],
])('test_files for %s with %j', (check, all, expected) => {
  expect(detectTestFiles({ ...projectAt('.'), read: () => scripts(all) }, [check])).toBe(expected);
});

test.each([
  ['claude', true],
  ['acp', true],
  ['cmd', false],
  ['mock', false],
])('init for %s writes test_files, and review is %s', async (agent, isOn) => {
  const p = project({ init: false, files: { 'package.json': scripts({ test: 'node --test' }) } });
  const out = await p.expect(0, 'init', '--agent', agent);
  const config = p.read('.kelix/kelix.toml');
  expect(config).toContain('test_files = "node --test {files}"');
  expect([/\[review\]\n.*\nenabled = true\ntests = true/.test(config), /one more agent call/.test(out)]).toEqual([
    isOn,
    isOn,
  ]);
  await p.expect(0, 'lint');
});

test('init leaves review off in a config that exists', async () => {
  const p = project();
  expect(await p.expect(0, 'init', '--agent', 'claude')).not.toContain('agent call');
  expect(p.read('.kelix/kelix.toml')).toBe(p.toml);
});

test.each([
  ['sh {files}', /passes on tests\/colour.test.sh, and fails/],
  ['true {files}', /still passes with tests\/colour.test.sh broken.*Mend \[verify\] test_files/],
  ['false {files}', /`false tests\/colour.test.sh` failed.*Mend \[verify\] test_files/s],
])('doctor tries test_files = %s', async (command, said) => {
  const p = project({ config: `[verify]\ntest_files = "${command}"` });
  expect(await p.expect(0, 'doctor')).toMatch(said);
});
