import type { TaskChange } from '../backlog/overlay.ts';
import { type Backlog, keyOf, type NewTask } from '../backlog/task.ts';
import { isMended } from '../backlog/typo.ts';
import type { Checkout } from '../git/checkout.ts';
import type { Repository } from '../git/repository.ts';
import { readRun } from '../state/journal.ts';
import type { RunState } from '../state/state.ts';
import { changesFor, readOwnerMove } from './owner-move.ts';
import { type CommitInfo, readCommits } from './trailers.ts';

const DEPTH = '--max-count=1000';

/**
 * The tasks that the owner's own history has finished, and that their backlog may not show yet: a run was merged
 * with git alone, and no records came with it. Once they have come, the backlog decides, so a box can be unticked.
 */
export async function finishedInHistory(
  checkout: Checkout,
  { tasks }: Backlog,
): Promise<{ kind: 'done'; key: string }[]> {
  const recent = await readCommits(checkout, [DEPTH, 'HEAD', '--']);
  const recorded = recent.find(({ holdsBacklog, reverted }) => holdsBacklog && !reverted);
  const commits = recorded ? await readCommits(checkout, [DEPTH, `${recorded.id}..HEAD`, '--']) : recent;
  const finishing = commits.filter(({ finishes, reverted }) => finishes.length > 0 && !reverted);
  // A run starts with the ticks of those before it, so delivering its records delivers theirs.
  const runs = [...new Set(finishing.flatMap((commit) => commit.runs))].sort();
  const delivered = runs.findLast((id) => readRun(checkout.root, id)?.state.delivered) ?? '';
  return finishing
    .filter((commit) => commit.runs.some((id) => id > delivered))
    .flatMap((commit) => [...commit.finishes, ...mendedKeys(commit, tasks)])
    .map((key) => ({ kind: 'done' as const, key }));
}

/** The subject tells what the task was called, unless `[git] message` words it otherwise. */
function mendedKeys({ task, subject, finishes }: CommitInfo, tasks: NewTask[]): string[] {
  if (!task) return [];
  const before = { id: task.id, title: subject.slice(task.id.length + 2) };
  if (!finishes.includes(keyOf(before)) || tasks.some((one) => one.title === before.title)) return [];
  return tasks.filter((one) => isMended(before, one)).map(keyOf);
}

/** Whether an earlier run has left a step toward this task in a commit's history. */
export async function hasEarlierStep(
  repository: Repository,
  tip: string,
  task: NewTask,
  runId: string,
): Promise<boolean> {
  const last = (await commitsOfTask(repository, tip, task)).find(({ runs }) => runs.some((id) => id !== runId));
  return last?.finishes.length === 0;
}

/** A task's commits in a commit's history, newest first, without those that were reverted. */
export async function commitsOfTask(repository: Repository, tip: string, task: NewTask): Promise<CommitInfo[]> {
  const key = keyOf(task);
  const commits = await readCommits(repository, [DEPTH, tip, '--']);
  return commits.filter((one) => !one.reverted && (one.task?.key === key || one.finishes.includes(key)));
}

/**
 * For a merged run: undefined if the owner's files have all of its records, and else how its outcomes must be
 * corrected. A merge with git alone may lack the records, or bring the tick of a task that was reverted since.
 */
export async function undelivered(
  checkout: Checkout,
  state: RunState,
  planFile: string,
): Promise<TaskChange[] | undefined> {
  if (state.delivered) return undefined;
  const { changes, offBranch } = await correctionsOf(checkout, state, { planFile, live: false });
  if (state.recordsLeftOut === 'no' && changes.length === 0) return undefined;
  const finishedBy = (isOff: boolean) =>
    [...state.landings].flatMap(([iteration, { finishes }]) =>
      offBranch.includes(iteration) === isOff ? finishes : [],
    );
  const undone = finishedBy(true).filter(
    (key) => !finishedBy(false).includes(key) && state.outcomes.ended.get(key)?.kind !== 'blocked',
  );
  return [...changes, ...undone.map((key) => ({ kind: 'unticked' as const, key }))];
}

/** Where the branch and the journal disagree, the branch is right. A live run is about to publish what it has landed. */
export async function correctionsOf(
  checkout: Checkout,
  state: RunState,
  { planFile, live }: { planFile: string; live: boolean },
): Promise<{ offBranch: number[]; changes: TaskChange[] }> {
  const { published, baseBranch, landings } = state;
  const branchTip = await checkout.tipOf(state.branch);
  const known = [...landings].flatMap(([iteration, { onBranch }]) => (onBranch ? [] : iteration));
  if (!branchTip || !published || branchTip === state.tip) return { offBranch: known, changes: [] };
  if (branchTip !== published) {
    const baseTip = baseBranch ? await checkout.tipOf(baseBranch) : undefined;
    return readOwnerMove(checkout, state, { from: published, to: branchTip, planFile, baseTip });
  }
  const offBranch = [...known];
  for (const [iteration, { commit, published: isPublished }] of live ? [] : landings)
    if (!isPublished && !(await checkout.resolve(`${commit}^{commit}`))) offBranch.push(iteration);
  return { offBranch, changes: changesFor(state, offBranch) };
}
