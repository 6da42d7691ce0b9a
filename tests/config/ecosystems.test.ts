import { expect, test } from 'vitest';
import { planRebuild } from '../../src/checks/setup.ts';
import { detectChecks, detectSetup } from '../../src/config/ecosystems/detect.ts';
import { projectAt } from '../../src/config/ecosystems/files.ts';
import { writeFile } from '../../src/util/files.ts';
import { scratchFolder } from '../support/project.ts';

function projectOf(files) {
  const root = scratchFolder();
  for (const [path, text] of Object.entries(files))
    writeFile(`${root}/${path}`, typeof text === 'string' ? text : JSON.stringify(text));
  return projectAt(root, root);
}

const scripts = { test: 'vitest' };
const VENV = 'python3 -m venv .venv';

test.each([
  ['npm', { 'package.json': { scripts }, 'package-lock.json': '', Makefile: 'test:' }, ['npm ci'], 'npm test'],
  [
    'pnpm',
    { 'package.json': { scripts, packageManager: 'pnpm@9.0.0' }, 'pnpm-lock.yaml': '', 'package-lock.json': '' },
    ['pnpm install --frozen-lockfile'],
    'pnpm test',
  ],
  ['Yarn 1', { 'package.json': { scripts }, 'yarn.lock': '' }, ['yarn install --frozen-lockfile'], 'yarn test'],
  [
    'Yarn 4',
    { 'package.json': { scripts, packageManager: 'yarn@4.0.0' }, 'yarn.lock': '' },
    ['yarn install --immutable'],
    'yarn test',
  ],
  ['Bun', { 'package.json': {}, 'bun.lock': '' }, ['bun install --frozen-lockfile'], 'bun test'],
  [
    'uv',
    { 'pyproject.toml': '[dependency-groups]\ntests = ["pytest"]\ndocs = []', 'uv.lock': '' },
    ['uv sync --frozen --group tests'],
    'uv run pytest',
  ],
  ['Poetry', { 'pyproject.toml': '[tool.poetry]', 'conftest.py': '' }, ['poetry install'], 'poetry run pytest'],
  [
    'pip',
    { 'pyproject.toml': '[project.optional-dependencies]\ntest = ["pytest"]', 'requirements-docs.txt': '' },
    [VENV, ".venv/bin/pip install -e '.[test]' pytest"],
    '.venv/bin/python -m pytest',
  ],
  [
    'bare Python',
    { 'setup.py': '', 'tests/test_a.py': 'import unittest' },
    [],
    'python3 -m unittest discover -s tests',
  ],
  [
    'Django',
    { 'manage.py': '', 'requirements.txt': 'django' },
    [VENV, '.venv/bin/pip install -r requirements.txt'],
    '.venv/bin/python manage.py test',
  ],
  ['Cargo', { 'Cargo.toml': '[workspace]', 'Cargo.lock': '' }, ['cargo fetch --locked'], 'cargo test --workspace'],
  ['Go', { 'go.mod': '', 'go.sum': '' }, ['go mod download'], 'go test ./...'],
  ['Maven', { 'pom.xml': '', mvnw: '' }, [], './mvnw -B test'],
  ['Gradle', { 'build.gradle.kts': '', gradlew: '' }, [], './gradlew test'],
  ['CMake', { 'CMakeLists.txt': 'enable_testing()', Makefile: 'test:' }, [], expect.stringContaining('ctest')],
  ['Bundler', { Gemfile: 'gem "rspec"', 'spec/a_spec.rb': '' }, ['bundle install'], 'bundle exec rspec'],
  ['Make', { Makefile: 'check: all' }, [], 'make check'],
])('%s is set up and checked', (_, files, setup, check) => {
  const project = projectOf(files);
  const checks = detectChecks(project);
  // Whether Corepack is needed depends on the machine.
  const bare = (commands) => commands.map((command) => command.replace(/^corepack /, ''));
  expect([bare(detectSetup(project, checks)), bare(checks)]).toEqual([setup, [check]]);
});

test("checks that use the owner's own Python get no environment of the worktree's", () => {
  expect(detectSetup(projectOf({ 'requirements.txt': 'pytest' }), ['python3 -m pytest'])).toEqual([]);
});

const hooked = { scripts: { postinstall: 'x', prepare: 'y', postprepare: 'z' } };

test.each([
  [['npm ci && make gen'], { 'package.json': hooked }, ['npm run postinstall && npm run prepare && make gen']],
  [['npm ci --ignore-scripts'], { 'package.json': hooked }, []],
  [['uv sync'], { 'pyproject.toml': '[project]\nname = "a"' }, ['uv sync --reinstall-package a']],
  [[VENV, '.venv/bin/pip install .'], {}, ['.venv/bin/pip install .']],
  [['cd web && npm ci'], {}, undefined],
  [['npm ci --prefix=web'], {}, undefined],
  [['npm ci'], { 'package.json': { workspaces: ['a'] }, 'a/package.json': hooked }, undefined],
  [['yarn'], { 'package.json': { dependencies: { a: 'file:a' } } }, undefined],
])('the rebuild for %j', (commands, files, rebuild) => {
  const plan = planRebuild(commands, projectOf(files), Object.keys(files));
  expect([plan.commands, plan.ecosystems.length > 0]).toEqual([rebuild ?? commands, rebuild !== undefined]);
});
