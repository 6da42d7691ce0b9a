import { expect, test } from 'vitest';
import { detectChecks, detectLinters } from '../../src/config/ecosystems/detect.ts';
import { projectAt } from '../../src/config/ecosystems/files.ts';
import { filesUnder, writeFile } from '../../src/util/files.ts';
import { eventually, project, scratchFolder } from '../support/project.ts';

const scripts = (all, more) => ({ 'package.json': JSON.stringify({ scripts: all, ...more }) });
const inPackage = { 'packages/a/package.json': '{"scripts":{"test":"vitest","lint":"xo"}}' };

test.each([
  [
    scripts({ test: 'x', lint: 'xo', 'lint:fix': 'xo --fix', typecheck: 'tsc' }),
    'npm test; npm run lint; npm run typecheck',
  ],
  [scripts({ test: 'npm run lint && tsc && ava', lint: 'xo', typecheck: 'tsc' }), 'npm test'],
  [scripts({ test: 'x', lint: 'xo && npm run tsc', tsc: 'tsc' }), 'npm test; npm run lint; npm run tsc'],
  [scripts({ pretest: 'npm run lint', test: 'x', lint: 'xo', 'format:check': 'prettier --write .' }), 'npm test'],
  [
    { ...scripts({}, { workspaces: ['packages/*'] }), ...inPackage },
    'npm run test --workspaces --if-present; npm run lint --workspaces --if-present',
  ],
  [
    { ...scripts({}), 'pnpm-lock.yaml': '', 'pnpm-workspace.yaml': "packages:\n  - 'packages/**'\n", ...inPackage },
    'pnpm -r run test; pnpm -r run lint',
  ],
  [{ ...scripts({}), ...inPackage }, ''],
  [
    {
      ...scripts({ test: 'x', lint: 'xo', format: 'prettier --write .' }),
      '.husky/pre-commit': '# why\nnpm run lint && npm run test\nnpx lint-staged\nnpm run format\nknip\n',
    },
    'npm test; npm run lint; PATH="$PWD/node_modules/.bin:$PATH" knip',
  ],
  [
    { ...scripts({ test: 'x' }, { devDependencies: { lefthook: '1' } }), 'lefthook.yml': 'pre-commit:\n' },
    'npm test; npx lefthook run pre-commit --all-files',
  ],
  [
    { 'pyproject.toml': '[tool.ruff.lint]\n[tool.mypy]\n', 'uv.lock': '', '.pre-commit-config.yaml': '' },
    'uv run pytest; uv run ruff check .; uv run mypy .; pre-commit run --all-files',
  ],
  [{ 'requirements-dev.txt': 'pytest\nruff\n', 'ruff.toml': '' }, '.venv/bin/python -m pytest; .venv/bin/ruff check .'],
  [{ 'go.mod': '', '.golangci.yml': '', Makefile: 'lint:\n' }, 'go test ./...; go vet ./...; golangci-lint run'],
  [{ 'Cargo.toml': '', 'rustfmt.toml': '' }, 'cargo test; cargo fmt --all --check'],
  [{ Makefile: 'test:\nlint:\n' }, 'make test; make lint'],
])('the checks of %j', (files, expected) => {
  const root = scratchFolder();
  for (const [path, text] of Object.entries(files)) writeFile(`${root}/${path}`, text);
  const tests = detectChecks(projectAt(root, root));
  const all = [...tests, ...detectLinters(projectAt(root, root), tests)];
  expect(all.join('; ').replaceAll('corepack ', '')).toBe(expected);
});

test('init writes few files, leaves out a red linter, and names a hook that no check runs', async () => {
  const Makefile = 'test:\n\ttrue\ntypecheck:\n\ttrue\nlint:\n\t@touch mended; echo "a.c:1:1: error: a tab"; false\n';
  const p = project({ init: false, files: { Makefile, '.prettierrc': '', '.markdownlint.json': '' } });
  p.write('.git/hooks/pre-commit', '#!/bin/sh\n');
  const out = await p.expect(0, 'init', '--agent', 'kiro');
  expect(out).toMatch(
    /`make lint` fails already.*\n {2}a.c:1:1: error: a tab[\s\S]*no check runs `.git\/hooks\/pre-commit`/,
  );
  expect(out).not.toContain('known_failures');
  expect(p.read('.kelix/kelix.toml')).toContain('commands = ["make test", "make typecheck"]\n');
  expect(p.git('status', '--porcelain', '-uall').split('\n')).toHaveLength(5);
});

test.each([[[]], [['.gitignore', 'other/journal.jsonl']]])(
  'init leaves no log of checks that pass, and keeps what a night writes meanwhile: %j',
  async (kept) => {
    const Makefile = 'test:\n\ttouch $$SPY/at-test; until [ -e $$SPY/go ]; do sleep 0.1; done\n';
    const p = project({ init: false, files: { Makefile } });
    const child = p.start(['init', '--agent', 'mock']);
    await p.reached('test');
    for (const path of kept) p.write(`.kelix/runs/${path}`, '');
    writeFile(`${p.spy}/go`, '');
    expect([(await child.ended).code, filesUnder(`${p.root}/.kelix/runs`, '.').sort()]).toEqual([0, kept]);
  },
);

test('init keeps tests that are red, and says so', async () => {
  const p = project({ init: false, files: { Makefile: 'test:\n\tfalse\nlint:\n\ttrue\n' } });
  expect(await p.expect(0, 'init', '--agent', 'mock')).toContain('No work can land until this passes');
  expect(p.read('.kelix/kelix.toml')).toContain('commands = ["make test", "make lint"]\n');
});

test.each(['init', 'doctor'])(
  '%s says what it is at, and draws no conclusion if it is interrupted',
  async (command) => {
    const Makefile = 'test:\n\ttrue\nlint:\n\ttouch $$SPY/at-lint; sleep 100\n';
    const p = project({ init: command === 'doctor', checks: ['make lint'], files: { Makefile } });
    const child = p.start(command === 'init' ? ['init', '--agent', 'mock'] : ['doctor']);
    await p.reached('lint');
    await eventually(() => child.seen.out.includes('on a clean checkout…'));
    child.kill('SIGINT');
    const { out } = await child.ended;
    expect([out.includes('was interrupted'), /fail/.test(out)]).toEqual([true, false]);
    expect(p.read('.kelix/kelix.toml')).toMatch(/^commands = .*"make lint"/m);
  },
);
