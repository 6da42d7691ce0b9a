import { describe, expect, test } from 'vitest';
import { project, todo } from '../support/project.ts';

describe('what the owner says', { tags: 'long' }, () => {
  test.each(['in the same run', 'after a merge'])('of a drop reaches the next agent %s', async (when) => {
    const p = project({ backlog: todo('T1', 'T2') });
    await p.expect(0, 'run');
    await p.expect(0, 'drop', 'T1', '--reason', 'The option: it is never used.');
    if (when === 'after a merge') await p.expect(0, 'merge');
    await p.expect(0, 'retry', 'T1');
    await p.expect(0, 'run');
    expect(p.prompt(3)).toMatch(/<task>.*dropped an earlier version of this work: The option: it is never used\n/s);
    expect(p.prompt(3).match(/T\d: make T\d -> \w+/g)).toEqual(['T1: make T1 -> DROPPED', 'T2: make T2 -> verified']);
    expect(p.prompt(3)).toContain('off the branch (T1: The option');
  });

  test('by deleting the run branch reaches memory too', async () => {
    const p = project();
    await p.expect(0, 'run');
    p.git('branch', '-D', p.branch());
    await p.expect(0, 'run');
    expect(p.prompt(2).match(/T1: make T1 -> \w+/g)).toEqual(['T1: make T1 -> DROPPED']);
  });

  test('in answer goes with its question, and a task that an agent filed has its title', async () => {
    const agent = `case $N in
1) echo '- [ ] S1: choose a port | parent: T1' >>.kelix/backlog.md;;
2) rewrite 's/(S1: .*)status: ready(.*)/\\1status: blocked\\2\\n  diagnosis: 80 or 8080?/' .kelix/backlog.md;;
*) solve;; esac`;
    const p = project({ agent });
    expect(await p.expect(1, 'run')).toMatch(/added the subtask S1: choose a port.*S1 \(choose a port\) is blocked/s);
    const both = /80 or 8080\?\n.*the second/;
    expect(await p.expect(0, 'retry', 'S1', '--note', 'the second')).toMatch(both);
    expect(await p.expect(0, 'status')).toContain('When it ended: only blocked tasks');
    await p.expect(0, 'run');
    expect(p.prompt(3)).toMatch(both);
  });
});

test('a promoted task goes by its priority', async () => {
  const backlog = '- [ ] T1: a | priority: 20\n- [ ] T2: b | priority: 80 | status: proposed | by: kelix\n';
  const p = project({ backlog });
  await p.expect(0, 'promote', 'T2');
  expect(await p.expect(0, 'prompt')).toContain('id: T2');
});

test('status says what a night is waiting for, and its clock goes on', { tags: 'long' }, async () => {
  const p = project({ config: '[worktree]\nsetup = ["touch $SPY/at-setup; sleep 100"]' });
  p.start(['run']);
  await p.reached('setup');
  const [first, second] = [
    await p.expect(0, 'status'),
    await new Promise((done) => setTimeout(done, 1500)).then(() => p.expect(0, 'status')),
  ];
  expect(first).toContain('running setup: touch');
  expect(/landed, .*/.exec(second)[0]).not.toBe(/landed, .*/.exec(first)[0]);
});
