import { expect, test } from 'vitest';
import { eventfulNight } from '../support/eventful.ts';
import { eventually, project } from '../support/project.ts';

test('the Markdown report leads with what needs the owner, and the log tells each attempt', {
  tags: 'long',
}, async () => {
  const p = await eventfulNight();
  const body = await p.expect(0, 'report', '--markdown');
  expect(body).toMatch(
    /^# Kelix: 0 clear, 1 to read \(1 task done, 1 blocked\)[\s\S]*To read\n\n.*\n.*colour.test.sh.*\n {4}```\n.*\n {4}```\n[\s\S]*Needs you\n\n.*Which one\?.*\n.*No sandbox[\s\S]*\| done, to read \| unproven \| \w{7} \| sh verify.sh \| 2 \| unknown[\s\S]*Not started: T3/,
  );
  expect(body.replace(/```[^`]*```|`[^`\n]*`/g, '')).not.toMatch(/<img|<script|[^\\]\]\(|@someone/);
  expect(await p.expect(0, 'log', 'T1')).toMatch(
    /#1 T1 refused[\s\S]*the colour is[\s\S]*git show refs\/kelix\/attempts[\s\S]*iter-001.log[\s\S]*#2 T1 done/,
  );
  expect(JSON.parse(await p.expect(0, 'log', '--json')).iterations.map(({ outcome }) => outcome)).toEqual([
    'refused',
    'done',
    'blocked',
  ]);
  await p.expect(0, 'log', 'T3');
  await p.expect(2, 'log', 'T9');
});

test('--open starts the browser, and a report outlives its branch', async () => {
  const p = project();
  expect(await p.expect(1, 'report')).toContain('no run yet');
  await p.expect(0, 'run');
  p.git('branch', '-D', p.branch());
  p.git('gc', '-q', '--prune=now');
  p.install('browser', 'cp "$1" $SPY/page.tmp; mv $SPY/page.tmp $SPY/page');
  p.env.BROWSER = 'browser';
  await p.expect(0, 'report', '--open');
  await eventually(() => p.exists(`${p.spy}/page`));
  expect(p.read(`${p.spy}/page`)).toContain('this work is discarded');
});

test('work that the owner has taken off the branch is not reported as done', async () => {
  const p = project({ backlog: '- [ ] T1: a\n- [ ] T2: b\n' });
  await p.expect(0, 'run');
  p.git('branch', '-f', p.branch(), `${p.branch()}~2`);
  expect(await p.expect(0, 'report', '--markdown')).toContain('1 task done, 1 dropped');
});

test("a diagnosis quotes the failure, not the test runner's counters, and the log names no removed attempt", async () => {
  const check =
    'test ! -e out || { printf "not ok 1 - adds\\n# tests 1\\n# fail 1\\n# todo 0\\n# duration_ms 3\\n"; exit 1; }';
  const p = project({ files: { 'check.sh': check }, checks: ['sh check.sh'] });
  await p.expect(1, 'run');
  expect((await p.status()).tasks[0].diagnosis).toContain('(FAILED adds)');
  await p.expect(0, 'clean', '--force');
  expect(await p.expect(0, 'log', 'T1')).not.toContain('git show');
});
