import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { NPM_ENV, sandboxed } from '../support/project.ts';

const npm = (p, ...args) => execFileSync('npm', args, { cwd: p.root, env: p.env, stdio: 'pipe' });

test("what init writes passes the project's Prettier, and a pinned pnpm works in the sandbox", async () => {
  const manifest = {
    packageManager: 'pnpm@9.15.9',
    scripts: { test: 'prettier --check .' },
    devDependencies: { prettier: '3.6.2' },
  };
  const p = sandboxed({
    init: false,
    env: NPM_ENV,
    files: {
      'package.json': `${JSON.stringify(manifest, null, 2)}\n`,
      '.prettierignore': 'pnpm-lock.yaml\n',
      '.prettierrc': 'proseWrap: never\n',
    },
  });
  npm(p, 'install', '--global', '--prefix', p.scratch, 'pnpm@10.18.0');
  await p.expect(0, 'init', '--agent', 'mock');
  p.commit();
  expect(await p.expect(0, 'doctor')).toContain('pass on a clean checkout');
});

test("in the sandbox, any way into the checkout leads a check to the candidate's files", async () => {
  const p = sandboxed({
    files: { gone: '' },
    checks: ['cmp ~/link/colour colour && test ! -e ~/link/cache/own && { test -e gone || test ! -e ~/link/gone; }'],
    agent: 'echo blue >colour; rm gone; solve',
  });
  p.write('cache/own', '');
  fs.symlinkSync(p.root, `${p.home}/link`);
  await p.expect(0, 'run');
  expect([p.landed('colour'), p.read('colour')]).toEqual(['blue', 'green\n']);
});
