import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createLineBuffer } from '../../src/process/lines.ts';
import { eventually, isRunning, numbered, project } from '../support/project.ts';

const ESCAPE =
  'perl -e \'use POSIX; fork and exit; setsid; $SIG{TERM} = "IGNORE" if $ARGV[0]; open F, ">>$ENV{SPY}/pids"; print F "$$\\n"; close F; sleep 600\'';

test('children that leave the process group end with the agent, the check or the setup', { tags: 'long' }, async () => {
  const p = project({
    agent: `${ESCAPE} stubborn; sleep 0.3; solve`,
    checks: [`${ESCAPE}; sleep 0.3`],
    config: `[worktree]\nsetup = [${JSON.stringify(`${ESCAPE}; sleep 0.3`)}]`,
  });
  await p.expect(0, 'run');
  const pids = p.read(`${p.spy}/pids`).trim().split('\n');
  expect([pids.length, pids.filter(isRunning)]).toEqual([8, []]);
});

test('changing files is activity; silence is not, and the work is still judged', { tags: 'long' }, async () => {
  const p = project({
    agent: 'for i in $(seq 20); do echo $i >n; sleep 0.2; done; solve; sleep 600',
    config: '[agent]\ninactivity_timeout_seconds = 2',
  });
  expect(await p.expect(0, 'run')).toContain('inactive');
  expect(p.landed('n')).toBe('20');
});

test('a check that hangs is red, and one that needs a retry is flaky', { tags: 'long' }, async () => {
  const hangs = project({
    checks: ['test ! -e out || sleep 600'],
    config: '[verify]\ntimeout_seconds = 2\n[loop]\nmax_attempts = 1',
  });
  expect(await hangs.expect(1, 'run')).toContain('timed out');
  const flaky = project({ checks: ['test ! -e out || ! mkdir "$SPY/once"'], config: '[verify]\nretries = 1' });
  expect(await flaky.expect(0, 'run')).toContain('is flaky');
});

test('the first SIGINT finishes the iteration', async () => {
  const p = project({ backlog: numbered(2), agent: 'hold one; solve' });
  const run = p.start(['run']);
  await p.reached('one');
  run.kill('SIGINT');
  await eventually(() => run.seen.out.includes('Ctrl-C again'));
  p.release('one');
  expect([(await run.ended).code, await p.statuses()]).toEqual([1, { T1: 'done', T2: 'ready' }]);
});

test.each([
  ['a second SIGINT', 'interrupted'],
  ['SIGTERM', 'interrupted'],
  ['SIGHUP', 'interrupted'],
  ['stop --now', 'killed'],
])('%s ends the agent and keeps its files', async (how, status) => {
  const p = project({ agent: 'touch half; echo $$ >"$SPY/pid"; hold never' });
  const run = p.start(['run']);
  await p.reached('never');
  if (how === 'stop --now') await p.expect(0, 'stop', '--now');
  else if (how.startsWith('SIG')) run.kill(how);
  else {
    run.kill('SIGINT');
    await eventually(() => run.seen.out.includes('Ctrl-C again'));
    run.kill('SIGINT');
  }
  expect([(await run.ended).code, (await p.status()).run.status, isRunning(p.read(`${p.spy}/pid`))]).toEqual([
    1,
    status,
    false,
  ]);
  expect(p.git('ls-tree', '--name-only', p.attempts()[0])).toContain('half');
});

test('a closed stdout does not end a run, and a huge log keeps its start and end', async () => {
  const p = project({ agent: 'echo first; yes chatter | head -c 20000000; echo; echo last; solve' });
  const run = p.start(['run']);
  run.stdout.destroy();
  expect((await run.ended).code).toBe(0);
  expect(fs.statSync(p.runFile('iter-001.log')).size).toBeLessThan(6_000_000);
  expect(p.read(p.runFile('iter-001.log'))).toMatch(/\nfirst\n[\s\S]*left out[\s\S]*\nlast\n$/);
});

test('lines come out whole wherever the chunks are cut', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom('a', 'é', '😀', '\n')), fc.integer({ min: 1, max: 7 }), (parts, size) => {
      const bytes = Buffer.from(`${parts.join('')}\n`);
      const blocks = [];
      const lines = createLineBuffer((text) => blocks.push(text));
      for (let at = 0; at < bytes.length; at += size) lines.push(bytes.subarray(at, at + size));
      return blocks.join('') === bytes.toString() && blocks.every((block) => block.endsWith('\n'));
    }),
    { seed: 2 },
  );
});
