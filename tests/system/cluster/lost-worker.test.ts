import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { FIRST_HOLDS, natsServer, withPricedAgent } from '../../support/cluster.ts';
import { eventually, isRunning } from '../../support/project.ts';

test('the job of a killed worker goes to another, its cost is unknown, and its agent goes when it starts again', async () => {
  const server = await natsServer();
  const p = withPricedAgent(server.project({ agentConfig: 'adapter = "claude"', agent: FIRST_HOLDS }));
  const first = await server.machine();
  const run = p.start(['run']);
  await p.reached('first');
  await eventually(() => p.read(p.runFile('iter-001.log')).includes('At work.'));
  first.signal('SIGKILL');
  // From a user namespace beside the first, it could not see that one's processes.
  await server.machine({ home: first.home, isApart: false });
  expect(isRunning(p.read(`${p.spy}/pid`))).toBe(false);
  expect(await run.ended).toMatchObject({ code: 0, out: expect.stringContaining('stopped answering') });
  expect(p.landed('by')).toBe('2');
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
