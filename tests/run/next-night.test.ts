import fs from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, numbered, project, todo } from '../support/project.ts';

test("the next night takes in the owner's commits and files, and a reused id is a new task", {
  tags: 'long',
}, async () => {
  const p = project({
    backlog: numbered(2),
    agent:
      'cat .kelix/memory/project.md >"$SPY/memory"; echo "- from $N" >>.kelix/memory/project.md; echo $N >>log; solve',
    files: { '.kelix/memory/project.md': '# Memory\n' },
  });
  await p.expect(0, 'run', '--max-iterations', '1');
  p.commit({ mine: 'new\n' });
  p.write('.kelix/memory/project.md', '# Memory\n- from the owner\n');
  p.write('.kelix/backlog.md', `- [ ] T1: something else\n${todo('T2')}`);
  expect(await p.expect(0, 'run')).toContain('Continuing');
  expect([p.calls(), p.branches().length, p.landed('mine')]).toEqual([['T1', 'T1', 'T2'], 1, 'new']);
  expect(p.read(`${p.spy}/memory`)).toMatch(/from the owner\n- from 1/);
  p.write('.kelix/backlog.md', `${todo('T3', 'T2')}`);
  await p.expect(0, 'merge');
  expect([p.read('.kelix/backlog.md'), p.git('status', '--porcelain')]).toEqual([
    '- [ ] T3: make T3\n- [x] T2: make T2\n',
    '',
  ]);
});

test("a conflict between the owner's own commits stops the run, and its advice works", { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run', '--max-iterations', '1');
  p.commitOnRunBranch({ 'out/T1': 'amended\n' });
  p.commit({ 'out/T1': 'mine\n' });
  expect(await p.expect(1, 'run')).toMatch(/conflict[\s\S]*out\/T1[\s\S]*git merge main/);
  p.git('switch', '-q', p.branch());
  p.git('merge', '-X', 'theirs', 'main');
  p.git('switch', '-q', 'main');
  await p.expect(0, 'run');
  expect([p.calls(), p.landed('out/T1')]).toEqual([['T1', 'T2'], 'mine']);
});

test.each([
  ['git merge', 'T2', (p) => p.git('merge', p.branch())],
  [
    'git merge --squash and a later edit',
    'T2',
    (p) => [p.git('merge', '--squash', p.branch()), p.commit(), p.commit({ 'out/T1': 'edited' })],
  ],
  ['deleting the branch', 'T1', (p) => p.git('branch', '-D', p.branch())],
  ['switching branches', 'T1', (p) => p.git('switch', '-qc', 'other')],
  ['--fresh', 'T1', () => {}],
])('after %s a new run starts', async (name, next, act) => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run', '--max-iterations', '1');
  act(p);
  expect(await p.expect(0, 'run', '--max-iterations', '1', ...(name === '--fresh' ? [name] : []))).toContain(
    'Starting',
  );
  expect(p.calls()).toEqual(['T1', next]);
});

test('a commit that the owner drops from the run branch is no longer done', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run');
  p.git('branch', '-f', p.branch(), `${p.branch()}~2`);
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'ready' });
  await p.expect(0, 'run');
  expect(p.calls()).toEqual(['T1', 'T2', 'T2']);
});

test('the backlog steers a live run, and a half-saved one does not', async () => {
  const p = project({ backlog: numbered(3), agent: '[ $N -le 2 ] && hold $N; solve' });
  const run = p.start(['run']);
  await p.reached(1);
  p.write('.kelix/backlog.md', numbered(3).slice(0, 30));
  p.release(1);
  await p.reached(2);
  p.write('.kelix/backlog.md', todo('T9', 'T1', 'T2'));
  p.release(2);
  expect([(await run.ended).out, p.calls()]).toEqual([
    expect.stringContaining('last good version'),
    ['T1', 'T2', 'T9'],
  ]);
});

test.each([false, true])(
  'a question blocks a task, and retry answers it (merged first: %s)',
  { tags: 'long' },
  async (merged) => {
    const p = project({
      agent:
        'if [ $N = 1 ]; then printf -- "- [ ] T1: make T1 | status: blocked\\n  diagnosis: Tabs or spaces?\\n" >.kelix/backlog.md; else solve; fi',
    });
    expect(await p.expect(1, 'run')).toContain('T1 is blocked: Tabs or spaces?');
    if (merged) await p.expect(0, 'merge');
    await p.expect(2, 'retry', 'T7');
    await p.expect(0, 'retry', 'T1', '--note', 'Tabs, always');
    expect(await p.statuses()).toEqual({ T1: 'ready' });
    await p.expect(0, 'run');
    expect(p.prompt(2)).toMatch(/Tabs, always/);
  },
);

test('clean removes merged runs, and unmerged ones only by force', { tags: 'long' }, async () => {
  const p = project({
    backlog: numbered(2),
    agent: 'if [ $N = 1 ]; then echo red; else echo green; fi >colour; solve',
  });
  await p.expect(0, 'run', '--max-iterations', '2');
  await p.expect(0, 'merge', '--squash');
  await p.expect(0, 'run');
  const state = fs.readdirSync(`${p.home}/.local/state/kelix`, { recursive: true });
  expect(state.filter((path) => path.endsWith('colour'))).toEqual([]);
  expect(await p.expect(0, 'clean')).toMatch(/Kept.*not merged.*\n.*Cleaned up/);
  expect([p.branches().length, p.attempts()]).toEqual([1, []]);
  await p.expect(0, 'clean', '--force');
  expect([p.branches(), await p.statuses()]).toEqual([[], { T1: 'done', T2: 'ready' }]);
});

test('a detached run can be watched, Ctrl-C only detaches, and the machine is kept awake', async () => {
  const p = project({ agent: 'echo "thinking aloud"; hold one; solve' });
  p.install('caffeinate', 'touch "$SPY/awake"; shift 2; "$@"; rm "$SPY/awake"');
  await p.expect(1, 'watch');
  await p.expect(0, 'run', '--detach');
  const [left, stayed] = [p.start(['watch']), p.start(['watch'])];
  await eventually(() => left.seen.out.includes('thinking aloud') && stayed.seen.out.includes('thinking aloud'));
  left.kill('SIGINT');
  expect([(await left.ended).code, (await p.status()).run.status, p.exists(`${p.spy}/awake`)]).toEqual([
    0,
    'running',
    true,
  ]);
  p.release('one');
  expect((await stayed.ended).out).toMatch(/T1 done[\s\S]*completed/);
  await eventually(() => !p.exists(`${p.spy}/awake`));
});

test('notify gets JSON on standard input, and its failure harms nothing', { tags: 'long' }, async () => {
  const agent = '[ $N = 1 ] && { echo "HTTP 429, retry after 5s"; exit 1; }; true';
  const p = project({
    backlog: '- [ ] T1: $(touch pwned)\n',
    agent,
    config: '[loop]\ncircuit_breaker_threshold = 2\n[notify]\ncommand = \'cat >>"$SPY/notices"; exit 3\'',
  });
  expect(await p.expect(1, 'run')).toContain('notify.command exited with 3');
  const notices = p.read(`${p.spy}/notices`).trim().split('\n').map(JSON.parse);
  expect(notices.map(({ event }) => event)).toEqual(['limit', 'block', 'breaker', 'finish']);
  expect([notices[1].title, p.exists('pwned')]).toEqual(['$(touch pwned)', false]);
});
