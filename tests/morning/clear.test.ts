import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { eventually, KELIX, numbered, project, todo } from '../support/project.ts';
import { withRemote } from '../support/remote.ts';

const LONG = { tags: 'long' };

/** Docs that a reviewer has approved are clear. T2 has a caveat. */
async function night({ extra = '', make = project, ...options } = {}) {
  const p = make({
    backlog: numbered(3),
    config: '[review]\nenabled = true',
    agent: `if [ $KELIX_PURPOSE = review ]; then echo "VERDICT: approve"; exit; fi
mkdir -p docs; echo "$ID $N" >>docs/$ID.md
[ $ID != T2 ] || rewrite '/T2:/a\\  caveat: the name is a guess' .kelix/backlog.md
${extra}
claim`,
    ...options,
  });
  await p.kelix('run');
  return Object.assign(p, { merged: () => p.git('ls-files', 'docs').match(/T[\d.]*\d/g) ?? [] });
}

test('merge --clear takes what is clear, and a later merge names the rest and takes it', LONG, async () => {
  const p = await night();
  p.commit({ mine: 'x' });
  expect(await p.expect(0, 'status')).toContain('kelix merge --clear');
  expect(await p.expect(0, 'merge', '--clear')).toMatch(
    /Merged T1.*T3 into main.*now builds on main.*T2 \(make T2\)\n +Caveat: the name is a guess/s,
  );
  expect([p.merged(), p.subjects(), p.git('status', '--porcelain')]).toEqual([['T1', 'T3'], ['T2: make T2'], '']);
  const before = p.git('for-each-ref');
  expect(await p.expect(0, 'merge', '--clear')).toContain('nothing was merged');
  expect(p.git('for-each-ref')).toBe(before);
  await p.expect(0, 'clean');
  await p.expect(0, 'run');
  expect(await p.expect(0, 'merge')).toMatch(/should read:\n {2}T2 \(make T2\)\n.*is a guess/);
  expect([p.merged().length, p.calls().length, p.read('.kelix/backlog.md')]).toEqual([
    3,
    6,
    expect.not.stringContaining('[ ]'),
  ]);
});

test('a clear task stays with what it needs', LONG, async () => {
  const p = await night({
    backlog: `${numbered(3)}  deps: T2\n${todo('T4', 'T5', 'T6')}  deps: T5\n`,
    checks: ['test ! -e docs/T5.md || test -e docs/T2.md'],
    extra: '[ $ID != T4 ] || echo more >>docs/T2.md',
  });
  const out = await p.expect(0, 'merge', '--clear');
  expect(p.merged()).toEqual(['T1']);
  expect(out).toMatch(
    /T3.*\n.*depends on T2\n.*T4.*\n.*conflicts in docs\/T2.md\n.*T5.*\n.*failed.*\n.*T6.*\n.*depends on T5/,
  );
});

test('a task goes with its subtasks', LONG, async () => {
  const p = await night({
    backlog: `${todo('T1', 'P')}- [ ] T3: make T3 | parent: P\n- [ ] T2: make T2 | parent: P\n`,
  });
  const out = await p.expect(0, 'merge', '--clear');
  expect([p.merged(), out]).toEqual([['T1'], expect.stringMatching(/P \(make P\)\n.*is a guess/)]);
});

test('an open revision and an amended commit stay, also after a squash has moved them', LONG, async () => {
  const p = await night({ backlog: todo('T1', 'T3', 'T4') });
  p.git('switch', '-q', p.branch());
  p.git('reset', '-q', '--hard', 'HEAD^');
  p.write('docs/T4.md', 'mine');
  p.git('commit', '-qa', '--amend', '--no-edit');
  p.git('switch', '-q', 'main');
  await p.expect(0, 'retry', 'T1', '--note', 'Say more');
  const left = /revision of T1 is still open.*T4.*You have changed its commit/s;
  expect(await p.expect(0, 'merge', '--clear', '--squash')).toMatch(left);
  expect(await p.expect(0, 'merge', '--clear')).toMatch(left);
  expect([p.merged(), p.git('log', '-1', '--format=%s'), p.landed('docs/T4.md')]).toEqual([
    ['T3'],
    expect.stringContaining('1 change'),
    'mine',
  ]);
});

test('steps toward an unfinished task stay, and a merge names them', LONG, async () => {
  const p = await night({
    backlog: todo('T1', 'T3'),
    config: '[review]\nenabled = true\n[loop]\nmax_iterations = 2',
    extra: '[ $ID != T3 ] || exit 0',
  });
  await p.expect(0, 'merge', '--clear');
  expect(p.merged()).toEqual(['T1']);
  expect(await p.expect(0, 'merge')).toMatch(/T3.*\n.*not finished/);
});

