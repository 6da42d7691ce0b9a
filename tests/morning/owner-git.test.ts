import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { numbered, project } from '../support/project.ts';

const GOAL = 'if [ $ID = goal ]; then touch fix; echo KELIX COMPLETE; else solve; fi';

test('runs are chosen by branch and goal, listed, and can be named', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2), agent: GOAL });
  await p.expect(0, 'run', '--max-iterations', '1');
  await p.expect(0, 'run', '--goal', 'A fix');
  const [night, goal] = p.branches().map((branch) => branch.slice(-19));
  const status = await p.status();
  expect([status.open_runs.map(({ id }) => id), status.tasks[0].status]).toEqual([[goal, night], 'done']);
  expect(await p.expect(0, 'status', '--run-id', night)).toMatch(/Other open runs.*\n.*for the goal "A fix"/);

  p.git('switch', '-qc', 'feature');
  expect(await p.expect(1, 'merge')).toContain('started from main');
  await p.expect(0, 'run', '--max-iterations', '1');
  expect(await p.expect(2, 'run', '--run-id', night)).toContain('another branch');
  p.git('switch', '-q', 'main');
  expect(await p.expect(0, 'run')).toContain(`Continuing kelix/run-${night}`);
  expect(await p.expect(0, 'merge')).toMatch(
    new RegExp(`Merged kelix/run-${goal}.*Still open: kelix/run-${night}`, 's'),
  );
  expect(await p.expect(0, 'merge')).toContain(`Merged kelix/run-${night}`);
  expect(p.calls()).toEqual(['T1', 'goal', 'T1', 'T2']);
});

test('clean spares a run that is only looked at, whose merge was undone, or whose work is parked', {
  tags: 'long',
}, async () => {
  const p = project({ backlog: numbered(2), agent: '[ $ID = T2 ] && hold agent; solve' });
  const base = p.git('rev-parse', 'HEAD');
  await p.expect(0, 'run', '--max-iterations', '1');
  p.git('switch', '-q', '--detach', p.branch());
  expect(await p.expect(0, 'clean')).toContain('Kept');
  p.git('switch', '-q', 'main');
  await p.expect(0, 'merge');
  p.git('branch', 'kelix/run-20200101-000000-000');
  p.git('reset', '-q', '--hard', base);
  expect(await p.expect(0, 'clean')).toContain('Kept');

  const run = p.start(['run']);
  await p.reached('agent');
  p.git('worktree', 'add', '-q', `${p.scratch}/look`, p.branch());
  p.release('agent');
  await run.ended;
  p.git('worktree', 'remove', `${p.scratch}/look`);
  p.git('branch', '-D', p.branch());
  expect(await p.expect(0, 'clean')).toMatch(/Kept.*only refs\/kelix\/runs/);
});

test('a commit that the owner amended away stays away, at night and in the merge', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2) });
  p.commit({ oops: 'x', kept: 'x' });
  const amendAway = (path) => {
    const gone = p.git('rev-parse', 'HEAD');
    p.git('rm', '-q', path);
    p.git('commit', '-q', '--amend', '--allow-empty', '-m', 'amended');
    return gone;
  };
  await p.expect(0, 'run', '--max-iterations', '1');
  const first = amendAway('oops');
  await p.expect(0, 'run');
  expect(p.git('rev-list', p.branch())).not.toContain(first);
  const second = amendAway('kept');
  await p.expect(0, 'merge');
  expect(p.git('rev-list', 'main')).not.toContain(second);
  expect([p.exists('kept'), p.exists('out/T1'), await p.statuses()]).toEqual([false, true, { T1: 'done', T2: 'done' }]);
});

