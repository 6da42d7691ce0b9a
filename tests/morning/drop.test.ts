import { expect, test } from 'vitest';
import { project, todo } from '../support/project.ts';

test('drop names the work that needs a task, and takes a task off only with that or without need', {
  tags: 'long',
}, async () => {
  const p = project({
    backlog: `${todo('T1', 'T2')}- [ ] T3: depends | deps: T1\n${todo('T4', 'T5', 'T6')}`,
    agent: 'case $ID in T4) echo more >>out/T1;; T5) echo "test -e out/T1" >tests/one.test.sh;; esac; solve',
  });
  await p.expect(0, 'run');
  p.git('switch', '-q', p.branch());
  p.write('mine', 'amended into the records');
  p.git('add', 'mine');
  p.git('commit', '-q', '--amend', '--no-edit');
  p.git('switch', '-q', 'main');
  const before = p.git('rev-parse', p.branch());
  expect(await p.expect(1, 'drop', 'T1')).toMatch(
    /T3: it depends on T1\n.*T4: .*conflicts in out\/T1\n.*T5: .*failed with exit 1\n.*--with-dependents/,
  );
  expect(p.git('rev-parse', p.branch())).toBe(before);

  const show = /`git (show \S+)`/.exec(await p.expect(0, 'drop', 'T1', '--with-dependents'))[1];
  expect(p.subjects()).toEqual(['T2: make T2', 'T6: make T6', 'Keep what was amended into the records']);
  expect(p.landed('mine')).toContain('amended');
  const { tasks, attention } = await p.status();
  expect(tasks.map(({ status, dropped }) => (dropped ? 'dropped' : status))).toEqual([
    'dropped',
    'done',
    'dropped',
    'dropped',
    'dropped',
    'done',
  ]);
  expect([tasks[5].commit, attention.filter(({ task }) => task)]).toEqual([p.git('rev-parse', `${p.branch()}^`), []]);
  expect(await p.expect(1, 'drop', 'T1')).toContain('nothing to drop');

  p.git('merge', '-q', p.branch());
  for (const command of ['run', 'clean']) await p.expect(0, command);
  expect([p.calls().length, p.exists('out/T1'), p.exists('out/T6')]).toEqual([6, false, true]);
  expect(p.git(...show.split(' '))).toContain('+T1');
  await p.expect(0, 'retry', 'T1');
  await p.expect(0, 'run');
  expect(p.calls().slice(6)).toEqual(['T1']);
});

test("drop changes nothing that the owner's own commit needs, or while the branch is checked out", async () => {
  const p = project();
  await p.expect(0, 'run');
  p.git('switch', '-q', p.branch());
  p.commit({ 'tests/mine.test.sh': 'test -e out/T1\n' });
  expect(await p.expect(1, 'drop', 'T1')).toContain('is checked out');
  p.git('switch', '-q', 'main');
  expect(await p.expect(1, 'drop', 'T1')).toContain('your own commits need T1');
  expect(p.landed('out/T1')).toBe('T1');
});

test('a revision gets the note and the earlier diff, must change something, and works after a merge too', {
  tags: 'long',
}, async () => {
  const p = project({
    config: '[review]\nenabled = true',
    agent: `[ $KELIX_PURPOSE = review ] && { printf 'Looks fine.\\nVERDICT: approve\\n'; exit; }
mkdir -p out; [ $N = 3 ] || echo "line $N" >>out/T1; claim; echo "All done in call $N."`,
    backlog: '- [ ] T1: make T1\n  details: one line\n',
  });
  await p.expect(0, 'run');
  expect(await p.expect(2, 'retry', 'T1')).toContain('add --note');
  await p.expect(0, 'retry', 'T1', '--note', 'Add another');
  expect(await p.statuses()).toEqual({ T1: 'ready' });
  await p.expect(0, 'run');
  expect(p.prompt(3)).toMatch(/revise .*Add another.*\+line 1/s);
  expect([p.landed('out/T1'), p.subjects().length]).toEqual(['line 1\nline 4', 2]);
  expect(await p.expect(0, 'report', '--markdown')).toMatch(
    /> one line.*> Add another.*> All done in call 4.*> Looks fine.*New files:\*\* out\/T1.*kelix drop T1\nkelix retry T1 --note/s,
  );
  await p.expect(0, 'merge');
  await p.expect(0, 'retry', 'T1', '--note', 'And a third');
  await p.expect(0, 'run');
  expect(p.prompt(6)).toMatch(/And a third.*\+line 1.*\+line 4/s);
});
