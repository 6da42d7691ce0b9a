import { requireTask } from '../../backlog/file.ts';
import { block, type TaskChange } from '../../backlog/overlay.ts';
import { type Backlog, DROPPED, keyOf, type Task } from '../../backlog/task.ts';
import { type Without, without } from '../../branch/drop.ts';
import { keysOf, movedLandings, type OwnCommit, ownCommits } from '../../branch/own-commits.ts';
import type { Restacker } from '../../branch/restack.ts';
import { requireOwnRun } from '../../branch/runs.ts';
import { droppedRef } from '../../git/refs.ts';
import { withLock } from '../../project/lock.ts';
import { loadView } from '../../report/view.ts';
import { KelixError } from '../../util/errors.ts';
import { count, shellQuote, some } from '../../util/text.ts';
import { iterationsInBase } from './base.ts';
import { type OpenRun, requireOpen, type Terminal, withRestacker } from './open-run.ts';

export interface DropOptions {
  runId?: string;
  withDependents?: boolean;
}

/** `kelix drop`. Says what it did. */
export function dropTask(root: string, id: string, options: DropOptions, terminal: Terminal): Promise<string> {
  return withLock(root, 'drop', async () => {
    const record = await requireOwnRun(root, options.runId, 'backlog');
    const task = requireTask(await loadView(root, record), id);
    const run = await requireOpen(root, record, terminal.warn);
    const { repository, journal } = run;
    const backlog = run.backlog.current;
    const commits = await ownCommits(repository, journal.state, backlog, run.config.loop.plan_file);
    if (!commits.some((one) => keysOf(one).includes(keyOf(task))))
      throw new KelixError(
        `${task.id} has no commit of its own on ${journal.state.branch}, so there is nothing to drop.`,
        1,
      );
    await run.branch.requireMovable();
    const inBase = await iterationsInBase(run);
    const requireUnmerged = (going: OwnCommit[]) => {
      const merged = going.find(({ landing }) => landing && inBase.has(landing.iteration))?.landing?.task.id;
      if (merged)
        throw new KelixError(
          `${journal.state.baseBranch} has the work of ${merged} already. Undo it there with \`git revert\`.`,
          1,
        );
    };
    requireUnmerged(commits.filter((one) => keysOf(one).includes(keyOf(task))));
    return withRestacker(run, terminal, async (restacker) => {
      const result = await without(task, { repository, restacker, backlog, commits });
      if (!options.withDependents) refuseIfNeeded(task, result, backlog);
      requireUnmerged(result.dropped);
      await requireGreen(restacker, task, result, commits);
      return takeOff(run, task, result, commits);
    });
  });
}

function refuseIfNeeded(task: Task, { needing }: Without, { tasks }: Backlog): void {
  if (needing.size === 0) return;
  const lines = [...needing].map(
    ([key, why]) => `  ${tasks.find((one) => keyOf(one) === key)?.id ?? 'a removed task'}: ${why}`,
  );
  const command = `kelix drop ${shellQuote(task.id)} --with-dependents`;
  throw new KelixError(
    [`other work needs ${task.id}, so nothing was changed:`, ...lines, `\`${command}\` drops that too.`].join('\n'),
    1,
  );
}

/** A task's commit has just been checked, and one of the owner's has not. */
async function requireGreen(restacker: Restacker, task: Task, { stack }: Without, commits: OwnCommit[]): Promise<void> {
  const last = commits.findLast(({ commit }) => stack.moved.has(commit));
  const failure = last && !last.landing && (await restacker.checkTip(stack.tip)).failure;
  if (failure)
    throw new KelixError(`your own commits need ${task.id}: without that ${failure.reason}. Nothing was changed.`, 1);
}

async function takeOff(
  run: OpenRun,
  task: Task,
  { stack, dropped, needing }: Without,
  commits: OwnCommit[],
): Promise<string> {
  const { repository, journal, backlog, branch } = run;
  const { state } = journal;
  const iterations = dropped.flatMap(({ landing }) => landing?.iteration ?? []);
  const refOf = ({ landing }: OwnCommit) => `${droppedRef(state.id)}/${landing?.iteration}`;
  for (const one of dropped) await repository.publish(one.commit, `+${refOf(one)}`);
  const tasks = backlog.current.tasks.filter((one) => one.id === task.id || needing.has(keyOf(one)));
  const showOf = (one: Task) =>
    `git show ${dropped
      .filter((commit) => keysOf(commit).includes(keyOf(one)))
      .map(refOf)
      .join(' ')}`;
  const changes: TaskChange[] = [
    ...[...new Set(dropped.flatMap(keysOf))].map((key) => ({ kind: 'reopened' as const, key })),
    ...tasks.map((one) =>
      block(
        one,
        `${DROPPED}. \`${showOf(one)}\` has its work, and \`kelix retry ${shellQuote(one.id)}\` has it done again.`,
      ),
    ),
  ];
  const alreadyOff = [...state.landings].flatMap(([iteration, { onBranch }]) => (onBranch ? [] : iteration));
  const ids = some(
    tasks.map(({ id }) => id),
    10,
  );
  const moved = movedLandings(commits, stack.moved);
  await branch.rewrite({
    commit: stack.tip,
    why: `dropped ${ids}`,
    offBranch: [...alreadyOff, ...iterations],
    changes,
    moved,
  });
  const rest = moved.length ? ` The ${count(moved.length, 'commit')} after it passed the checks again.` : '';
  return `Dropped ${ids} from ${state.branch}.${rest}\n  \`${showOf(task)}\` still has the work.`;
}
