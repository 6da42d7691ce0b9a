import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { globSync } from 'tinyglobby';
import { expect, onTestFinished, test } from 'vitest';
import { filesOfNights, natsServer, withPricedAgent } from '../../support/cluster.ts';
import { freePort } from '../../support/port.ts';
import { eventually, isRunning, numbered } from '../../support/project.ts';

const FIRST_HOLDS = 'echo $N >by; [ $N != 1 ] || { echo $$ >$SPY/pid; hold first; }; solve';

test('the job of a killed worker goes to another, its cost is unknown, and its agent goes when it starts again', async () => {
  const server = await natsServer();
  const p = withPricedAgent(server.project({ agentConfig: 'adapter = "claude"', agent: FIRST_HOLDS }));
  const first = await server.machine();
  const run = p.start(['run']);
  await p.reached('first');
  await eventually(() => p.read(p.runFile('iter-001.log')).includes('At work.'));
  first.signal('SIGKILL');
  await server.machine({ home: first.home });
  expect(await run.ended).toMatchObject({ code: 0, out: expect.stringContaining('stopped answering') });
  expect([p.landed('by'), isRunning(p.read(`${p.spy}/pid`))]).toEqual(['2', false]);
  expect(await p.expect(0, 'status')).toContain('Cost at least $0.50');
});

test('a frozen worker that answers late neither counts nor takes the job from its new holder', async () => {
  const server = await natsServer();
  const p = server.project({ agent: 'echo $N >by; [ $N = 3 ] || hold $N; solve' });
  const first = await server.machine();
  const run = p.start(['run']);
  await p.reached('1');
  first.signal('SIGSTOP');
  p.release('1');
  const second = await server.machine();
  await p.reached('2');
  first.signal('SIGCONT');
  await eventually(() => first.out.includes('no longer wanted'));
  expect([p.events('submitted'), (await server.streams()).KELIX_JOBS]).toEqual([[], 1]);
  second.signal('SIGTERM');
  expect((await run.ended).code).toBe(0);
  expect([p.landed('by'), p.events('iteration_ended').length]).toEqual(['3', 1]);
});

test.each(['with', 'without'])('a server that is restarted %s its files costs no agent call', async (files) => {
  const server = await natsServer();
  const p = server.project({ agent: FIRST_HOLDS });
  await server.machine({ args: ['--slots', '2'] });
  const run = p.start(['run']);
  await p.reached('first');
  await server.kill();
  if (files === 'without') rmSync(`${server.folder}/data`, { recursive: true });
  p.release('first');
  await eventually(() => run.seen.out.includes('does not answer'));
  await server.start();
  expect([(await run.ended).code, p.calls()]).toEqual([0, ['T1']]);
  expect(await server.streams()).toEqual({ KELIX_JOBS: 0 });
});

test('a download is begun again if the server has lost it', async () => {
  const server = await natsServer();
  const p = server.project();
  writeFileSync(`${p.root}/large`, randomBytes(30 * 2 ** 20));
  p.git('-c', 'core.compression=0', 'add', 'large');
  p.commit();
  const { home } = await server.machine();
  const run = p.start(['run']);
  await eventually(() => globSync('**/in.pack', { cwd: home, dot: true }).length + p.calls().length);
  await server.kill();
  rmSync(`${server.folder}/data`, { recursive: true });
  await server.start();
  expect((await run.ended).code).toBe(0);
});

test('a plain stop waits for an agent whose worker pauses', async () => {
  const server = await natsServer('--name', 'with-the-usual-patience');
  const p = server.project({ agent: FIRST_HOLDS });
  const machine = await server.machine();
  const run = p.start(['run']);
  await p.reached('first');
  await p.expect(0, 'stop');
  machine.signal('SIGSTOP');
  p.release('first');
  await setTimeout(3500);
  machine.signal('SIGCONT');
  await run.ended;
  expect(p.landed('out/T1')).toBe('T1');
});

test('when the coordinator is killed its agents end, and the next night keeps what was in the queue', async () => {
  const server = await natsServer();
  const p = server.project({
    backlog: numbered(2),
    agent: 'solve; [ $ID = T1 ] || [ -e $SPY/go-check ] || { echo $$ >$SPY/pid; hold agent; }',
    checks: ['[ ! -e out/T1 ] || { touch $SPY/at-check; until [ -e $SPY/go-check ]; do sleep 0.05; done; }'],
  });
  const machine = await server.machine({ args: ['--slots', '2'] });
  const fleet = p.start(['fleet', '--agents', '2']);
  await Promise.all(['check', 'agent'].map(p.reached));
  fleet.kill('SIGKILL');
  await eventually(() => !isRunning(p.read(`${p.spy}/pid`)));
  await eventually(() => filesOfNights(machine).length === 0);
  p.release('check');
  await p.expect(0, 'run');
  expect([p.calls().sort(), await server.streams()]).toEqual([['T1', 'T2', 'T2'], { KELIX_JOBS: 0 }]);
});

test('a job that kills three workers is given up, and one that was beside it is not', async () => {
  const server = await natsServer();
  const p = server.project({
    backlog: numbered(2),
    agent: 'sleep 1; [ $ID = T2 ] || exec kill -9 $PPID; sleep 1; solve',
  });
  const fleet = p.start(['fleet', '--agents', '2']);
  for (const _ of [1, 2, 3]) await (await server.machine({ args: ['--slots', '2'] })).ended;
  await server.machine();
  expect((await fleet.ended).out).toMatch(/T1 is blocked: Kelix gave up on its agent, since 3 workers/);
  expect(p.subjects()).toEqual(['T2: make T2']);
});

test('checks that kill both workers are given up, with the reason', async () => {
  const server = await natsServer();
  const p = server.project({ checks: ['kill -9 $PPID'] });
  await Promise.all([1, 2].map(() => server.machine()));
  expect(await p.expect(1, 'run')).toContain('Kelix gave up on the checks, since 2 workers');
});

test('checks go on to a worker that has their program, and a port that is taken costs no attempt', async () => {
  const server = await natsServer();
  const squatter = createServer().listen(await freePort());
  onTestFinished(() => void squatter.close());
  const p = server.project({
    cluster: '',
    checks: ['rare-tool'],
    config: `[[verify.services]]\nport = ${squatter.address().port}\ncommand = "sleep 600"\nready = "true"`,
  });
  p.write(`${p.scratch}/tools/rare-tool`, '#!/bin/sh\n');
  const without = await server.machine();
  const run = p.start(['run']);
  await eventually(() => run.seen.out.includes('is in use there'));
  await server.machine({ env: { PATH: `${p.env.PATH}:${p.scratch}/tools` } });
  await eventually(() => run.seen.out.includes('2 workers on the cluster'));
  squatter.close();
  expect([(await run.ended).code, p.calls()]).toEqual([0, ['T1']]);
  expect([without.out.includes('handed in'), run.seen.out.includes('cannot run a job')]).toEqual([true, true]);
  expect(p.read(p.runFile('verify-001.log'))).toContain('[on the worker');
});