test('with nothing to read it is a plain merge, but only with checks and into the base', LONG, async () => {
  const p = await night({ backlog: todo('T1') });
  expect(await p.expect(2, 'merge', '--clear', '--no-verify')).toContain('needs the checks');
  p.git('switch', '-qc', 'other');
  expect(await p.expect(1, 'merge', '--clear', '--run-id', p.branch())).toContain('only into main');
  p.git('switch', '-q', 'main');
  expect(await p.expect(0, 'merge', '--clear')).not.toMatch(/Left on|should read/);
  expect(p.read('.kelix/backlog.md')).toContain('[x] T1');
});

test('a task with a pull request of its own stays, unless forced', LONG, async () => {
  const p = await night({ backlog: numbered(2), make: (options) => withRemote(options).p });
  await p.kelix('pr', '--per-task');
  expect(await p.expect(0, 'merge', '--clear')).toMatch(/T1.*\n.*pull request of its own/);
  await p.expect(0, 'merge', '--clear', '--force');
  expect(p.merged()).toEqual(['T1']);
});

test('what it leaves can go out as a pull request', LONG, async () => {
  const p = await night({ make: (options) => withRemote(options).p });
  await p.expect(0, 'merge', '--clear');
  p.git('push', '-q');
  await p.expect(0, 'pr');
  expect(p.git('log', '--format=%s', `origin/main..origin/${p.branch()}`).match(/^T\d/gm)).toEqual(['T2']);
});

test('a task that was reworded between its commits is named once', LONG, async () => {
  const p = await night({
    backlog: todo('T2'),
    config: '[review]\nenabled = true\n[loop]\nmax_iterations = 1',
    extra: '[ $N != 1 ] || exit 0',
  });
  p.write('.kelix/backlog.md', '- [ ] T2: write the page on invoices\n');
  await p.expect(0, 'run');
  expect((await p.expect(0, 'merge', '--clear')).match(/T2 \(/g)).toHaveLength(1);
});

test('a kill just after the branch has moved loses nothing', LONG, async () => {
  const p = await night();
  p.write(
    '.git/hooks/post-merge',
    '#!/bin/sh\ntouch "$SPY/at-merged"\nwhile [ -d "$SPY" ] && [ ! -e "$SPY/go-merged" ]; do sleep 0.05; done\n',
  );
  const merge = p.start(['merge', '--clear']);
  await p.reached('merged');
  merge.kill('SIGKILL');
  p.release('merged');
  await merge.ended;
  expect(p.merged()).toEqual(['T1', 'T3']);
  await p.expect(0, 'merge');
  expect(p.git('log', '--format=%s').match(/^T\d/gm).sort()).toEqual(['T1', 'T2', 'T3']);
});

test.runIf(process.platform === 'linux')('on a terminal merge asks first', LONG, async () => {
  const p = await night({ backlog: todo('T2') });
  for (const [keys, code, merged] of [
    ['\r', 1, []],
    ['y', 0, ['T2']],
  ]) {
    const command = `stty cols 80 rows 40; node ${KELIX} merge`;
    const terminal = spawn('script', ['-qec', command, '/dev/null'], { cwd: p.root, env: p.env });
    const exit = once(terminal, 'exit');
    let out = '';
    terminal.stdout.on('data', (data) => {
      out += data;
    });
    await eventually(() => /all the same\?|Merged/.test(out));
    terminal.stdin.write(keys);
    expect([(await exit)[0], p.merged()]).toEqual([code, merged]);
  }
});

test('two tasks that share a commit stay together', LONG, async () => {
  const p = await night({
    backlog: `${todo('T3', 'T1', 'T4')}  deps: T1\n`,
    extra: `[ $ID != T1 ] || { rm docs/T1.md; echo 'test -e docs/T4.md' >tests/T4.test.sh; }`,
  });
  await p.expect(0, 'retry', 'T1', '--note', 'Say more');
  expect(await p.expect(0, 'merge', '--clear')).toMatch(/T1 .* and T4 .*\n.*revision of T1/);
  expect(p.merged()).toEqual(['T3']);
});

test('metrics counts the clear work that was dropped, revised or reverted', LONG, async () => {
  const p = await night({ backlog: numbered(5) });
  await p.expect(0, 'drop', 'T5');
  await p.expect(0, 'merge');
  await p.expect(0, 'clean');
  p.git('revert', '--no-edit', p.git('log', '--format=%H', '--', 'docs/T3.md'));
  await p.expect(0, 'retry', 'T4', '--note', 'Say more');
  expect(await p.expect(0, 'metrics')).toContain('4 tasks. Later 1 dropped, 1 revised, 1 reverted');
  await p.kelix('run');
  const { clear } = JSON.parse((await p.kelix('metrics', '--json')).stdout);
  expect(clear).toEqual({ tasks: 5, dropped: 1, revised: 1, reverted: 1 });
});
