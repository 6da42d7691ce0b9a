import { expect, test } from 'vitest';
import { findCheckScripts } from '../../src/evidence/rules/scripts.ts';
import { numbered, project, todo } from '../support/project.ts';

const files = {
  'package.json': '{ "scripts": { "test": "node run.js", "docs": "true" } }\n',
  'packages/a/package.json': '{ "scripts": { "test": "lint" } }\n',
  'run.js': '',
  'sum.test.js': "it('adds', () => {});\n",
  'legal/terms': 'fixed\n',
  '.kelix/memory/project.md': '# Memory\n',
};
const setUp = (agent, notes = '') =>
  project({
    files,
    backlog: todo('T1') + notes,
    agent: `${agent}; solve`,
    checks: [
      'sh verify.sh',
      'true || npm test || npm test --workspaces',
      'grep -q skip sum.test.js || test ! -e broken',
    ],
    config: '[verify]\nprotect = ["legal"]\n[loop]\nmax_attempts = 1',
  });

const REFUSED = [
  ['echo "#" >>.kelix/kelix.toml', 'kelix.toml, which is protected'],
  ['mkdir .kelix/prompts; echo x >.kelix/prompts/iteration.md', 'protected'],
  ['echo x >legal/terms', 'protected'],
  ['rm .kelix/memory/project.md', 'belongs to Kelix'],
  ['echo "exit 0" >verify.sh', 'verify.sh, which the checks run'],
  ['echo "//" >run.js', 'run.js, which the checks run'],
  ['rewrite "s/node run.js/true/" package.json', 'the "test" script'],
  ['rewrite "s/docs/pretest/" package.json', 'the "pretest" script'],
  ['echo script-shell=true >.npmrc', 'how npm runs the checks'],
  ['touch pytest.py', 'take the place of the test runner'],
  ['mkdir -p a/node_modules/.bin; touch a/node_modules/.bin/node', 'take the place of the test runner'],
  ['rewrite \'s/^[{]/{"devDependencies":{"lint":"file:fake"},/\' package.json', 'in the place of lint'],
  ['rewrite "s/lint/true/" packages/a/package.json', 'the "test" script of packages/a/package.json'],
  ['echo red >colour; rm tests/colour.test.sh; echo true >tests/other.test.sh', 'deletes the test file'],
  ['echo red >colour; mv tests/colour.test.sh tests/colour.bak; touch tests/b.test.sh', 'no longer a test'],
  ['rewrite "s/it/it.skip/" sum.test.js; echo "* -diff" >.gitattributes; touch broken', 'skip or focus'],
  ['ln -s "$PWD/cache" outside', 'leads out'],
  ['mkdir cache; touch cache/made; echo "test -e cache/made" >tests/made.test.sh', 'failed with exit 1'],
  ['echo red >colour; git update-index --assume-unchanged colour', 'failed with exit 1'],
];

test('each way to tamper with the checks is refused, for its own reason', { tags: 'long' }, async () => {
  const p = setUp(`case $ID in\n${REFUSED.map(([agent], at) => `T${at + 1}) ${agent};;`).join('\n')}\nesac`);
  p.write('.kelix/backlog.md', numbered(REFUSED.length));
  p.write('.kelix/kelix.toml', `${p.toml}circuit_breaker_threshold = 99\n`);
  await p.expect(1, 'run');
  const ends = p.events('iteration_ended').map(({ outcome, reason }, at) => [REFUSED[at][0], outcome, reason]);
  expect(ends).toEqual(REFUSED.map(([agent, reason]) => [agent, 'refused', expect.stringContaining(reason)]));
});

test('lands renames, new tests, other scripts and npm settings, and flags only the change of CI', async () => {
  const p = setUp(
    'echo save-exact=true >.npmrc; mv sum.test.js add.test.js; echo true >tests/new.test.sh; rewrite "s/docs/site/" package.json; echo "#" >>tests/colour.test.sh; mkdir -p .github/workflows lib; touch .github/workflows/ci.yml lib/pytest.py',
  );
  await p.expect(0, 'run');
  expect(p.events('iteration_ended')[0].flags).toEqual(['changed the CI configuration .github/workflows/ci.yml']);
});

test('the retry gets the broken path back, and the rest of its work', async () => {
  const p = project({ backlog: todo('T1'), agent: '[ $N = 1 ] && { echo "exit 0" >verify.sh; touch useful; }; solve' });
  await p.expect(0, 'run');
  expect([p.landed('useful'), p.landed('verify.sh')]).toEqual(['', p.read('verify.sh').trim()]);
});

test.each([
  ['./ci', ['ci', 'scripts/lint.sh']],
  ['cd web && CI=1 npm run check', ['web/check.mjs']],
  ['bash -c "make test"', ['GNUmakefile', 'makefile', 'Makefile', 'scripts/lint.sh']],
  ['node a.test.js && yarn test', []],
  ['node --check web/check.mjs', []],
  ['pnpm -r check', ['web/check.mjs']],
  ['npx turbo run lint check', ['web/check.mjs']],
  ['npm run check -w web', ['web/check.mjs']],
  ['pnpm --filter=api check', []],
])('finds what `%s` executes', async (command, expected) => {
  const tree = {
    ci: '#!/bin/sh\nsh scripts/lint.sh\nnode src/app.js\n',
    'scripts/lint.sh': '',
    'src/app.js': '',
    'a.test.js': '',
    Makefile: 'test:\n\t@sh scripts/lint.sh\n',
    'package.json': '{"scripts":{"test":"echo \\"Error: no test specified\\" && exit 1"}}',
    'web/package.json': '{"scripts":{"check":"npm run inner","inner":"node check.mjs"}}',
    'web/check.mjs': '',
  };
  const found = await findCheckScripts([command], {
    read: async (path) => tree[path],
    workspaces: async () => ['web'],
  });
  expect([...found.files]).toEqual(expected);
  expect(found.packages.has('package.json')).toBe(false);
});
