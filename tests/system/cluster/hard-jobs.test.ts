import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { natsServer } from '../../support/cluster.ts';
import { eventually, numbered, scratchFolder } from '../../support/project.ts';

test('a job that kills three workers is given up, and one that was beside it is not', { tags: 'long' }, async () => {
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

test('checks that kill both workers are given up, with the reason', { tags: 'long' }, async () => {
  const server = await natsServer();
  const p = server.project({ checks: ['kill -9 $PPID'] });
  await Promise.all([1, 2].map(() => server.machine()));
  expect(await p.expect(1, 'run')).toContain('Kelix gave up on the checks, since 2 workers');
});

test('a third try that still waits for its turn is not blamed when the worker dies', { tags: 'long' }, async () => {
  const server = await natsServer();
  const p = server.project({ agent: '[ $N -gt 2 ] || hold $N; solve' });
  const other = server.project({ agent: 'hold other' });
  const first = await server.machine();
  const run = p.start(['run']);
  await p.reached('1');
  const second = await server.machine();
  first.signal('SIGKILL');
  await p.reached('2');
  const third = await server.machine({ args: ['--slots', '2'] });
  const beside = other.start(['run']);
  await p.reached('other');
  second.signal('SIGKILL');
  await eventually(() => third.out.includes('waits until'));
  third.signal('SIGKILL');
  beside.kill();
  for (const name of ['1', '2', 'other']) p.release(name);
  await server.machine();
  expect([(await run.ended).code, p.landed('out/T1')]).toEqual([0, 'T1']);
});

function serverWithPayload(bytes) {
  const config = `${scratchFolder()}/server.conf`;
  writeFileSync(config, `max_payload: ${bytes}\n`);
  return natsServer('-c', config);
}

test('long logs and large files get through a server with a low max_payload', { tags: 'long' }, async () => {
  const server = await serverWithPayload(4096);
  const p = server.project({ agent: 'seq 60000; seq 60000 >large; solve', checks: ['seq 60000'] });
  await server.machine();
  expect(await p.expect(0, 'run', '--max-time', '40')).not.toContain('stopped answering');
  const lines = Array.from({ length: 60_000 }, (_, i) => i + 1).join('\n');
  expect([p.landed('large') === lines, p.read(p.runFile('iter-001.log')).includes(lines)]).toEqual([true, true]);
});

test("a worker's long reason for refusing a job gets through a low max_payload", { tags: 'long' }, async () => {
  const server = await serverWithPayload(4096);
  const name = 'agent'.repeat(1000);
  const p = server.project({ agentConfig: `adapter = "cmd"\ncommand = "${name}"` });
  await server.machine();
  expect(await p.expect(1, 'run', '--max-time', '20')).toContain('No worker can run');
});

test('a server whose max_payload no request fits into is refused', async () => {
  const p = (await serverWithPayload(1024)).project();
  expect(await p.expect(2, 'run', '--max-time', '5')).toContain('Set its max_payload to 4096');
});
