import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { eventually, isRunning, numbered, project, todo } from '../support/project.ts';

const GIT = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();

/** Kills the next command after its git call with these words. */
async function killedAfter(p, words, ...args) {
  p.install(
    'git',
    `${GIT} "$@"; code=$?; case " $* " in *" ${words} "*) mkdir "$SPY/killed" 2>/dev/null && kill -9 $PPID;; esac; exit $code`,
  );
  expect((await p.start(args).ended).code).toBe(null);
}

/** The checks wait while the owner does something. */
const SLOW = [
  '[ -e "$SPY/slow" ] && { echo $$ >"$SPY/pid"; touch "$SPY/at-check"; until [ -e "$SPY/go-check" ]; do sleep 0.05; done; }; sh verify.sh',
];

async function meanwhile(p, args, act) {
  p.write(`${p.spy}/slow`, '');
  const command = p.start(args);
  await p.reached('check');
  act(command);
  p.release('check');
  return command.ended;
}

test('a drop that is killed once the branch has moved stays a drop, and the old tip is kept', {
  tags: 'long',
}, async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run');
  const old = p.git('rev-parse', p.branch());
  await killedAfter(p, 'update-ref', 'drop', 'T1');
  expect((await p.status()).tasks[0].dropped).toBe(true);
  await p.expect(0, 'run');
  expect([p.calls(), p.landed('out/T1')]).toEqual([['T1', 'T2'], undefined]);
  expect(p.git('for-each-ref', '--contains', old)).toContain('refs/kelix/before');
});

test.each([
  ['reset', false],
  ['--ff-only', true],
])(
  'a merge that is killed after `git %s` leaves no tick without work, and no work without a tick',
  { tags: 'long' },
  async (words, isIn) => {
    const p = project();
    await p.expect(0, 'run');
    p.write('.kelix/backlog.md', todo('T1', 'T2'));
    await killedAfter(p, words, 'merge');
    expect([p.exists('out/T1'), p.read('.kelix/backlog.md')]).toEqual([isIn, todo('T1', 'T2')]);
    await p.expect(0, 'clean');
    expect(p.git('diff', '--cached', '--name-only')).toBe('');
    await p.expect(0, 'run');
    await p.expect(0, 'merge');
    expect([p.calls(), p.read('.kelix/backlog.md')]).toEqual([['T1', 'T2'], numbered(2).replaceAll('[ ]', '[x]')]);
  },
);

test('merge keeps what the owner writes into the backlog while it checks', { tags: 'long' }, async () => {
  const p = project({ checks: SLOW });
  await p.expect(0, 'run');
  p.commit({ mine: 'x' });
  await meanwhile(p, ['merge'], () => p.write('.kelix/backlog.md', todo('T1', 'T2')));
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'ready' });
});

test('merge moves no branch that the owner switches to while it checks', async () => {
  const p = project({ checks: SLOW });
  await p.expect(0, 'run');
  p.commit({ mine: 'x' });
  const { out } = await meanwhile(p, ['merge'], () => p.git('switch', '-qc', 'other'));
  expect([out, p.exists('out/T1')]).toEqual([expect.stringContaining('your checkout moved'), false]);
});

test.each([
  ['checks out', 'is checked out', (p) => p.git('switch', '-q', p.branch())],
  ['commits on', 'has moved meanwhile', (p) => p.commitOnRunBranch({ mine: 'x' })],
])('drop does not move a branch that the owner %s while it checks', { tags: 'long' }, async (_, message, act) => {
  const p = project({ backlog: numbered(2), checks: SLOW });
  await p.expect(0, 'run');
  const { out } = await meanwhile(p, ['drop', 'T1'], () => act(p));
  expect([out, p.landed('out/T1')]).toEqual([expect.stringContaining(message), 'T1']);
});

test('the next command ends what a killed drop left running', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2), checks: SLOW });
  await p.expect(0, 'run');
  p.write(`${p.spy}/slow`, '');
  const drop = p.start(['drop', 'T1']);
  await p.reached('check');
  drop.kill('SIGKILL');
  await drop.ended;
  await p.expect(0, 'merge');
  await eventually(() => !isRunning(p.read(`${p.spy}/pid`)));
});
