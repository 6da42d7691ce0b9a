import { ancestorsOf, type Backlog, keyOf, type Task } from '../backlog/task.ts';
import { KelixError } from '../util/errors.ts';
import { short } from '../util/text.ts';
import type { OpenRun } from './open-run.ts';
import { keysOf, type OwnCommit } from './own-commits.ts';
import { restack, type Stack } from './restack.ts';
import { detailsOf, type Red } from './trial.ts';

export interface ToDrop {
  task: Task;
  /** The run's own. */
  commits: OwnCommit[];
  /** The tasks that are merged, and of which only a revision can go. What depends on one still has it. */
  revised: Task[];
}

/** The branch without a task. */
export interface Without {
  stack: Stack;
  dropped: OwnCommit[];
  /** The other tasks that had to go, each with why, by key. */
  needing: Map<string, string>;
}

/** Takes a task's commits out, and then those of every task that turns out to need them. It moves no branch. */
export async function without(run: OpenRun, toDrop: ToDrop): Promise<Without> {
  const { task, commits } = toDrop;
  const needing = new Map<string, string>();
  for (;;) {
    const dropped = withDependents(toDrop, needing, run.backlog.current);
    const start = commits.findIndex((one) => dropped.includes(one));
    const base = await run.repository.resolve(`${commits[start]?.commit}^`);
    const rest = commits.slice(start).filter((one) => !dropped.includes(one) && !one.isRecords);
    await requireNoMergeOf(run, task, commits[start]?.commit ?? '', rest);
    const stack = await restack(run, base ?? '', rest, { where: `without ${task.id}`, isRemoval: true });
    if ('tip' in stack) {
      if (!rest.at(-1)?.landing) await requireGreenTip(run, task, stack.tip);
      return { stack, dropped, needing };
    }
    const { misfit, reason, red } = stack;
    if (red && red.kind !== 'red by this change') throw cannotTell(task, red);
    if (!misfit.landing)
      throw new KelixError(
        `your commit ${short(misfit.commit)} needs ${task.id}: without that ${reason}. Nothing was changed.`,
        1,
      );
    needing.set(misfit.landing.task.key, `without it ${reason}`);
  }
}

/** A task's commit has just been checked, and one of the owner's has not. */
async function requireGreenTip({ trials, journal }: OpenRun, task: Task, tip: string): Promise<void> {
  const { tip: before, ownerHead } = journal.state;
  if (tip === ownerHead) return;
  const trial = await trials.trial(tip, ownerHead, { what: `the branch without ${task.id}`, without: before });
  if (trial.kind === 'no answer') throw cannotTell(task, trial);
  if (trial.kind === 'red by this change')
    throw new KelixError(
      `your own commits need ${task.id}: without that ${trial.failure.reason}. Nothing was changed.${detailsOf(trial)}`,
      1,
    );
}

const cannotTell = ({ id }: Task, red: Red) =>
  new KelixError(
    `${red.failure.reason}, with ${id} as without it, so Kelix cannot tell what needs ${id}. Nothing was changed. Mend that, and try again.${detailsOf(red)}`,
    1,
  );

/** The commits that go. It adds to `needing` the tasks that share one of them, or depend on a task that does. */
function withDependents(
  { task, commits, revised }: ToDrop,
  needing: Map<string, string>,
  backlog: Backlog,
): OwnCommit[] {
  const isBelow = (one: Task, above: Task) => ancestorsOf(backlog, one).some(({ id }) => id === above.id);
  const isFamily = (other: Task) => other.id === task.id || isBelow(other, task) || isBelow(task, other);
  for (;;) {
    const going = new Set([keyOf(task), ...needing.keys()]);
    const dropped = commits.filter((one) => keysOf(one).some((key) => going.has(key)));
    const shared = new Set(dropped.flatMap(keysOf));
    const ids = new Set(backlog.tasks.filter((other) => shared.has(keyOf(other))).map(({ id }) => id));
    const tasks = backlog.tasks.filter((other) => going.has(keyOf(other)));
    for (const { id } of [...revised, ...stillDone(backlog, tasks, revised)]) ids.delete(id);
    const whyOf = (other: Task) => {
      if (other.deps.some((dep) => ids.has(dep))) return `it depends on ${other.deps.find((dep) => ids.has(dep))}`;
      const isParent = backlog.tasks.some(({ parent }) => parent === other.id);
      return shared.has(keyOf(other)) && !isParent && !isFamily(other) ? 'they landed as one commit' : undefined;
    };
    const hasCommit = (other: Task) => commits.some((one) => keysOf(one).includes(keyOf(other)));
    const next = backlog.tasks.find(
      (other) => !going.has(keyOf(other)) && !isBelow(other, task) && hasCommit(other) && whyOf(other),
    );
    if (!next) return dropped;
    needing.set(keyOf(next), whyOf(next) ?? '');
  }
}

/** Those of the going tasks that lose only a revision, with the finished tasks above them that lose nothing else. */
export function stillDone(backlog: Backlog, going: Task[], revised: Task[]): Task[] {
  const withAbove = (task: Task) => [task, ...ancestorsOf(backlog, task).filter(({ status }) => status === 'done')];
  const lost = going.filter((task) => !revised.includes(task)).flatMap(withAbove);
  const kept = going.filter((task) => revised.includes(task)).flatMap(withAbove);
  return kept.filter((task) => revised.includes(task) || !lost.includes(task));
}

/** The other side of a merge cannot be rewritten, and may hold other people's commits. */
async function requireNoMergeOf(
  { repository }: OpenRun,
  task: Task,
  dropped: string,
  commits: OwnCommit[],
): Promise<void> {
  for (const { commit, merges } of commits)
    for (const parent of merges)
      if (await repository.isAncestor(dropped, parent))
        throw new KelixError(
          `the merge ${short(commit)} brought in commits that build on ${task.id}. Nothing was changed. Undo it on the run branch with \`git revert ${short(dropped)}\`.`,
          1,
        );
}
