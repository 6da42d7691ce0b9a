import { execSync } from 'node:child_process';
import fs from 'node:fs';
import { connect } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { eventually, isRunning, project, todo } from '../support/project.ts';
import { colourServer } from '../support/server.ts';

const BREAK = 'echo red >colour; hold agent; solve';

/** A copy of the project that is no checkout of it. */
function elsewhere(p) {
  fs.cpSync(p.root, `${p.scratch}/elsewhere`, { recursive: true });
  return `${p.scratch}/elsewhere`;
}

describe("a service's port", { tags: 'long' }, () => {
  test.each([
    ['port', (port) => `port = ${port}`],
    ['ready', () => ''],
  ])('that is taken gives no verdict, and costs no attempt and no call, if `%s` names it', async (_, key) => {
    const { port, get, files, start } = await colourServer();
    const service = `[[verify.services]]\ncommand = "sleep 1; node server.cjs"\nready = "${get}"\n${key(port)}`;
    const checks = [`touch $SPY/checked; ${get} | grep -qx green`];
    const p = project({ files, checks, config: service, agent: 'rm $SPY/checked; hold agent; solve' });
    const run = p.start(['run']);
    await p.reached('agent');
    const other = await start(elsewhere(p));
    p.release('agent');
    expect(await run.ended).toMatchObject({ code: 1, out: expect.stringContaining(`${port}, which a service needs`) });
    expect([await p.statuses(), p.subjects(), p.exists(`${p.spy}/checked`)]).toEqual([{ T1: 'ready' }, [], false]);
    await other.stop();
    await p.expect(0, 'run');
    expect([p.calls(), p.subjects()]).toEqual([['T1'], ['T1: make T1']]);
  });

  test('that is taken while the service starts gives no verdict either', async () => {
    const { port, get, files, start } = await colourServer();
    const command = 'touch $SPY/at-service; sleep 600';
    const p = project({
      files,
      config: `[[verify.services]]\ncommand = "${command}"\nready = "${get}"\nport = ${port}`,
    });
    const run = p.start(['run']);
    await p.reached('service');
    await start(elsewhere(p));
    expect([(await run.ended).code, p.events('baseline')]).toEqual([1, []]);
  });

  test('is freed of what a killed Kelix of any project has left, also in the middle of a night', async () => {
    const { port, get, files } = await colourServer();
    const config = `[[verify.services]]\ncommand = "node server.cjs"\nready = "${get}"\nport = ${port}`;
    const p = project({ files, config, checks: [`${get} | grep -qx green`], agent: 'hold agent; solve' });
    const other = project({ files, config, checks: ['echo $$ >$SPY/pid; touch $SPY/at-check; sleep 600'] });
    other.env.HOME = p.home;
    const run = p.start(['run']);
    await p.reached('agent');
    const killed = other.start(['doctor']);
    await other.reached('check');
    killed.kill('SIGKILL');
    await killed.ended;
    p.release('agent');
    expect([(await run.ended).code, isRunning(other.read(`${other.spy}/pid`))]).toEqual([0, false]);
  });
});

test('a command that checks nothing ends what a killed one has left too', { tags: 'long' }, async () => {
  const p = project({ checks: ['echo $$ >$SPY/pid; touch $SPY/at-check; sleep 600'] });
  const killed = p.start(['doctor']);
  await p.reached('check');
  killed.kill('SIGKILL');
  await killed.ended;
  await p.expect(0, 'clean');
  expect(isRunning(p.read(`${p.spy}/pid`))).toBe(false);
});

describe.runIf(process.platform === 'linux')('without a sandbox, a server of the checkout', () => {
  test('that the checks use gives no verdict, also if it is started during the night', async () => {
    const { port, check, files, start } = await colourServer();
    const p = project({ files, checks: [check], agent: BREAK });
    const run = p.start(['run']);
    await p.reached('agent');
    await start(p.root);
    p.release('agent');
    expect(await run.ended).toMatchObject({ code: 1, out: expect.stringContaining(`port ${port} during the checks`) });
    expect([await p.statuses(), p.subjects()]).toEqual([{ T1: 'ready' }, []]);
  });

  test('that keeps the checks from their port is named, and no agent is called', async () => {
    const { files, start } = await colourServer();
    const p = project({ files, checks: ['timeout 1 node server.cjs; [ $? = 124 ]'] });
    await start(p.root);
    expect([await p.expect(1, 'run'), p.calls()]).toEqual([expect.stringContaining('server of your checkout'), []]);
  });

  test('that they do not use stops nothing, although a browser connects to it meanwhile', async () => {
    const { port, get, files, start } = await colourServer();
    const p = project({ files, checks: ['touch $SPY/at-check; until [ -e $SPY/go-check ]; do sleep 0.05; done'] });
    await start(p.root);
    execSync(get);
    const run = p.start(['run']);
    await p.reached('check');
    const browser = connect(port, '127.0.0.1', () => p.release('check')).on('error', () => {});
    onTestFinished(() => void browser.destroy());
    expect((await run.ended).code).toBe(0);
  });

  test("on a random port that the project does not name is an editor's", { tags: 'long' }, async () => {
    const { get, files, start } = await colourServer();
    const p = project({ checks: ['sh $SPY/get.sh'] });
    p.write(`${p.spy}/get.sh`, get);
    p.write('cache/server.cjs', files['server.cjs']);
    p.write('cache/colour', '');
    await start(`${p.root}/cache`);
    await p.expect(0, 'run');
  });

  test('may be used if it is a database', { tags: 'long' }, async () => {
    const { get, files, start } = await colourServer();
    const p = project({ files, checks: [get] });
    fs.symlinkSync(process.execPath, `${p.scratch}/postgres`);
    await start(p.root, `${p.scratch}/postgres`);
    await p.expect(0, 'run');
  });
});

test.runIf(process.platform === 'linux')(
  "another agent's server does not answer for a candidate",
  { tags: 'long' },
  async () => {
    const { check, files } = await colourServer();
    const agent = `case $ID in
T1) until [ -e $SPY/at-serving ]; do sleep 0.05; done; echo red >colour;;
T2) node server.cjs >up & until [ -s up ]; do sleep 0.05; done; rm up; hold serving;;
esac; solve`;
    const p = project({ files, checks: [check], agent, backlog: todo('T1', 'T2'), config: '[loop]\nmax_attempts = 1' });
    const fleet = p.start(['fleet', '--agents', '2']);
    await p.reached('serving');
    const logs = () => ['001', '002'].map((n) => p.runFile(`verify-${n}.log`)).filter(p.exists);
    await eventually(() => logs().some((log) => p.read(log).includes('[exit 0]')));
    p.release('serving');
    await fleet.ended;
    expect(await p.statuses()).toEqual({ T1: 'blocked', T2: 'done' });
  },
);
