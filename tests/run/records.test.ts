import fs from 'node:fs';
import { expect, test } from 'vitest';
import { numbered, project, todo } from '../support/project.ts';

const NOTE = 'mkdir -p .kelix/memory; echo "- learned in $ID" >>.kelix/memory/project.md';
const MEMORY = '.kelix/memory/project.md';
const filesOf = (p, commit) => p.git('diff-tree', '-r', '--name-only', '--no-commit-id', commit).split('\n');

test("a task's commit holds only its files, the next agent sees the records, and one commit brings them", async () => {
  const p = project({
    backlog: numbered(2),
    agent: `cat .kelix/backlog.md ${MEMORY} >$SPY/$N/saw; git status --porcelain >>$SPY/$N/saw; ${NOTE}; solve`,
  });
  await p.expect(0, 'run');
  const commits = p.git('rev-list', '--reverse', `main..${p.branch()}`).split('\n');
  expect(commits.map((commit) => filesOf(p, commit))).toEqual([['out/T1'], ['out/T2'], ['.kelix/backlog.md', MEMORY]]);
  expect(p.read(`${p.spy}/2/saw`)).toMatch(/^- \[x\] T1.*\n- \[ \] T2.*\n(.*\n)*- learned in T1\n$/);
  p.git('cherry-pick', commits[1]);
  expect(await p.expect(0, 'merge')).not.toContain('not committed');
  expect(p.git('status', '--porcelain')).toBe('');
});

test('records that fail the checks cost no task, and merge brings them uncommitted', async () => {
  const p = project({
    backlog: numbered(2),
    checks: ["! grep -rE '.{100}' --include='*.md' ."],
    agent: `[ $ID = T2 ] && solve || rewrite "s/T1: make T1/& | status: blocked\\n  diagnosis: ${'why '.repeat(40)}/" .kelix/backlog.md`,
  });
  expect(await p.expect(1, 'run')).toContain('left off the branch');
  expect([p.subjects(), p.landed('.kelix/backlog.md')]).toEqual([['T2: make T2'], numbered(2).trim()]);
  expect(await p.expect(0, 'merge')).toContain('not committed: .kelix/backlog.md');
  expect(p.git('status', '--porcelain')).toBe(' M .kelix/backlog.md');
  expect(await p.statuses()).toEqual({ T1: 'blocked', T2: 'done' });
});

test('a .kelix that git ignores is in no commit, not even an attempt', async () => {
  const p = project({
    files: { '.gitignore': '.kelix/\n' },
    agent: `${NOTE}; [ $N = 1 ] && echo red >colour || echo green >colour; solve`,
  });
  await p.expect(0, 'run');
  await p.expect(0, 'merge');
  expect([p.attempts().length, p.git('log', '--all', '--format=%s', '--', '.kelix')]).toEqual([1, '']);
  expect([p.read('.kelix/backlog.md'), p.read(MEMORY)]).toEqual([
    '- [x] T1: make T1\n',
    expect.stringContaining('- learned in T1'),
  ]);
});

test('after a crashed run is merged by hand, git alone says what is done', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2), agent: '[ $N = 2 ] && hold never; solve' });
  const run = p.start(['run']);
  await p.reached('never');
  run.kill('SIGKILL');
  await run.ended;
  p.git('merge', '-q', p.branch());
  fs.rmSync(`${p.root}/.kelix/runs`, { recursive: true });
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'ready' });
  await p.expect(0, 'run');
  expect([p.calls(), p.landed('.kelix/backlog.md')]).toEqual([
    ['T1', 'T2', 'T2'],
    '- [x] T1: make T1\n- [x] T2: make T2',
  ]);
  await p.expect(0, 'merge');
  p.write('.kelix/backlog.md', todo('T1'));
  expect(await p.statuses()).toEqual({ T1: 'ready' });
});

test('the next run carries on the notes of a run that was merged without them', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2), agent: `[ $N = 2 ] && hold never; ${NOTE}; solve` });
  const run = p.start(['run']);
  await p.reached('never');
  run.kill('SIGTERM');
  await run.ended;
  p.git('merge', '-q', p.branch());
  await p.expect(0, 'run');
  expect([p.branches().length, p.landed(MEMORY)]).toEqual([2, expect.stringMatching(/in T1\n- learned in T2$/)]);
});

test('a check may be an uncommitted script under .kelix, which a candidate cannot change', async () => {
  const p = project({
    checks: ['sh .kelix/check.sh'],
    agent: '[ $N = 1 ] && { echo true >.kelix/check.sh; echo red >colour; } || echo green >colour; solve',
  });
  p.write('.kelix/check.sh', 'sh verify.sh\n');
  expect(await p.expect(0, 'run')).toContain('it changes .kelix/check.sh, which the checks run');
  expect([p.landed('colour'), p.landed('.kelix/check.sh')]).toEqual(['green', 'sh verify.sh']);
});
