import fs from 'node:fs';
import { expect, test } from 'vitest';
import { storedRun } from '../support/stored.ts';

// Stored by the build of 29a0b92, over three nights. In the first, T1 landed with a note and filed F1, T2 landed, and
// T3 was blocked for changing verify.sh. The second took in the owner's NOTES and landed T4. The owner then dropped T2
// and ran `pr --per-task`. The third was killed with half of T5 in its worktree. Never make the fixture anew.

const MEMORY = '# Memory\n\n- From the owner.\n- The colour must stay green.\n';

test('a run of format 2 opens', async () => {
  const p = storedRun(2);
  const { run, tasks, attention } = await p.status();
  expect(run).toMatchObject({ id: p.id, status: 'interrupted', standing: 'open', iterations: 6 });
  expect(Object.fromEntries(tasks.map(({ id, status }) => [id, status]))).toEqual({
    T1: 'done',
    T2: 'blocked',
    T3: 'blocked',
    T4: 'done',
    T5: 'ready',
    T6: 'ready',
    F1: 'proposed',
  });
  expect(tasks[0]).toMatchObject({ proof: 'proven', proven_by: ['tests/one.test.sh'] });
  expect(attention.map(({ next }) => next)).toContain('kelix retry T3 --allow verify.sh');
  expect(await p.expect(0, 'log', 'T1')).toMatch(/T1 done.*proven/);
  expect(await p.expect(0, 'log', 'T3')).toContain('it changes verify.sh');
  expect(await p.expect(0, 'report', '--markdown')).toMatch(/2 tasks done.*dropped/is);
  await p.expect(0, 'report');
  expect(p.read(p.runFile('report.html'))).toContain('out/T4');
  expect(await p.expect(0, 'prompt', 'T6')).toContain('must stay green');
});

test('a run of format 2 continues, with its crashed iteration and its allowed attempt, and merges', {
  tags: 'long',
}, async () => {
  const p = storedRun(2);
  await p.expect(0, 'retry', 'T3', '--allow', 'verify.sh');
  expect(await p.expect(0, 'run')).toContain('Continuing');
  expect([p.calls(), p.branches().length]).toEqual([['T5', 'T6'], 1]);
  await p.expect(0, 'merge', '--force');
  expect(fs.readdirSync(`${p.root}/out`)).toEqual(['T1', 'T3', 'T4', 'T5', 'T5-half', 'T6']);
  expect([p.read('verify.sh'), p.read('NOTES')]).toEqual([expect.stringContaining('by T3'), 'From the owner.\n']);
  expect(await p.statuses()).toEqual({
    T1: 'done',
    T2: 'blocked',
    T3: 'done',
    T4: 'done',
    T5: 'done',
    T6: 'done',
    F1: 'proposed',
  });
  expect([p.read('.kelix/memory/project.md'), p.git('status', '--porcelain')]).toEqual([
    `${MEMORY}- T5 comes in halves.\n`,
    '',
  ]);
});

test('a run of format 2 merges as it is, and clean keeps its dropped work and its open attempts', {
  tags: 'long',
}, async () => {
  const p = storedRun(2);
  await p.expect(0, 'merge', '--force');
  expect(fs.readdirSync(`${p.root}/out`)).toEqual(['T1', 'T4']);
  expect(p.read('.kelix/backlog.md')).toMatch(/\[x\] T1.*T2[^\n]*blocked.*T3[^\n]*blocked.*\[x\] T4.*\[ \] T5.*F1/s);
  // The drop took the records off the branch, and no night has put them back, so they arrive uncommitted.
  expect([p.read('.kelix/memory/project.md'), p.git('status', '--porcelain')]).toEqual([
    MEMORY,
    ' M .kelix/backlog.md\n M .kelix/memory/project.md',
  ]);
  await p.expect(0, 'clean');
  const dropped = `refs/kelix/dropped/${p.id}/2`;
  expect([p.branches(), p.git('show', `${dropped}:out/T2`)]).toEqual([[], 'T2']);
  await p.expect(0, 'retry', 'T3', '--allow', 'verify.sh');
  await p.expect(0, 'run');
  expect([p.calls(), p.landed('out/T3'), p.landed('out/T5-half')]).toEqual([['T5', 'T6'], 'T3', expect.any(String)]);
});

test('a run of format 2 knows the branches that it has pushed, and adds to them', async () => {
  const p = storedRun(2);
  const origin = `${p.scratch}/origin`;
  p.git('init', '-q', '--bare', origin);
  p.git('remote', 'add', 'origin', origin);
  p.git('push', '-q', 'origin', 'refs/remotes/origin/*:refs/heads/*');
  const heads = () => p.git('ls-remote', '--heads', 'origin').split('\n');
  const before = heads();
  await p.expect(0, 'run', '--max-iterations', '1');
  await p.expect(0, 'pr');
  expect(heads()).toEqual(before.toSpliced(2, 0, expect.stringContaining(`kelix/task-T5-${p.id}`)));
});
