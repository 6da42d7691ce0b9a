import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { numbered, project, todo } from '../support/project.ts';
import { withRemote } from '../support/remote.ts';

test.each([
  ['a binary file', "printf 'night\\0' >logo", (p) => p.commit({ logo: 'day\0' })],
  ['a file that the run deletes', 'rm logo', (p) => p.commit({ logo: 'day\0' })],
])('a conflict in %s is no merge, and clean keeps the work', async (_, edit, byDay) => {
  const p = project({ files: { logo: 'a\0a' }, agent: `${edit}; claim` });
  await p.expect(0, 'run');
  byDay(p);
  expect(await p.expect(1, 'merge')).toContain('conflicts');
  expect(await p.expect(0, 'clean')).toContain('Kept');
  expect(p.branches().length).toBe(1);
});

const standings = async (p) => (await p.status()).tasks.map(({ standing }) => standing);

test("neither an empty commit with a task's trailers nor a driver that keeps one side is a merge", async () => {
  const p = project({
    files: { '.gitattributes': 'shared merge=ours\n', shared: 'old\n' },
    agent: 'echo new >shared; claim',
  });
  p.git('config', 'merge.ours.driver', 'true');
  await p.expect(0, 'run');
  p.git('commit', '-q', '--allow-empty', '-C', `${p.branch()}^`);
  expect(await standings(p)).toEqual(['open']);
  p.commit({ shared: 'mine\n' });
  expect(await standings(p)).toEqual(['open']);
});

test('a revision that puts a line back is not merged because the base still has that line', {
  tags: 'long',
}, async () => {
  const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;
  const p = project({
    files: { shared: lines('old', 6) },
    agent: `[ $N = 1 ] && { rewrite s/old/new/ shared; solve; } || { rewrite s/new/old/ shared; claim; }`,
  });
  await p.expect(0, 'run');
  await p.expect(0, 'retry', 'T1', '--note', 'Leave that line');
  await p.expect(0, 'run');
  p.commit({ shared: lines('old', 'mine') });
  await p.expect(0, 'merge');
  expect(p.read('shared')).toBe(lines('old', 'mine'));
});

test('status says that the base has moved, is behind its upstream, and conflicts with a task', async () => {
  const { p } = withRemote({ backlog: numbered(2) });
  await p.expect(0, 'run');
  p.commit({ 'out/T2': 'mine\n' });
  p.commit({ theirs: 'x' });
  p.git('push', '-q');
  p.git('reset', '-q', '--hard', 'HEAD^');
  expect(await p.expect(0, 'status')).toMatch(
    /main has moved by 1 commit.*main is 1 commit behind origin\/main.*T2 conflicts with main in out\/T2/s,
  );
  expect(await standings(p)).toEqual(['open', 'conflicting']);
});

const STACK = { backlog: `${todo('T1')}- [ ] T2: make T2 | deps: T1\n`, agent: 'echo $ID >>log; solve' };

test.each([
  ['a merge commit', (p, head) => p.git('merge', '-q', '--no-ff', '-m', 'merged', head)],
  ['a fast-forward', (p, head) => p.git('merge', '-q', '--ff-only', head)],
  ['a rebase', (p, head) => [p.commit({ mine: 'x' }), p.git('cherry-pick', head)]],
  ['a squash without trailers', (p, head) => [p.git('merge', '-q', '--squash', head), p.commit()]],
  [
    "a squash without trailers, after a reviewer's edit",
    (p, head, name) => {
      p.git('switch', '-q', '--detach', head);
      p.commit({ 'out/T1': 'reviewed\n' });
      p.git('push', '-q', 'origin', `HEAD:refs/heads/${name}`);
      p.git('switch', '-q', 'main');
      p.git('merge', '-q', '--squash', `origin/${name}`);
      p.commit();
    },
  ],
])('once the bottom of a stack has come in by %s, the rest goes onto the base', { tags: 'long' }, async (_, merge) => {
  const { p, there, heads } = withRemote(STACK);
  await p.expect(0, 'run');
  await p.expect(0, 'pr', '--per-task');
  expect(await p.expect(1, 'merge')).toContain('T1, T2 went out for review');
  const [bottom, top] = heads();
  merge(p, there('rev-parse', bottom), bottom);
  p.git('push', '-q');
  expect(await standings(p)).toEqual(['merged', 'open']);
  expect(await p.expect(0, 'pr')).toContain('which has T1 already');
  expect(there('log', '--format=%s', `main..${top}`)).toBe('T2: make T2');

  await p.expect(0, 'add', 'make T3');
  await p.expect(0, 'run');
  expect([p.calls(), p.landed('log'), p.landed('out/T1')]).toEqual([
    ['T1', 'T2', 'T3'],
    'T1\nT2\nT3',
    p.read('out/T1').trim(),
  ]);
});

