import fs from 'node:fs';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { natsServer } from '../../support/cluster.ts';
import { eventually, numbered } from '../../support/project.ts';

test('two projects share a worker; without agents = true only checks go there, and copies stay', {
  tags: 'long',
}, async () => {
  const server = await natsServer();
  const projects = ['one', 'two'].map((name) =>
    server.project({
      cluster: '',
      config: '[worktree]\ncopy = [".env"]',
      files: { name, '.env': 'A=1' },
      agent: `echo $HOME >home; [ $N = 1 ] && echo red >colour || echo green >colour; solve`,
      checks: [`grep ${name} name && test ! -e .env && sh verify.sh`],
    }),
  );
  await server.machine({ args: ['--slots', '2'] });
  for (const out of await Promise.all(projects.map((p) => p.expect(0, 'run'))))
    expect(out).toMatch(/workers do not get .env.*the colour is red/s);
  expect(projects.map((p) => [p.landed('home'), p.calls().length])).toEqual(projects.map((p) => [p.home, 2]));
  expect(await server.streams()).toEqual({ KELIX_JOBS: 0 });
});

test("one project's night leaves the waiting jobs of another alone", async () => {
  const server = await natsServer();
  const [first, second] = [server.project(), server.project()];
  const waiting = first.start(['run']);
  await eventually(() => waiting.seen.out.includes('No worker'));
  const passing = second.start(['run']);
  await eventually(() => passing.seen.out.includes('No worker'));
  passing.kill();
  await passing.ended;
  expect(await server.streams()).toMatchObject({ KELIX_JOBS: 1 });
  await server.machine();
  await eventually(() => waiting.exitCode === 0);
});

test('a worker deletes the history of a project that it has not worked for in 14 days', { tags: 'long' }, async () => {
  const server = await natsServer();
  const projects = [server.project(), server.project()];
  const machine = await server.machine();
  for (const p of projects) await p.expect(0, 'run');
  const kept = () => globSync('**/kelix-head', { cwd: machine.home, dot: true, absolute: true }).sort();
  const [old, recent] = kept();
  for (const [file, days] of [
    [old, 15],
    [recent, 13],
  ])
    fs.utimesSync(file, 0, Date.now() / 1000 - days * 86_400);
  machine.signal('SIGTERM');
  await machine.ended;
  expect(kept()).toEqual([recent]);
});

test('a busy fleet makes way for a project with another network', { tags: 'long' }, async () => {
  const server = await natsServer();
  // Each agent ends only once the next has begun, or after a while, so the worker is never idle by chance.
  const agent = 'touch $SPY/at-$N; for _ in $(seq 60); do [ -e $SPY/at-$((N + 1)) ] && break; sleep 0.1; done; solve';
  const busy = server.project({ backlog: numbered(60), agent });
  const p = server.project({ config: '[security]\nnetwork = "none"' });
  await server.machine({ args: ['--slots', '4'] });
  busy.start(['fleet', '--agents', '2']);
  await busy.reached('2');
  const run = p.start(['run']);
  await eventually(() => run.seen.out.includes('green on a clean checkout'));
  expect([run.seen.out.includes('take turns'), busy.calls().length < 15]).toEqual([true, true]);
});

test('a worker that cannot open its sandbox keeps no copied file', async () => {
  const server = await natsServer();
  const p = server.project({ cluster: 'copy = true', config: '[worktree]\ncopy = [".env"]', files: { '.env': 'A=1' } });
  const { home } = await server.machine({ env: { KELIX_SANDBOX: 'mistyped' } });
  expect(await p.expect(1, 'run')).toContain('KELIX_SANDBOX');
  expect(globSync('**/.env', { cwd: home, dot: true })).toEqual([]);
});
