import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { KELIX, project } from '../support/project.ts';

test('a full disk interrupts the run, and the next one lands the work without another call', () => {
  const p = project({ agent: 'solve; cat /dev/zero >"$HOME/filler" 2>/dev/null; true' });
  const kelix = `'${process.execPath}' '${KELIX}'`;
  // The home holds the run's private repository and worktrees. It is a small disk, in a mount namespace of its own.
  const script = `mount -t tmpfs -o size=8m none "$HOME" || exit
${kelix} run; ${kelix} status --json >"$SPY/status"; rm "$HOME/filler"; ${kelix} run`;
  const night = spawnSync('unshare', ['-rm', 'sh', '-c', script], { cwd: p.root, env: p.env, encoding: 'utf8' });
  expect(night.status, night.stdout + night.stderr).toBe(0);
  expect(night.stderr).toMatch(/disk is full/);
  expect(JSON.parse(p.read(`${p.spy}/status`)).run.status).toBe('interrupted');
  expect([p.calls(), p.subjects()]).toEqual([['T1'], ['T1: make T1']]);
});
