import fc from 'fast-check';
import { test } from 'vitest';
import { replay } from '../support/replay.ts';

const SEED = Number(process.env.KELIX_TEST_SEED ?? 3);
const LONG_RUNS = Number(process.env.KELIX_TEST_RUNS ?? 16);

/** A group of steps that share a weight. It is left out while there is nothing to aim it at. */
const group = (weight, isPossible, steps) => (isPossible && steps.length ? Array(weight).fill(steps) : []);
const kelix = (...commands) => commands.map((command) => ({ kelix: command }));
const onRun = (owner, more = {}) => ({ owner, on: 'run', ...more });
const merges = (more) => [
  { owner: 'merge', ...more },
  { owner: 'merge', ...more, squash: true },
];

function commands({ hasRun, landed, pushed, ready, blocked }) {
  const drops = landed.flatMap((task) => kelix(`drop ${task}`, `drop ${task} --with-dependents`));
  const retries = blocked.flatMap((task) => kelix(`retry ${task}`, `retry ${task} --allow verify.sh`));
  return [
    ...group(ready.length ? 5 : 2, true, kelix('run --max-iterations 1', 'run --max-iterations 2')),
    ...group(landed.length ? 4 : 2, hasRun, kelix('merge', 'merge --squash')),
    ...group(3, true, drops),
    ...group(2, true, retries),
    ...group(pushed.length ? 2 : 4, landed.length, kelix('pr', 'pr --per-task', 'pr --per-task')),
    ...group(landed.length ? 1 : 5, hasRun, kelix('clean')),
  ];
}

function ownersSteps({ hasRun, ahead, behind, landed, pushed, ready }) {
  const reds = (landed.length ? landed : ready).map((task) => ({ owner: 'commit', redWith: task }));
  const reverts = landed.map((task) => onRun('revert', { task }));
  const pullRequests = pushed.flatMap((task) => merges({ task }));
  return [
    ...group(3, true, [{ owner: 'commit' }, { owner: 'commit' }, { owner: 'commit', conflicts: true }]),
    ...group(2, true, reds),
    ...group(3, true, [{ owner: 'amend' }, { owner: 'reset' }]),
    ...group(1, true, [{ owner: 'rename' }]),
    ...group(1, hasRun, [onRun('rename')]),
    ...group(2, hasRun, [onRun('commit')]),
    ...group(2, ahead, [onRun('amend'), onRun('reset')]),
    ...group(2, true, reverts),
    ...group(6, ahead && behind, [onRun('rebase'), onRun('mend')]),
    ...group(3, ahead, merges({})),
    ...group(14, true, pullRequests),
  ];
}

const pick = (list, die) => list[die % list.length];

// About as many git calls as each command makes, and as many of them that move a ref.
const CALLS = { run: [100, 3], merge: [55, 2], drop: [70, 3], pr: [60, 4], retry: [14, 0], clean: [12, 1] };

function disturbed(step, { how, when }) {
  const command = step.kelix.split(' ')[0];
  const [calls, moves] = CALLS[command];
  if (how === 'kill') return { ...step, kill: 1 + (when % calls) };
  if (how === 'killAtMove' && moves) return { ...step, killAtMove: 1 + (when % moves) };
  // A run from another branch is another run, which may do the same tasks.
  return how === 'away' && command !== 'run' ? { ...step, away: true } : step;
}

// The dice become a step only when its turn has come, so that each step is aimed at something that exists.
const die = fc.nat(9999);
const how = fc.constantFrom('kill', 'killAtMove', 'killAtMove', 'away', ...Array(8).fill('plain'));
const dice = fc.record({ kind: die, variant: die, how, when: die });
const choose = (groups, { kind, variant }) => pick(pick(groups, kind), variant);
const command = dice.map((dice) => (targets) => disturbed(choose(commands(targets), dice), dice));
const ownersStep = dice.map((dice) => (targets) => choose(ownersSteps(targets), dice));

// The first night is longer than the others, which is the cheapest way to a branch with some work on it.
const firstNight = fc.integer({ min: 2, max: 4 }).map((n) => ({ kelix: `run --max-iterations ${n}` }));
const round = fc.tuple(fc.array(ownersStep, { maxLength: 2 }), command);

/** Shrinking would take minutes, so each sequence is a test of its own, and fails as it is. */
function sequences(seed, numRuns, rounds) {
  const sequence = fc.tuple(firstNight, ...Array(rounds).fill(round)).map((parts) => parts.flat(2));
  return fc.sample(fc.noBias(sequence), { seed, numRuns }).map((steps, i) => [i + 1, steps]);
}

test('a task whose own squash is undone after clean is not done', { tags: 'long' }, async () => {
  await replay([
    ...kelix('run --max-iterations 2', 'pr --per-task'),
    ...['T1', 'T2'].map((task) => ({ owner: 'merge', task, squash: true })),
    { kelix: 'clean' },
    { owner: 'reset' },
  ]);
});

test.for(sequences(SEED, 2, 4))(`short sequence %i of seed ${SEED}`, { timeout: 120_000 }, async ([, steps]) => {
  await replay(steps);
});

test.for(sequences(SEED + 1, LONG_RUNS, 6))(
  `long sequence %i of seed ${SEED}`,
  { tags: 'long', timeout: 240_000 },
  async ([, steps]) => {
    await replay(steps);
  },
);
