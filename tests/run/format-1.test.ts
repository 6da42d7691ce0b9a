import fs from 'node:fs';
import { expect, test } from 'vitest';
import { storedRun } from '../support/stored.ts';

// Stored by Kelix 0.2.0, and killed in its fifth iteration: T1 is done, T2 blocked, and T3 has one step landed and
// half of another in its worktree. The backlog and the notes were never committed. Never make the fixture anew.

test('a run of format 1 opens', async () => {
  const p = storedRun(1);
  expect((await p.status()).run).toMatchObject({ status: 'interrupted', standing: 'open', iterations: 5 });
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'blocked', T3: 'ready', T4: 'ready', F1: 'proposed' });
  expect(await p.expect(0, 'status')).toMatch(/commits landed, [\d.]+s/);
  expect(await p.expect(0, 'log', 'T2')).toContain('the colour is red');
  expect(await p.expect(0, 'report', '--markdown')).toContain('1 task done, 1 blocked');
  expect(await p.expect(0, 'prompt', 'T4')).toMatch(/must stay green[\s\S]*paint: Make things/);
});

test('a run of format 1 continues, with the files of its crashed iteration, and merges', { tags: 'long' }, async () => {
  const p = storedRun(1);
  p.setAgent('echo green >colour; solve');
  await p.expect(0, 'retry', 'T2', '--note', 'Keep it green');
  expect(await p.expect(0, 'run')).toContain('Continuing');
  expect([p.calls(), p.branches().length]).toEqual([['T2', 'T3', 'T4'], 1]);
  expect(p.prompt(1)).toMatch(/must stay green[\s\S]*Keep it green/);
  await p.expect(0, 'merge');
  expect(fs.readdirSync(`${p.root}/out`)).toEqual(['T1', 'T2', 'T3', 'T3-half', 'T3-step', 'T4']);
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'done', T3: 'done', T4: 'done', F1: 'proposed' });
  expect([p.read('.kelix/memory/project.md'), p.git('status', '--porcelain')]).toEqual([
    '# Memory\n\n- From the owner.\n- The colour must stay green.\n- T3 comes in halves.\n',
    '',
  ]);
});

test('a run of format 1 merges as it is', async () => {
  const p = storedRun(1);
  await p.expect(0, 'merge');
  expect(fs.readdirSync(`${p.root}/out`)).toEqual(['T1', 'T3-step']);
  expect(p.read('.kelix/backlog.md')).toMatch(/\[x\] T1[\s\S]*T2.*blocked\n +diagnosis: 2 attempts[\s\S]*F1/);
  expect([p.read('.kelix/memory/project.md'), p.exists('.kelix/skills/paint/SKILL.md')]).toEqual([
    expect.stringContaining('must stay green'),
    true,
  ]);
  expect(p.git('status', '--porcelain')).toBe('');
});
