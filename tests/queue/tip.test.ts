import { expect, test } from 'vitest';
import { eventually, numbered, project } from '../support/project.ts';

const NOTE_COMMIT = 'git rev-parse HEAD >>"$SPY/checked"';
const HOLD_CHECK = 'test ! -e out/T1 || { touch "$SPY/at-check"; until [ -e "$SPY/go-check" ]; do sleep 0.05; done; }';

function expectCheckedAsLanded(p, id) {
  expect(p.read(`${p.spy}/checked`)).toContain(p.git('log', '-1', '--format=%H', p.branch(), '--', `out/${id}`));
}

test('after a review, the checks run again if the tip has moved', async () => {
  const p = project({
    backlog: numbered(2),
    checks: [NOTE_COMMIT],
    config: '[review]\nenabled = true',
    agent: `[ $KELIX_PURPOSE = review ] || { solve; exit; }
if [ $ID = T1 ]; then hold review; else until [ -e $SPY/at-review ]; do sleep 0.02; done; fi; echo "VERDICT: approve"`,
  });
  const run = p.start(['fleet', '--agents', '2']);
  await eventually(() => run.seen.out.includes('T2 done'));
  p.release('review');
  expect([(await run.ended).code, p.subjects(), p.calls().length]).toEqual([0, ['T2: make T2', 'T1: make T1'], 4]);
  expectCheckedAsLanded(p, 'T1');
});

test.each([
  ['mine', 'done'],
  ['rival', 'blocked'],
])("the owner's commit of %s during the checks is taken in, and the task is then %s", async (file, status) => {
  const p = project({
    checks: [NOTE_COMMIT, HOLD_CHECK, '! { test -e out/T1 && test -e rival; }'],
    config: '[loop]\nmax_attempts = 1',
  });
  const run = p.start(['run']);
  await p.reached('check');
  p.commitOnRunBranch({ [file]: 'x' });
  p.release('check');
  await run.ended;
  expect([await p.statuses(), p.landed(file), p.calls()]).toEqual([{ T1: status }, 'x', ['T1']]);
  if (status === 'done') expectCheckedAsLanded(p, 'T1');
  else expect(p.landed('out/T1')).toBeUndefined();
});

test('a check script that has only just landed is protected from the next candidate', async () => {
  const p = project({
    backlog: numbered(2),
    checks: ['test ! -e extra.sh || sh extra.sh'],
    config: '[loop]\nmax_attempts = 1',
    agent: 'echo "# by $ID" >extra.sh; solve',
  });
  expect(await p.expect(1, 'run')).toContain('extra.sh, which the checks run');
  expect([await p.statuses(), p.landed('extra.sh')]).toEqual([{ T1: 'done', T2: 'blocked' }, '# by T1']);
});

test('a run with no task left is not completed while its tip is red', { tags: 'long' }, async () => {
  const p = project();
  await p.expect(0, 'run');
  p.commitOnRunBranch({ colour: 'red\n' });
  expect(await p.expect(1, 'run')).toContain('checks fail on the run branch');
  p.commitOnRunBranch({ colour: 'green\n' });
  await p.expect(0, 'run');
});

test('a goal is not met while the tip is red', async () => {
  const p = project({ agent: 'case $N in 1) touch made; exit;; 3) echo green >colour;; esac; echo KELIX COMPLETE' });
  await p.expect(0, 'run', '--goal', 'Make it', '--max-iterations', '1');
  p.commitOnRunBranch({ colour: 'red\n' });
  await p.expect(0, 'run', '--goal', 'Make it');
  expect([p.calls().length, p.landed('colour')]).toEqual([3, 'green']);
});
