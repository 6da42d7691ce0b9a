import { type Backlog, keyOf, type NewTask } from '../backlog/task.ts';
import { isMended } from '../backlog/typo.ts';
import type { Checkout } from '../git/checkout.ts';
import type { Repository } from '../git/repository.ts';
import { readRun } from '../state/journal.ts';
import { type CommitInfo, readCommits } from './trailers.ts';

const DEPTH = '--max-count=1000';

/**
 * The tasks that the owner's own history has finished, and that their backlog may not show yet: a run was merged
 * with git alone, and no records came with it. Once they have come, the backlog decides, so a box can be unticked.
 */
export async function finishedInHistory(
  checkout: Checkout,
  { tasks }: Backlog,
  tip = 'HEAD',
): Promise<{ kind: 'done'; key: string }[]> {
  const recent = await readCommits(checkout, [DEPTH, tip, '--']);
  const recorded = recent.find(({ holdsBacklog, reverted }) => holdsBacklog && !reverted);
  const commits = recorded ? await readCommits(checkout, [DEPTH, `${recorded.id}..${tip}`, '--']) : recent;
  const finishing = commits.filter(({ finishes, reverted }) => finishes.length > 0 && !reverted);
  // A run starts with the ticks of those before it, so delivering its records delivers theirs.
  const runs = [...new Set(finishing.flatMap((commit) => commit.runs))].sort();
  let delivered = '';
  for (const id of runs) {
    const state = readRun(checkout.root, id)?.state;
    if (state?.delivered && (await checkout.isAncestor(state.mergedAs ?? '', tip))) delivered = id;
  }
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
