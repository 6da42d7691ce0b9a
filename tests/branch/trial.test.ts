import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { numbered, project, todo } from '../support/project.ts';
import { withRemote } from '../support/remote.ts';

const COUNTED = ['echo >>"$SPY/rounds"; test ! -e "$SPY/down" && sh verify.sh'];
const rounds = (p) => p.read(`${p.spy}/rounds`).length;
const CLASH = { 'tests/clash.test.sh': 'test ! -e out/T2 || { echo "FAIL T2 clashes"; exit 1; }\n' };

test('merge leaves a green main green, names the test and the task, and its way on works', {
  tags: 'long',
}, async () => {
  const p = project({ backlog: numbered(3), agent: '[ $N = 4 ] && { rm out/T2; touch out/T2b; claim; } || solve' });
  await p.expect(0, 'run');
  p.commit(CLASH);
  const [main, branch] = [p.git('rev-parse', 'main'), p.git('rev-parse', p.branch())];
  expect(await p.expect(1, 'merge')).toMatch(
    /Checking the merge into main.*T2 \(make T2\) would turn main red.*FAIL T2 clashes.*kelix retry T2 --note/s,
  );
  expect([p.git('rev-parse', 'main'), p.git('status', '--porcelain')]).toEqual([main, '']);

  expect(await p.expect(1, 'run')).toContain('checks fail');
  expect(p.git('rev-parse', p.branch())).toBe(branch);
  expect(await p.expect(0, 'status')).toContain('has not passed the checks');
  await p.expect(0, 'retry', 'T2', '--note', 'Make the checks pass');
  await p.expect(0, 'run');
  await p.expect(0, 'merge');
  expect(p.git('ls-files', 'out')).toBe('out/T1\nout/T2b\nout/T3');
});

test('merge checks no tree twice, and a base that is red by itself does not stand in its way', {
  tags: 'long',
}, async () => {
  const p = project({ backlog: numbered(2), checks: COUNTED });
  await p.expect(0, 'run', '--max-iterations', '1');
  const before = rounds(p);
  await p.expect(0, 'merge', '--squash');
  expect(rounds(p)).toBe(before);
  await p.expect(0, 'run');
  p.commit({ colour: 'red\n' });
  expect(await p.expect(0, 'merge')).toContain('main is red without the run too');
});

test('merge checks work that landed unchecked, unless it is told not to', { tags: 'long' }, async () => {
  const p = project({ agent: 'echo red >colour; solve' });
  await p.expect(0, 'run', '--no-verify');
  expect(await p.expect(1, 'merge')).toContain('the colour is red');
  await p.expect(0, 'merge', '--no-verify');
});

test('checks that give no answer stop a merge, and blame no task', { tags: 'long' }, async () => {
  const p = project({ config: '[worktree]\nsetup = [\'test ! -e "$SPY/down"\']' });
  await p.expect(0, 'run');
  p.commit({ mine: 'x' });
  p.write(`${p.spy}/down`, '');
  expect(await p.expect(1, 'merge')).toContain('the merge could not be checked');
  expect(p.exists('out/T1')).toBe(false);
});

test('drop blames no task while the checks are red anyway, and then keeps the records on the branch', {
  tags: 'long',
}, async () => {
  const p = project({ backlog: numbered(2), checks: COUNTED });
  await p.expect(0, 'run');
  p.write(`${p.spy}/down`, '');
  expect(await p.expect(1, 'drop', 'T1', '--with-dependents')).toContain('cannot tell what needs T1');
  rmSync(`${p.spy}/down`);
  expect(await p.expect(0, 'drop', 'T1')).toContain('Checking T2 without T1');
  expect(p.landed('.kelix/backlog.md')).toMatch(/T1.*blocked.*\[x\] T2/s);
  expect(await p.expect(0, 'status')).toMatch(/2 commits landed \(since then 1 dropped\).*1 done, 1 dropped/s);
});

test('the subtasks of a dropped task are dropped with it, and come back with it', { tags: 'long' }, async () => {
  const p = project({
    backlog: `${todo('T1')}- [ ] T1.1: one | parent: T1\n- [ ] T1.2: two | parent: T1\n${todo('T2')}`,
  });
  await p.expect(0, 'run', '--max-iterations', '1');
  await p.expect(0, 'drop', 'T1');
  expect(await p.expect(0, 'status')).toContain('Tasks: 1 ready, 3 dropped');
  expect(await p.expect(2, 'retry', 'T1.2')).toContain('kelix retry T1`');
  await p.expect(0, 'retry', 'T1');
  expect(await p.expect(0, 'status')).toContain('Tasks: 4 ready');
});

test('with known failures, pr pushes no head with a failure that the base lacks', { tags: 'long' }, async () => {
  const report = `{ echo '<testsuite><testcase name="fine"/><testcase name="old"><failure/></testcase><testcase name="colour">'
[ $(cat colour) = green ] || echo '<failure/>'; echo '</testcase></testsuite>'; } >junit.xml; exit 1\n`;
  const { p, heads } = withRemote({
    backlog: numbered(2),
    files: { 'verify.sh': report },
    config: '[verify]\njunit = ["junit.xml"]\nknown_failures = true',
  });
  await p.expect(0, 'run', '--max-iterations', '1');
  expect(await p.expect(0, 'pr', '--dry-run')).not.toContain('Checking');
  p.commitOnRunBranch({ colour: 'red\n' });
  await p.expect(0, 'run');
  expect(await p.expect(1, 'pr')).toMatch(/\(colour\), so nothing was pushed/);
  expect(heads()).toEqual([]);
});

test("merges use the owner's attributes and drivers, so workers that add to one file are paid once", async () => {
  const p = project({
    backlog: numbered(2),
    files: {
      '.gitattributes': 'log merge=union\ncount merge=most\n',
      log: '',
      count: '0\n',
      'most.sh': 'sort -n "$@" | tail -1 >"$1.new"; mv "$1.new" "$1"\n',
    },
    agent:
      'touch "$SPY/at-$ID"; until [ -e $SPY/at-T1 -a -e $SPY/at-T2 ]; do sleep 0.05; done; echo $ID >>log; echo $N >count; claim',
  });
  p.git('config', 'merge.most.driver', 'sh most.sh %A %B');
  await p.expect(0, 'fleet', '--agents', '2');
  expect([p.calls().length, p.landed('log').split('\n').sort(), p.landed('count')]).toEqual([2, ['T1', 'T2'], '2']);
  expect(p.git('status', '--porcelain')).toBe('');
});

test('merge says that a revision is still open', async () => {
  const p = project();
  await p.expect(0, 'run');
  await p.expect(0, 'retry', 'T1', '--note', 'Shorter');
  expect(await p.expect(0, 'merge')).toContain('The revision of T1 is still open');
});

test("the owner's own commit on the run branch is what gets the blame, and is not moved onto a base that breaks it", {
  tags: 'long',
}, async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run', '--max-iterations', '1');
  p.commitOnRunBranch({ 'tests/mine.test.sh': 'test ! -e clash\n' });
  await p.expect(0, 'run');
  p.commit({ clash: 'x' });
  expect(await p.expect(1, 'merge')).toMatch(/your commit \w+ on the run branch would turn main red/);
  await p.expect(0, 'drop', 'T2');
  const before = p.git('rev-parse', p.branch());
  p.git('cherry-pick', p.git('log', '--format=%H', '--grep=^T1', p.branch()));
  expect(await p.expect(1, 'merge')).toContain('no longer fits there');
  expect(p.git('rev-parse', p.branch())).toBe(before);
});
