import { rmSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { eventually, isRunning, project, todo } from '../support/project.ts';
import { stacked } from '../support/stacked.ts';

const ONCE = '[loop]\nmax_attempts = 1';
const outcomes = (p) => p.events('iteration_ended').map(({ task, outcome }) => `${task.id} ${outcome}`);

test('candidates are checked at once on top of each other, are shown, and land in order as the checked commits', {
  tags: 'long',
}, async () => {
  const p = stacked({ held: ['T1', 'T1T2'] });
  const fleet = p.fleet();
  await eventually(
    () => p.exists(`${p.spy}/at-T1T2T3`) && p.events('queue_changed').at(-1).entries[2].stage === 'passed',
  );
  const watch = p.start(['watch']);
  expect(await p.expect(0, 'status')).toMatch(/Queue\n.*1\. T1 is being checked\n.*2\. T2 is .*\n.*3\. T3 has passed/);
  expect((await p.status()).run.queue.map(({ task }) => task)).toEqual(['T1', 'T2', 'T3']);
  await eventually(() => watch.seen.out.includes('Queue: T1 checking, T2 checking, T3 passed'));
  expect(p.subjects()).toEqual([]);
  for (const name of ['T1T2', 'T1']) p.release(name);
  expect((await fleet.ended).code).toBe(0);
  const commits = p.git('rev-list', '--reverse', `main..${p.branch()}^`).split('\n');
  expect(p.checked().slice(1, 4)).toEqual(['T1', 'T1T2', 'T1T2T3'].map((name, at) => [name, `${at}`, commits[at]]));
});

test('a red candidate costs those behind it only a new check', async () => {
  const p = stacked({
    held: ['T1', 'T1T2T3'],
    agent: '[ $ID = T1 ] && echo red >colour; solve',
    config: ONCE,
  });
  const fleet = p.fleet();
  await eventually(() => ['T1T3', 'T1T2T3'].some((name) => p.exists(`${p.spy}/at-${name}`)));
  p.release('T1');
  await fleet.ended;
  expect([outcomes(p), p.calls().length]).toEqual([['T1 refused', 'T2 done', 'T3 done'], 3]);
});

test('two that are green apart and red together never both land, and a check on top of the red one is cancelled', async () => {
  const p = stacked({
    held: ['T1', 'T1T2', 'T1T2T3'],
    check: '! { test -e out/T1 && test -e out/T2; }',
    config: ONCE,
  });
  const fleet = p.fleet();
  await p.reached('T1T2T3');
  p.release('T1T2');
  await p.reached('T1T3');
  await eventually(() => !isRunning(p.read(`${p.spy}/pid-T1T2T3`)));
  expect(outcomes(p)).toEqual([]);
  p.release('T1');
  await fleet.ended;
  expect(outcomes(p).sort()).toEqual(['T1 done', 'T2 refused', 'T3 done']);
});

test('after a kill, stacked work needs no agent, even without its worktrees', { tags: 'long' }, async () => {
  const p = stacked({ held: ['T1'] });
  const fleet = p.fleet();
  await p.reached('T1T2T3');
  fleet.kill('SIGKILL');
  await fleet.ended;
  expect(await p.expect(0, 'status')).toContain('its work on T2 needs only the gate');
  p.release('T1');
  for (const folder of globSync(`${p.stateFolder}/*/work/worker-*`, {
    onlyDirectories: true,
    expandDirectories: false,
  }))
    rmSync(folder, { recursive: true });
  await p.expect(0, 'run');
  expect([p.subjects().length, p.calls().length]).toEqual([3, 3]);
});

test('the last of the stacked subtasks finishes their parent', async () => {
  const backlog = `${todo('P')}  verify: test -e out/T1 -a -e out/T2\n- [ ] T1: one | parent: P\n- [ ] T2: two | parent: P\n`;
  const p = stacked({ tasks: 2, held: ['T1'], backlog });
  const fleet = p.fleet();
  await p.reached('T1T2');
  p.release('T1');
  await fleet.ended;
  expect([await p.statuses(), p.calls().sort()]).toEqual([{ P: 'done', T1: 'done', T2: 'done' }, ['T1', 'T2']]);
});

test.each([
  ['fails again', '[ -e out/T1 ] && [ ! -e out/T2 ] || echo "<failure/>"', /1 test of the check .* failed/],
  ['no longer runs', '[ -e out/T1 ] && [ ! -e out/T2 ] || echo "<skipped/>"', /passed on the tip did not run/],
])('a test that the one ahead brought to pass is missed if it %s', async (_, verdict, reason) => {
  const report = `<testsuite><testcase name='a'/><testcase name='b'>$(${verdict})</testcase></testsuite>`;
  const p = stacked({
    tasks: 2,
    held: ['T1'],
    check: 'sh report.sh',
    files: { 'report.sh': `mkdir -p cache; echo "${report}" >cache/junit.xml` },
    config: `junit = ["cache/junit.xml"]\nknown_failures = true\n${ONCE}`,
  });
  const fleet = p.fleet();
  await p.reached('T1T2');
  p.release('T1');
  await fleet.ended;
  expect(p.events('iteration_ended').map((event) => event.reason)).toEqual(['', expect.stringMatching(reason)]);
});

test("proof runs take free slots, and setup, services and checks get their slot's number and port", async () => {
  const together =
    'touch $SPY/in-$KELIX_SLOT; [ ! -e tests/new.test.sh ] || until [ -e $SPY/in-1 ]; do sleep 0.05; done';
  const p = project({
    checks: [`echo $(cat slot port) $KELIX_PORT >>$SPY/seen; ${together}; sh verify.sh`],
    agent: 'echo $KELIX_SLOT $KELIX_PORT >$SPY/agent; echo "test -e out/T1" >tests/new.test.sh; solve',
    config: `[verify]\nparallel = 2\n[worktree]\nsetup = ['echo $KELIX_SLOT >slot']\n[[verify.services]]
port = 7000\ncommand = 'echo $KELIX_PORT >port; sleep 600'\nready = 'test -s port'`,
  });
  await p.expect(0, 'run');
  expect(p.events('iteration_ended')[0].proof.state).toBe('proven');
  expect(new Set(p.read(`${p.spy}/seen`).trim().split('\n'))).toEqual(new Set(['0 7000 7000', '1 7001 7001']));
  expect(p.read(`${p.spy}/agent`)).toBe('2 7002\n');
});

test('services whose ports would meet are refused, and one with a fixed port is warned of', async () => {
  const service = (port) => `[[verify.services]]\nport = ${port}\ncommand = 'sleep 600'\nready = 'true'\n`;
  const withPorts = (second) =>
    project({ backlog: '', config: `[verify]\nparallel = 3\n${service(7000)}${service(second)}` });
  expect(await withPorts(7002).expect(2, 'run')).toContain('port 7000 needs all up to 7002');
  expect((await withPorts(7003).kelix('run')).out).toContain('does not name $KELIX_PORT');
});

test.each([
  ['$KELIX_SLOT', 1, 0, /pass side by side.*parallel = 3 would help/],
  ['', 2, 1, /cannot run side by side: the check .* failed/],
])('doctor tries checks side by side that lock "x%s"', async (suffix, parallel, code, said) => {
  const p = project({
    checks: [`mkdir $SPY/x${suffix} && sleep 1 && rmdir $SPY/x${suffix}`],
    config: `[verify]\nparallel = ${parallel}`,
    files: { '.kelix/fleet.toml': [1, 2, 3].map((n) => `[[agents]]\nid = "a${n}"\n`).join('') },
  });
  expect(await p.expect(code, 'doctor')).toMatch(said);
});

test('a rejection does not outlast the work below it that the reviewer saw', async () => {
  const review = 'touch $SPY/review-$ID; until [ -e $SPY/review-T2 ]; do sleep 0.05; done; [ -e out/T1 ] && v=reject';
  const p = stacked({
    tasks: 2,
    agent: `if [ $KELIX_PURPOSE = review ]; then ${review}; echo VERDICT: \${v:-approve}; else solve; fi`,
    config: `${ONCE}\n[review]\nenabled = true`,
  });
  await p.fleet().ended;
  expect(outcomes(p)).toEqual(['T1 refused', 'T2 done']);
});
