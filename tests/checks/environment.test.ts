import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

const BREAK_THEN_MEND = (file, broken, whole) =>
  `[ $N = 1 ] && echo '${broken}' >${file} || echo '${whole}' >${file}; solve`;

test("variables and links that lead into the checkout lead into the worktree, and the owner's tools stay", async () => {
  const colour = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../colour"\n';
  const p = project({
    files: { 'bin/own': colour, 'cli/main': colour, gone: '' },
    checks: [
      'tool',
      'test -e gone || test ! -e $GONE',
      'test "$(own) $(linked) $(cat $APP_ROOT/colour)" = "$(echo $(cat colour colour colour))"',
    ],
    agent: 'echo blue >colour; rm gone; solve',
  });
  p.write('cache/bin/tool', '#!/bin/sh\n');
  p.install('other', '');
  fs.symlinkSync(`${p.root}/cli/main`, `${p.scratch}/bin/linked`);
  Object.assign(p.env, {
    APP_ROOT: p.root,
    GONE: `${p.root}/gone`,
    PATH: `${p.root}/bin:${p.root}/cache/bin:${p.env.PATH}`,
  });
  await p.expect(0, 'run');
  expect(p.calls()).toEqual(['T1']);
});

test.each([
  ['a path file', (root) => ({ 'shop.pth': `${root}/src\n` })],
  [
    'a copy',
    (root) => ({
      'shop.py': 'price = 10\n',
      'shop-1.dist-info/direct_url.json': JSON.stringify({ url: `file://${root}`, dir_info: {} }),
    }),
  ],
])(
  "the project, installed into the owner's Python as %s, does not stand in for the candidate",
  async (_, installed) => {
    const p = project({
      files: { 'src/shop.py': 'price = 10\n', '.gitignore': '.venv/\n' },
      checks: ['python -c "import shop; assert shop.price == 10"'],
      agent: BREAK_THEN_MEND('src/shop.py', 'price = (', 'price = 5 + 5'),
    });
    execFileSync('python3', ['-m', 'venv', '--without-pip', `${p.root}/.venv`]);
    const site = `.venv/lib/${fs.readdirSync(`${p.root}/.venv/lib`)[0]}/site-packages`;
    for (const [name, text] of Object.entries(installed(p.root))) p.write(`${site}/${name}`, text);
    p.env.PATH = `${p.root}/.venv/bin:${p.env.PATH}`;
    await p.expect(0, 'run');
    expect([p.calls().length, p.landed('src/shop.py')]).toEqual([2, 'price = 5 + 5']);
  },
);

test('a check that names the checkout stops the start, unless it names an untracked file', async () => {
  const p = project();
  const checking = (command) => p.write('.kelix/kelix.toml', p.toml.replace('sh verify.sh', command));
  checking(`cd ${p.root} && sh verify.sh`);
  expect(await p.expect(2, 'run')).toContain('your copy of the code');
  p.write('cache/tool', '');
  checking(`sh ${p.root}/cache/tool`);
  await p.expect(0, 'run');
});
