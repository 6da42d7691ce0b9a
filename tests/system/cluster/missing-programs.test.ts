import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { natsServer } from '../../support/cluster.ts';
import { freePort } from '../../support/port.ts';
import { eventually, numbered } from '../../support/project.ts';

const withTool = (p) => {
  p.write(`${p.scratch}/tools/rare-tool`, '#!/bin/sh\n');
  return { env: { PATH: `${p.env.PATH}:${p.scratch}/tools` } };
};

test('a port that is taken on a worker costs no attempt', { tags: 'long' }, async () => {
  const server = await natsServer();
  const squatter = createServer().listen(await freePort());
  onTestFinished(() => void squatter.close());
  const p = server.project({
    cluster: '',
    config: `[[verify.services]]\nport = ${squatter.address().port}\ncommand = "sleep 600"\nready = "true"`,
  });
  await server.machine();
  const run = p.start(['run']);
  await eventually(() => run.seen.out.includes('is in use'));
  squatter.close();
  expect([(await run.ended).code, p.calls()]).toEqual([0, ['T1']]);
  expect(p.read(p.runFile('verify-001.log'))).toContain('[on the worker');
});

test('a worker that lacks a program tries the checks once, and they go on to one that has it', {
  tags: 'long',
}, async () => {
  const server = await natsServer();
  const busy = server.project({ agent: 'hold busy; solve' });
  const p = server.project({ cluster: '', checks: ['echo $HOME >>$SPY/tries; rare-tool'] });
  const url = await server.farUrl();
  await server.machine({ ...withTool(p), url });
  const blocking = busy.start(['run']);
  await busy.reached('busy');
  const without = await server.machine({ url });
  const run = p.start(['run']);
  await eventually(() => run.seen.out.includes('cannot run a job'));
  const deliveries = () =>
    server.use(async ({ consumers }) => (await consumers.info('KELIX_JOBS', 'machines')).delivered.consumer_seq);
  const before = await deliveries();
  await expect.poll(deliveries, { timeout: 40_000, interval: 250 }).toBeGreaterThan(before + 1);
  expect(busy.read(`${busy.spy}/tries`)).toBe(`${without.home}\n`);
  blocking.kill();
  await eventually(() => run.exitCode === 0);
});

test.each([
  ['a service', '', '[[verify.services]]\ncommand = "rare-tool && touch up && sleep 600"\nready = "test -e up"'],
  ["an agent's setup", 'agents = true', '[worktree]\nsetup = ["rare-tool"]'],
])('%s goes on to a worker that has its program', { tags: 'long' }, async (_, cluster, config) => {
  const server = await natsServer();
  const p = server.project({ cluster, config, backlog: numbered(2), agent: 'hold agent; solve' });
  const able = withTool(p);
  const first = await server.machine(able);
  const fleet = p.start(['fleet', '--agents', '2']);
  await p.reached('agent');
  await server.machine();
  first.signal('SIGTERM');
  p.release('agent');
  await eventually(() => fleet.seen.out.includes('waits a few minutes'));
  await server.machine(able);
  expect([(await fleet.ended).code, p.events('iteration_ended').length]).toEqual([0, 2]);
});

test('when the only worker with a program stays away, the night ends and blames no task', {
  tags: 'long',
}, async () => {
  const server = await natsServer();
  const p = server.project({ cluster: '', checks: ['rare-tool'], agent: 'hold agent; solve' });
  const able = await server.machine(withTool(p));
  const run = p.start(['run']);
  await p.reached('agent');
  able.signal('SIGTERM');
  await server.machine();
  p.release('agent');
  expect((await run.ended).out).toMatch(/No worker can run a job of this project:\n.*rare-tool/);
  expect([await p.statuses(), p.calls()]).toEqual([{ T1: 'ready' }, ['T1']]);
});

test('work that itself calls a missing program is refused', async () => {
  const server = await natsServer();
  const p = server.project({
    cluster: '',
    agent: 'echo rare-tool >app; solve',
    checks: ['eval "$(cat ap?)"'],
    files: { app: '' },
  });
  await server.machine();
  expect(await p.expect(1, 'run', '--max-iterations', '1')).toContain('failed with exit 127');
});
