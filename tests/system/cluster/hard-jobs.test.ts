import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { natsServer } from '../../support/cluster.ts';
import { freePort } from '../../support/port.ts';
import { eventually, numbered } from '../../support/project.ts';

test('a job that kills three workers is given up, and one that was beside it is not', async () => {
  const server = await natsServer();
  const p = server.project({
    backlog: numbered(2),
    agent: 'sleep 1; [ $ID = T2 ] || exec kill -9 $PPID; sleep 1; solve',
  });
  const fleet = p.start(['fleet', '--agents', '2']);
  for (const _ of [1, 2, 3]) await (await server.machine({ args: ['--slots', '2'] })).ended;
  await server.machine();
  const { out } = await fleet.ended;
  expect(out).toMatch(/T1 is blocked: Kelix gave up on its agent, since 3 workers/);
  expect(p.subjects(), out).toEqual(['T2: make T2']);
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

test('a worker that lacks a program tries the checks once, however long the other is busy', {
  tags: 'long',
}, async () => {
  const server = await natsServer();
  const busy = server.project({ agent: 'hold busy; solve' });
  const p = server.project({ cluster: '', checks: ['echo $HOME >>$SPY/tries; rare-tool'] });
  p.write(`${p.scratch}/tools/rare-tool`, '#!/bin/sh\n');
  await server.machine({ env: { PATH: `${p.env.PATH}:${p.scratch}/tools` } });
  busy.start(['run']);
  await busy.reached('busy');
  const without = await server.machine();
  const run = p.start(['run']);
  await eventually(() => run.seen.out.includes('cannot run a job'));
  const deliveries = () =>
    server.use(async ({ consumers }) => (await consumers.info('KELIX_JOBS', 'machines')).delivered.consumer_seq);
  const before = await deliveries();
  await expect.poll(deliveries, { timeout: 40_000, interval: 250 }).toBeGreaterThan(before + 1);
  expect(busy.read(`${busy.spy}/tries`)).toBe(`${without.home}\n`);
  busy.release('busy');
  expect((await run.ended).code).toBe(0);
});