test('git clean -fdx costs no finished task, in a night or after one', { tags: 'long' }, async () => {
  const agent = `case $ID in T2) hold agent;; T3) printf -- '- [ ] T3: make T3 | status: blocked\\n  diagnosis: Which?\\n' >.kelix/backlog.md; exit;; esac; solve`;
  const p = project({ backlog: numbered(4), agent });
  const run = p.start(['run', '--max-iterations', '3']);
  await p.reached('agent');
  p.git('clean', '-fdxq');
  p.release('agent');
  expect((await run.ended).code).toBe(0);
  expect(p.events('iteration_ended').length).toBe(3);
  p.git('clean', '-fdxq');
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'done', T3: 'blocked', T4: 'ready' });
  expect(await p.expect(1, 'run')).toContain('Continuing');
  await p.expect(0, 'drop', 'T2');
  p.git('clean', '-fdxq');
  expect((await p.status()).tasks[1].dropped).toBe(true);
  await p.expect(0, 'merge');
  expect([p.calls().length, p.git('ls-files', 'out')]).toEqual([4, 'out/T1\nout/T4']);
});

test.each([
  ['added to a committed backlog', (p) => p.write('.kelix/backlog.md', numbered(2))],
  [
    'in files that were never committed',
    (p) => [
      p.git('rm', '-rq', '--cached', '.kelix'),
      p.git('commit', '-qm', 'untrack'),
      p.write('.kelix/backlog.md', numbered(2)),
    ],
  ],
])('git stash -u in a night loses no task %s', { tags: 'long' }, async (_, prepare) => {
  const p = project({ agent: '[ $ID = T1 ] && hold agent; solve' });
  prepare(p);
  const run = p.start(['run']);
  await p.reached('agent');
  p.git('stash', '-uq');
  p.release('agent');
  expect((await run.ended).code).toBe(0);
  p.git('stash', 'pop', '-q');
  await p.expect(0, 'merge');
  expect([p.read('.kelix/backlog.md'), p.git('ls-files', 'out')]).toEqual([
    numbered(2).replaceAll('[ ]', '[x]'),
    'out/T1\nout/T2',
  ]);
});

test('a linked worktree has runs of its own', { tags: 'long' }, async () => {
  const p = project();
  const linked = `${p.scratch}/linked`;
  p.git('worktree', 'add', '-qb', 'side', linked);
  await p.expect(0, 'run', '--path', linked);
  expect((await p.status()).run).toBe(null);
  await p.expect(0, 'clean', '--force');
  await p.expect(0, 'merge', '--path', linked);
  expect([p.exists(`${linked}/out/T1`), p.exists('out/T1')]).toEqual([true, false]);
});

test.each([
  ['merge', false],
  ['run', true],
])('the advice of %s on a conflict works to the letter', { tags: 'long' }, async (command, amends) => {
  const p = project({ backlog: numbered(1), agent: 'echo theirs >shared; solve' });
  p.commit({ shared: 'old\n' });
  p.write('.kelix/phases/P1/CONTEXT.md', 'Not committed.');
  await p.expect(0, 'add', 'An uncommitted task', '--deps', 'T1');
  await p.expect(0, 'run', '--max-iterations', '1');
  // A night gives a task's conflict to an agent, and only the owner's own to them.
  if (amends) {
    p.git('worktree', 'add', '-q', '../side', p.branch());
    p.write('../side/shared', 'also mine\n');
    p.git('-C', '../side', 'commit', '-qam', 'on the run branch');
    p.git('worktree', 'remove', '../side');
  }
  p.write('shared', 'mine\n');
  p.git('commit', '-qm', 'mine', ...(amends ? ['--amend'] : []), 'shared');
  const [start, finish, remove] = [...(await p.expect(1, command)).matchAll(/`(git [^`]+)`/g)].map(([, text]) => text);
  const script = `${start}; for _ in 1 2; do echo both >shared && git add shared && ${finish} && break; done && cd '${p.root}' && ${remove}`;
  execFileSync('bash', ['-c', script], { cwd: p.root, env: { ...p.env, GIT_EDITOR: 'true' }, stdio: 'pipe' });
  await p.expect(0, 'merge');
  expect([p.read('shared'), await p.statuses()]).toEqual(['both\n', { T1: 'done', T2: 'ready' }]);
});