test('a task whose merge the owner undoes comes back onto the branch, and is not done again', {
  tags: 'long',
}, async () => {
  const p = project({ ...STACK, backlog: `${STACK.backlog}${todo('T3')}` });
  await p.expect(0, 'run', '--max-iterations', '2');
  p.git('merge', '-q', '--squash', `${p.branch()}~2`);
  p.commit();
  await p.expect(0, 'run');
  p.git('reset', '-q', '--hard', 'HEAD^');
  await p.expect(0, 'merge');
  expect([p.calls(), p.read('log')]).toEqual([['T1', 'T2', 'T3'], 'T1\nT2\nT3\n']);
});

test('the notes of a run whose tasks all came in by themselves still reach the owner', { tags: 'long' }, async () => {
  const p = project({ agent: 'mkdir -p .kelix/memory; echo "- a note" >.kelix/memory/project.md; solve' });
  await p.expect(0, 'run');
  p.git('merge', '-q', '--squash', `${p.branch()}^`);
  p.commit();
  await p.expect(0, 'clean');
  expect(await p.expect(0, 'merge')).toContain('already merged');
  expect([p.read('.kelix/backlog.md'), p.read('.kelix/memory/project.md')]).toEqual([
    '- [x] T1: make T1\n',
    '- a note\n',
  ]);
});

test('a renamed run branch is the same branch, and clean never deletes it', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run', '--max-iterations', '1');
  p.git('branch', '-m', p.branch(), 'feature');
  p.git('branch', '-m', 'main', 'trunk');
  expect(await p.expect(0, 'run')).toContain('Continuing feature');
  expect(await p.expect(0, 'clean', '--force')).toContain('renamed its branch to feature');
  p.git('merge', '-q', 'feature');
  await p.expect(0, 'clean');
  expect([p.calls(), p.git('show', 'feature:out/T2'), p.exists('out/T2')]).toEqual([['T1', 'T2'], 'T2', true]);
});

test('status writes no journal, even for a run that has lost its own', async () => {
  const p = project();
  await p.expect(0, 'run');
  p.git('clean', '-fdxq');
  expect([await p.statuses(), p.exists(p.runFile('journal.jsonl'))]).toEqual([{ T1: 'done' }, false]);
});

test('a run whose base is deleted passes to main, whatever an earlier branch of that name became', {
  tags: 'long',
}, async () => {
  const p = project();
  const longAgo = { cwd: p.root, env: { ...p.env, GIT_COMMITTER_DATE: '2020-01-01T00:00:00Z' } };
  execFileSync('sh', ['-c', 'git branch wip && git branch -m wip other'], longAgo);
  p.git('switch', '-qc', 'wip');
  await p.expect(0, 'run');
  p.git('switch', '-q', 'main');
  p.git('branch', '-D', 'wip');
  expect(await p.expect(0, 'run')).toContain('Continuing');
  expect(p.calls()).toEqual(['T1']);
});

test.each([
  ['comes off the run branch', ['revert'], false],
  ['stays if the owner merges both commits into the run branch', ['revert', 'merge'], true],
  ['comes off if they merge the pick alone', ['merge', 'revert'], false],
  ['comes off if they merge one after the other', ['merge', 'revert', 'merge'], false],
])('a task that was picked and reverted on the base %s', { tags: 'long' }, async (_, steps, stays) => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run');
  p.commit({ mine: 'x' });
  p.git('cherry-pick', `${p.branch()}~2`);
  for (const step of steps) {
    if (step === 'merge') p.git('switch', p.branch());
    p.git(step, '--no-edit', 'main');
    p.git('switch', 'main');
  }
  await p.expect(0, 'merge');
  expect([p.exists('out/T1'), (await p.statuses()).T1]).toEqual([stays, stays ? 'done' : 'ready']);
});

test('a reverted copy of a task does not hide its own commit on the base', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run');
  const first = p.git('rev-parse', `${p.branch()}~2`);
  p.git('switch', '-qc', 'try');
  p.commit({ mine: 'x' });
  p.git('cherry-pick', first);
  p.git('revert', '--no-edit', 'HEAD');
  p.git('switch', '-q', 'main');
  for (const commit of [first, 'try']) p.git('merge', '-q', '--no-edit', commit);
  expect(await p.expect(1, 'drop', 'T1')).toContain('main has the work of T1 already');
});

test("a revert of a task's own commit counts when it is merged into the run branch", { tags: 'long' }, async () => {
  const p = project();
  await p.expect(0, 'run');
  p.git('branch', '-f', p.branch(), `${p.branch()}^`);
  p.git('merge', '-q', '--no-ff', '--no-edit', p.branch());
  p.git('revert', '--no-edit', '-m', '1', 'HEAD');
  p.git('switch', '-q', p.branch());
  p.git('merge', '-q', '--no-ff', '--no-edit', 'main');
  p.git('switch', '-q', 'main');
  expect(await p.statuses()).toEqual({ T1: 'ready' });
});
