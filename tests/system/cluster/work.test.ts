import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { filesOfNights, natsServer, withPricedAgent } from '../../support/cluster.ts';
import { eventually, isRunning, numbered } from '../../support/project.ts';

test('with no worker a run says so and waits; then agents and checks run there, and all is cleared away', async () => {
  const server = await natsServer();
  const p = server.project({
    agent: 'echo "at work in $HOME, with $OWN and $THEIRS"; hold agent; git describe --tags >tag; solve',
    checks: ['echo checked in $HOME; sh verify.sh; test -e .env'],
    config: '[worktree]\ncopy = [".env"]',
    cluster: 'agents = true\ncopy = true',
    env: { OWN: "the coordinator's" },
  });
  p.git('tag', '-am', 'one', 'v1');
  p.write('.env', 'A=1\n');
  const run = p.start(['run']);
  await eventually(() => run.seen.out.includes('No worker is connected'));
  expect(await p.expect(0, 'status')).toContain(`kelix worker --cluster ${server.url}`);
  const machine = await server.machine({ env: { THEIRS: "the worker's" } });
  expect((await p.kelix('doctor')).out).toContain(`${server.url} has 1 worker`);
  const watch = p.start(['watch']);
  await eventually(() => watch.seen.out.includes(`at work in ${machine.home}, with  and the worker's`));
  p.release('agent');
  expect(await run.ended).toMatchObject({ code: 0, out: expect.stringMatching(/On the worker .*No sandbox/) });
  expect([p.landed('out/T1'), p.landed('tag')]).toEqual(['T1', expect.stringMatching(/^v1/)]);
  expect(p.read(p.runFile('verify-001.log'))).toContain(`checked in ${machine.home}`);
  expect(await p.expect(0, 'log', 'T1')).toContain('iter-001.log');
  expect(await server.streams()).toEqual({ KELIX_JOBS: 0 });
  await eventually(
    () => filesOfNights(machine).length + globSync('**/.env', { cwd: machine.home, dot: true }).length === 0,
  );
});

test('costs come back for the budget, and a stop ends an agent on another machine', { tags: 'long' }, async () => {
  const server = await natsServer();
  const p = withPricedAgent(
    server.project({
      agentConfig: 'adapter = "claude"',
      backlog: numbered(2),
      agent: 'solve; [ $N = 1 ] || { echo $$ >$SPY/pid; hold second; }',
    }),
  );
  await server.machine();
  expect(await p.expect(0, 'run', '--max-cost', '0.5')).toMatch(/budget of \$0.50 is spent.*Cost \$0.50/s);
  const run = p.start(['run']);
  await p.reached('second');
  await p.expect(0, 'stop', '--now');
  await run.ended;
  expect([isRunning(p.read(`${p.spy}/pid`)), p.attempts().length]).toEqual([false, 1]);
});

test('a plain stop ends a run that waits for a worker', async () => {
  const p = (await natsServer()).project();
  const run = p.start(['run']);
  await eventually(() => run.seen.out.includes('No worker'));
  await p.expect(0, 'stop');
  expect((await run.ended).out).toContain('killed');
});

test('a repository of 100 MB travels once, also over two nights', { tags: 'long' }, async () => {
  const server = await natsServer();
  const p = server.project({ backlog: numbered(2), checks: ['test $(wc -c <large) = 104857600'] });
  fs.writeFileSync(`${p.root}/large`, randomBytes(100 * 2 ** 20));
  p.git('-c', 'core.compression=0', 'add', 'large');
  p.commit();
  await server.machine();
  await p.expect(0, 'run', '--max-iterations', '1');
  p.commit({ more: '' });
  await p.expect(0, 'run');
  const sent = await server.bytesReceived();
  expect([p.calls().length, Math.round(sent / 2 ** 20 / 10)]).toEqual([2, 10]);
});

test('priming, review and distilling run there too, for a folder of a shallow clone', { tags: 'long' }, async () => {
  const server = await natsServer();
  const p = server.project({
    config: '[agent]\nprime = true\n[review]\nenabled = true\n[memory]\ndistill_skills = true',
    checks: ['test -e here'],
    agent: 'echo $KELIX_PURPOSE; if [ $KELIX_PURPOSE = iteration ]; then solve; else echo "VERDICT: approve"; fi',
  });
  p.commit({ 'app/here': '', 'app/.kelix/kelix.toml': p.toml, 'app/.kelix/backlog.md': numbered(1) });
  p.write('.git/shallow', `${p.git('rev-parse', 'HEAD')}\n`);
  await server.machine();
  expect(await p.expect(0, 'run', '--path', 'app')).not.toContain('cannot run');
  const said = globSync('app/.kelix/runs/**/*.log', { cwd: p.root }).flatMap(
    (log) => /OUTPUT ===\n(\w+)/.exec(p.read(log))?.[1] ?? [],
  );
  expect([p.landed('app/out/T1'), said.sort()]).toEqual(['T1', ['distil', 'iteration', 'prime', 'review']]);
});

test("the morning's checks run on the cluster too", { tags: 'long' }, async () => {
  const server = await natsServer();
  const p = server.project({ backlog: numbered(2), checks: ['echo $HOME >>$SPY/homes; sh verify.sh'], cluster: '' });
  const machine = await server.machine();
  await p.expect(0, 'run');
  p.write(`${p.spy}/homes`, '');
  await p.expect(0, 'drop', 'T1');
  expect(new Set(p.read(`${p.spy}/homes`).trim().split('\n'))).toEqual(new Set([machine.home]));
});
