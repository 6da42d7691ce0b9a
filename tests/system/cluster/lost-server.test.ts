import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { FIRST_HOLDS, filesOfNights, natsServer } from '../../support/cluster.ts';
import { eventually, isRunning, numbered } from '../../support/project.ts';

test.each(['with', 'without'])(
  'a server that is restarted %s its files costs no agent call',
  { tags: 'long' },
  async (files) => {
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
  },
);

test('a download is begun again if the server has lost it', { tags: 'long' }, async () => {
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
