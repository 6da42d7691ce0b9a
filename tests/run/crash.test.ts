import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isRunning, numbered, project } from '../support/project.ts';

const realGit = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();

// A step is a child process that takes a worktree's files, checks them or moves a branch. At the chosen step, the child kills the runner.
const STEP = `step() {
  [ -e "$SPY/fuse" ] || return 0
  read -r fuse <"$SPY/fuse"
  n=1; while [ -e "$SPY/step-$n" ] || ! (set -C; : >"$SPY/step-$n") 2>/dev/null; do n=$((n + 1)); done; echo "$1" >>"$SPY/steps"
  [ "$n" != "$fuse" ] || { rm -r "$SPY/fuse" "$SPY"/step-*; kill -9 "$(cat "$SPY/runner")"; exit 1; }
}`;

function fused(backlog) {
  const p = project({
    backlog,
    agent: `${STEP}\nstep agent; mkdir -p out; touch out/half-$ID; step agent; solve; echo $ID >>"$SPY/solved"; step agent`,
    checks: [`${STEP}\nstep check; sh verify.sh`],
  });
  p.write(
    `${p.spy}/pid.cjs`,
    "if (process.argv.includes('run')) require('fs').writeFileSync(process.env.SPY + '/runner', String(process.pid));",
  );
  p.env.NODE_OPTIONS = `--require ${p.spy}/pid.cjs`;
  p.write(
    `${p.scratch}/bin/git`,
    `#!/bin/sh
${STEP}
case "$*" in
*" add "*) step git;;
*" fetch "*) step git; ${realGit} "$@"; code=$?; step git; exit $code;;
esac
exec ${realGit} "$@"`,
  );
  return p;
}

function expectEachOnce(p, ids) {
  expect(p.subjects()).toEqual(ids.map((id) => `${id}: make ${id}`));
  expect(p.read(`${p.spy}/solved`).trim().split('\n')).toEqual(ids);
  expect([p.branches().length, p.git('status', '--porcelain'), p.git('fsck', '--no-dangling')]).toEqual([1, '', '']);
}

test('killed at each step of an iteration in turn, every task lands exactly once and is paid for once', {
  tags: 'long',
  timeout: 400_000,
}, async () => {
  const dry = fused(numbered(1));
  dry.write(`${dry.spy}/fuse`, '9999\n');
  await dry.expect(0, 'run');
  const steps = dry.read(`${dry.spy}/steps`).trim().split('\n');
  const first = steps.indexOf('agent');
  expect(steps.length - first).toBeGreaterThan(8);
  for (let step = first; step <= steps.length; step++) {
    const p = fused(numbered(1));
    p.write(`${p.spy}/fuse`, `${step}\n`);
    expect((await p.kelix('run')).code, `step ${step}`).toBeNull();
    await p.expect(0, 'run');
    expectEachOnce(p, ['T1']);
  }
});

test('killed again and again at seeded steps, also while it recovers', { tags: 'long' }, async () => {
  const p = fused(numbered(3));
  for (const step of fc.sample(fc.noBias(fc.integer({ min: 1, max: 10 })), { seed: 11, numRuns: 6 })) {
    for (const name of fs.readdirSync(p.spy)) if (name.startsWith('step-')) fs.rmSync(`${p.spy}/${name}`);
    p.write(`${p.spy}/fuse`, `${step}\n`);
    await p.kelix('run');
  }
  fs.rmSync(`${p.spy}/fuse`, { force: true });
  await p.expect(0, 'run');
  expectEachOnce(p, ['T1', 'T2', 'T3']);
});

test('after kill -9, a torn journal, a reused pid and stale git locks, the next run carries on', async () => {
  const p = project({
    backlog: numbered(2),
    agent: 'if [ $N = 2 ]; then touch half; echo $$ >"$SPY/pid"; hold never; fi; solve',
  });
  const run = p.start(['run']);
  await p.reached('never');
  expect(await p.expect(2, 'run')).toContain(`pid ${run.pid}`);
  run.kill('SIGKILL');
  await run.ended;
  fs.appendFileSync(p.runFile('journal.jsonl'), '{"v":1,"type":"iterati');
  p.write(
    '.git/kelix-lock/1.json',
    p.read('.git/kelix-lock/1.json').replace(`"pid":${run.pid}`, `"pid":${process.pid}`),
  );
  p.write(`.git/refs/heads/${p.branch()}.lock`, '');
  expect(await p.status()).toMatchObject({
    run: { status: 'interrupted' },
    tasks: [{ status: 'done' }, { status: 'ready' }],
  });
  await p.expect(0, 'run');
  expect([p.calls(), p.landed('half'), isRunning(p.read(`${p.spy}/pid`))]).toEqual([['T1', 'T2', 'T2'], '', false]);
});

test('after a power cut, a tip whose objects are lost goes back to the branch', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2), agent: '[ $N = 2 ] && hold never; solve' });
  const run = p.start(['run']);
  await p.reached('never');
  run.kill('SIGKILL');
  await run.ended;
  const [landing] = p.events('iteration_ended');
  const { task } = p.events('iteration_started')[1];
  const lost = { ...landing, iteration: 2, task, commit: 'f'.repeat(40), changes: [{ kind: 'done', key: task.key }] };
  fs.appendFileSync(p.runFile('journal.jsonl'), `${JSON.stringify(lost)}\n`);
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'ready' });
  await p.expect(0, 'run');
  expect(p.subjects()).toEqual(['T1: make T1', 'T2: make T2']);
});

test('a run goes on from its branch when its private repository is lost', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run', '--max-iterations', '1');
  fs.rmSync(`${p.home}/.local`, { recursive: true });
  await p.expect(0, 'run');
  expect(p.calls()).toEqual(['T1', 'T2']);
});

test('a git error that only sounds like a full disk is not taken for one', async () => {
  const p = project({ agent: 'solve; touch "$SPY/failing"' });
  p.install(
    'git',
    `[ -e "$SPY/failing" ] && case "$*" in *fast-import*) echo "fatal: bad path workspace/quota" >&2; exit 128;; esac; exec ${realGit} "$@"`,
  );
  expect(await p.expect(1, 'run')).not.toMatch(/disk/);
  expect((await p.status()).run.status).toBe('error');
});
