import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { project, scratchFolder, todo } from '../support/project.ts';

const sh = (script, cwd) =>
  execFileSync('sh', ['-ec', script], {
    cwd,
    encoding: 'utf8',
    stdio: 'pipe',
    env: { ...process.env, TMPDIR: cwd, XDG_STATE_HOME: `${cwd}/state`, SOURCE: process.cwd() },
  });

test('installed from a tarball, the demo works', () => {
  const out = sh(
    'npm pack --ignore-scripts "$SOURCE"; npm install -g --prefix "$PWD/global" ./kelix-*.tgz; global/bin/kelix demo',
    scratchFolder(),
  );
  expect(out).toContain('completed');
});

test('installed from a git URL, the demo works', { timeout: 300_000 }, () => {
  const copy =
    'mkdir source; (cd "$SOURCE"; git ls-files -co --exclude-standard | tar c --ignore-failed-read -T -) | tar x -C source; cd source; git init -q; git add -A; git -c user.name=a -c user.email=b commit -qm x; cd ..';
  const out = sh(
    `${copy}; npm install -g --prefer-offline --install-links --prefix "$PWD/global" "git+file://$PWD/source"; global/bin/kelix demo`,
    scratchFolder(),
  );
  expect(out).toContain('completed');
});

test('Git LFS files are there for the checks, and new ones reach the owner', async () => {
  const p = project({ backlog: todo('T1'), checks: ['grep -qx big old.bin'], agent: 'echo bigger >new.bin; solve' });
  p.git('lfs', 'install', '--local');
  p.git('lfs', 'track', '*.bin');
  p.commit({ 'old.bin': 'big\n' });
  await p.expect(0, 'run');
  await p.expect(0, 'merge');
  expect([p.landed('new.bin'), p.read('new.bin')]).toEqual([expect.stringContaining('oid sha256:'), 'bigger\n']);
});
