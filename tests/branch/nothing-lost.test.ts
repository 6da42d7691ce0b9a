import { expect, test } from 'vitest';
import { numbered, project, todo } from '../support/project.ts';

test("a blocked task's attempt outlasts merge and clean, lands with no agent call, and then goes", {
  tags: 'long',
}, async () => {
  const p = project({ backlog: numbered(2), agent: '[ $ID = T2 ] && echo "# better" >>verify.sh; solve' });
  await p.expect(1, 'run');
  await p.expect(0, 'merge');
  expect(await p.expect(0, 'clean')).toContain('The attempts at T2 stay');
  expect(await p.expect(0, 'status')).toContain('kelix retry T2 --allow verify.sh');
  const calls = p.calls();
  await p.expect(0, 'retry', 'T2', '--allow', 'verify.sh');
  for (const command of ['run', 'merge', 'clean']) await p.expect(0, command);
  expect([p.calls(), p.exists('out/T2'), p.attempts()]).toEqual([calls, true, []]);
});

test('held tests outlast merge and clean, and land with the task that they wait for', { tags: 'long' }, async () => {
  const p = project({
    backlog: `${todo('T0', 'T1')}- [ ] T2: make T2 | deps: T1\n`,
    agent: '[ $ID = T1 ] && { echo "test -e out/T2" >tests/two.test.sh; claim; } || solve',
  });
  await p.expect(0, 'run', '--max-iterations', '2');
  for (const command of ['merge', 'clean', 'run']) await p.expect(0, command);
  expect([p.calls(), p.landed('tests/two.test.sh')]).toEqual([['T0', 'T1', 'T2'], 'test -e out/T2']);
});

test.each([['run'], ['clean', 'run']])(
  "a crash, a plain merge and %s keep the agent's files",
  { tags: 'long' },
  async (...commands) => {
    const p = project({ backlog: numbered(2), agent: '[ $N = 2 ] && { echo hours >half; hold never; }; solve' });
    const run = p.start(['run']);
    await p.reached('never');
    run.kill('SIGKILL');
    await run.ended;
    p.git('merge', '-q', p.branch());
    for (const command of commands) await p.expect(0, command);
    expect([p.branch() === p.branches()[0], p.landed('half')]).toEqual([commands.length > 1, 'hours']);
  },
);

test('what the owner put into a merge commit goes along onto a rewritten base', { tags: 'long' }, async () => {
  const p = project();
  await p.expect(0, 'run');
  p.commit({ oops: 'x' });
  p.git('switch', '-q', p.branch());
  p.git('merge', '-q', '--no-commit', 'main');
  p.commit({ fix: 'mine' });
  p.git('switch', '-q', 'main');
  await p.expect(0, 'run');
  p.git('rm', '-q', 'oops');
  p.git('commit', '-q', '--amend', '--allow-empty', '-m', 'amended');
  await p.expect(0, 'merge');
  expect([p.read('fix'), p.exists('oops'), p.exists('out/T1')]).toEqual(['mine', false, true]);
});

test('a commit on the run branch after its merge opens the run again', { tags: 'long' }, async () => {
  const p = project();
  await p.expect(0, 'run');
  await p.expect(0, 'merge', '--squash');
  p.commitOnRunBranch({ late: 'mine' });
  await p.expect(0, 'merge');
  expect([p.read('late'), p.git('log', '--format=%s', '--', 'out/T1')]).toEqual([
    'mine',
    expect.stringMatching(/^Kelix run.*change$/),
  ]);
});

test('a merge that the owner undoes after clean leaves no task done', { tags: 'long' }, async () => {
  const p = project();
  await p.expect(0, 'run');
  p.git('merge', '-q', `${p.branch()}^`);
  await p.expect(0, 'clean');
  p.git('reset', '-q', '--hard', 'HEAD^');
  expect(await p.statuses()).toEqual({ T1: 'ready' });
});

test.each([
  ['red checks', 'echo red >colour'],
  ['a secret', 'echo "AKIA$(echo IOSFODNN7REALKEY)" >key'],
])(
  'after a merge, the retry of a task that was blocked for %s starts from its files',
  { tags: 'long' },
  async (_, fault) => {
    const p = project({
      backlog: numbered(2),
      config: '[loop]\nmax_attempts = 1',
      agent: `[ $N = 2 ] && { ${fault}; echo hours >half; } || echo green >colour; solve`,
    });
    await p.expect(1, 'run');
    for (const command of [['merge'], ['clean'], ['retry', 'T2'], ['run']]) await p.expect(0, ...command);
    expect([p.landed('half'), p.landed('key')]).toEqual(['hours', undefined]);
  },
);

test('an attempt that clean was forced to remove does not come back', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2), agent: '[ $N = 2 ] && echo "# better" >>verify.sh; solve' });
  await p.expect(0, 'run', '--max-iterations', '2');
  for (const command of [['merge'], ['clean', '--force'], ['retry', 'T2', '--allow', 'verify.sh'], ['run']])
    await p.expect(0, ...command);
  expect([p.calls(), p.landed('verify.sh')]).toEqual([['T1', 'T2', 'T2'], p.read('verify.sh').trim()]);
});

test('the ticks that a discarded run had inherited reach the next one', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run', '--max-iterations', '1');
  p.git('merge', '-q', '--squash', `${p.branch()}^`);
  p.commit();
  await p.expect(0, 'run');
  p.git('branch', '-D', p.branch());
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'ready' });
  await p.expect(0, 'run');
  expect(p.calls()).toEqual(['T1', 'T2', 'T2']);
});

test('a task whose tick outlasts a discarded run can be revised', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2), agent: 'touch call-$N; solve' });
  await p.expect(0, 'run');
  p.git('cherry-pick', '--no-commit', `${p.branch()}~2`);
  p.commit();
  p.git('branch', '-D', p.branch());
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'ready' });
  for (const command of [['retry', 'T1', '--note', 'More'], ['run']]) await p.expect(0, ...command);
  expect(p.calls()).toEqual(['T1', 'T2', 'T1', 'T2']);
});
