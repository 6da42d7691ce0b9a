import { requireTask } from '../../backlog/file.ts';
import { block, type TaskChange } from '../../backlog/overlay.ts';
import { type Backlog, DROPPED, keyOf, type Task } from '../../backlog/task.ts';
import { type ToDrop, type Without, without } from '../../branch/drop.ts';
import { commitsOfTask } from '../../branch/history.ts';
import { requireMovable } from '../../branch/move.ts';
import type { OpenRun } from '../../branch/open-run.ts';
import { keysOf, movedLandings, type OwnCommit, ownCommits } from '../../branch/own-commits.ts';
import { readOwner } from '../../branch/owner.ts';
import { rewrite } from '../../branch/run-branch.ts';
import type { Standing } from '../../branch/standing.ts';
import { droppedRef } from '../../git/refs.ts';
import type { Project } from '../../project/project.ts';
import type { RunState } from '../../state/state.ts';
import { KelixError } from '../../util/errors.ts';
import { count, shellQuote, some } from '../../util/text.ts';
import { keepingRecords, requireOpen, standingNow, type Terminal, withOpenRun, withRuns } from './open-run.ts';

export interface DropOptions {
  runId?: string;
  withDependents?: boolean;
}

/** `kelix drop`. Says what it did. */
export function dropTask(project: Project, id: string, options: DropOptions, terminal: Terminal): Promise<string> {
  return withRuns(project, 'drop', terminal.show, async (runs) => {
    const journal = await requireOpen(runs, await runs.requireOwn(options.runId, 'backlog'), terminal);
    return withOpenRun(project, journal, terminal, (run) => drop(run, id, options));
  });
}

async function drop(run: OpenRun, id: string, { withDependents }: DropOptions): Promise<string> {
  const { project, repository, journal, backlog } = run;
  const { state } = journal;
  const hadRecords = state.recordsLeftOut !== 'yes';
  backlog.takeRequests();
  const task = requireTask({ backlog: backlog.current, planFile: project.planFile }, id);
  const standing = await standingNow(run);
  const isOfTask = (one: Partial<OwnCommit>) => keysOf(one).includes(keyOf(task));
  const own = await ownCommits({ ...project, checkout: repository }, state);
  const landed = [...state.landings].map(([iteration, landing]) => ({ iteration, landing })).filter(isOfTask);
  const isMerged = ({ iteration = -1 }: Pick<OwnCommit, 'iteration'>) => standing.landings.get(iteration) === 'merged';
  const inBase = await commitsOfTask(repository, state.ownerHead, task);
  const isRevision =
    task.notes.revise !== undefined &&
    own.some((one) => isOfTask(one) && !isMerged(one)) &&
    [...landed.filter(isMerged).map(({ landing }) => landing), ...inBase].some(({ finishes }) =>
      finishes.includes(keyOf(task)),
    );
  if (!isRevision) requireUnmerged(state, standing, landed);
  // The merged commits of a revised task stay, as if they were the owner's.
  const commits = own.map((one) => (isOfTask(one) && isMerged(one) ? { commit: one.commit, merges: [] } : one));
  if (!commits.some(isOfTask))
    throw new KelixError(`${task.id} has no commit of its own on ${state.branch}, so there is nothing to drop.`, 1);
  requireMovable(await readOwner(project.checkout), state.branch, state.published);
  const result = await without(run, { task, commits, isRevision });
  if (!withDependents) refuseIfNeeded(task, result, backlog.current);
  requireUnmerged(state, standing, result.dropped);
  return keepingRecords(run, () => takeOff(run, { task, commits, isRevision }, result), hadRecords);
}

function requireUnmerged(
  { baseBranch }: RunState,
  { landings, unpulled }: Standing,
  going: Pick<OwnCommit, 'iteration' | 'landing'>[],
): void {
  for (const { iteration = -1, landing } of going) {
    if (landings.get(iteration) === 'merged')
      throw new KelixError(
        `${baseBranch} has the work of ${landing?.task.id} already. Undo it there with \`git revert\`.`,
        1,
      );
    if (unpulled.includes(iteration))
      throw new KelixError(
        `the pull request of ${landing?.task.id} is merged. Pull that, and undo it with \`git revert\`.`,
        1,
      );
  }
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

async function takeOff(
  run: OpenRun,
  { task, commits, isRevision }: ToDrop,
  { stack, dropped, needing }: Without,
): Promise<string> {
  const { repository, journal, backlog } = run;
  const { state } = journal;
  const iterations = dropped.flatMap(({ iteration }) => iteration ?? []);
  const refOf = ({ iteration }: OwnCommit) => `${droppedRef(state.id)}/${iteration}`;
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
      isRevision && one.id === task.id
        ? { kind: 'done' as const, key: keyOf(one) }
        : block(
            one,
            `${DROPPED}. \`${showOf(one)}\` has its work, and \`kelix retry ${shellQuote(one.id)}\` has it done again.`,
          ),
    ),
  ];
  const alreadyOff = [...state.landings].flatMap(([iteration, { onBranch }]) => (onBranch ? [] : iteration));
  const ids = some(
    tasks.map(({ id }) => (isRevision && id === task.id ? `the revision of ${id}` : id)),
    10,
  );
  const moved = movedLandings(commits, stack.moved);
  await rewrite(run, {
    commit: stack.tip,
    why: `dropped ${ids}`,
    offBranch: [...alreadyOff, ...iterations],
    changes,
    moved,
  });
  const rest = moved.length ? ` The ${count(moved.length, 'commit')} after it passed the checks again.` : '';
  return `Dropped ${ids} from ${state.branch}.${rest}\n  \`${showOf(task)}\` still has the work.`;
}
