import { requireTask } from '../../backlog/file.ts';
import { block, type TaskChange } from '../../backlog/overlay.ts';
import { ancestorsOf, type Backlog, DROPPED, keyOf, type Task } from '../../backlog/task.ts';
import { stillDone, type ToDrop, type Without, without } from '../../branch/drop.ts';
import { commitsOfTask } from '../../branch/history.ts';
import { requireMovable } from '../../branch/move.ts';
import type { OpenRun } from '../../branch/open-run.ts';
import { keysOf, movedLandings, type OwnCommit, ownCommits } from '../../branch/own-commits.ts';
import { readOwner } from '../../branch/owner.ts';
import { rewrite } from '../../branch/run-branch.ts';
import type { Runs } from '../../branch/runs.ts';
import type { Standing } from '../../branch/standing.ts';
import { droppedRef } from '../../git/refs.ts';
import { markDropped } from '../../memory/episodes.ts';
import type { Project } from '../../project/project.ts';
import { scrub } from '../../secrets/secrets.ts';
import type { RunRecord } from '../../state/journal.ts';
import type { RunState } from '../../state/state.ts';
import { KelixError } from '../../util/errors.ts';
import { count, oneLine, shellQuote, some } from '../../util/text.ts';
import { editOwnersBacklog } from '../backlog/editor.ts';
import { keepingRecords, requireOpen, standingNow, type Terminal, withOpenRun, withRuns } from './open-run.ts';

export interface DropOptions {
  runId?: string;
  withDependents?: boolean;
  reason?: string;
}

/** `kelix drop`. Says what it did. */
export function dropTask(project: Project, id: string, options: DropOptions, terminal: Terminal): Promise<string> {
  return withRuns(project, 'drop', terminal.show, async (runs) => {
    const journal = await requireOpen(runs, await runs.requireOwn(options.runId, 'backlog'), terminal);
    return withOpenRun(project, journal, terminal, (run) => drop(run, runs, id, options));
  });
}

async function drop(
  run: OpenRun,
  runs: Runs,
  id: string,
  { withDependents, reason = '' }: DropOptions,
): Promise<string> {
  const { project, repository, journal, backlog } = run;
  const { state } = journal;
  const hadRecords = state.recordsLeftOut !== 'yes';
  backlog.takeRequests();
  const task = requireTask({ backlog: backlog.current, planFile: project.planFile }, id);
  const standing = await standingNow(run);
  const isOfTask = (one: Partial<OwnCommit>) => keysOf(one).includes(keyOf(task));
  const own = await ownCommits(repository, project.planFile, state);
  const landed = [...state.landings].map(([iteration, landing]) => ({ iteration, landing })).filter(isOfTask);
  const isMerged = ({ iteration = -1 }: Pick<OwnCommit, 'iteration'>) => standing.landings.get(iteration) === 'merged';
  const revised = await revisedOf(run, runs);
  if (!revised.includes(task) || !own.some((one) => isOfTask(one) && !isMerged(one)))
    requireUnmerged(state, standing, landed);
  // The merged commits of a revised task stay, as if they were the owner's.
  const stays = (one: OwnCommit) => isMerged(one) && revised.some((other) => keysOf(one).includes(keyOf(other)));
  const commits = own.map((one) => (stays(one) ? { commit: one.commit, merges: [] } : one));
  if (!commits.some(isOfTask))
    throw new KelixError(`${task.id} has no commit of its own on ${state.branch}, so there is nothing to drop.`, 1);
  requireMovable(await readOwner(project.checkout), state.branch, state.published);
  const result = await without(run, { task, commits, revised });
  if (!withDependents) refuseIfNeeded(task, result, backlog.current);
  requireUnmerged(state, standing, result.dropped);
  const why = oneLine(scrub(reason), 2000).replace(/\.$/, '');
  return keepingRecords(run, () => takeOff(run, { task, commits, revised }, result, why), hadRecords);
}

/** The tasks with a revision whose first work is merged. A squash may have no trailers, and a clone has no journals. */
async function revisedOf({ repository, journal, backlog }: OpenRun, runs: Runs): Promise<Task[]> {
  const revised: Task[] = [];
  for (const task of backlog.current.tasks.filter(({ notes }) => notes.revise)) {
    const isMerged = async (run: RunRecord) => {
      const finishing = [...run.state.landings].filter(([, { finishes }]) => finishes.includes(keyOf(task)));
      const standing = finishing.length ? await runs.standingOf(run) : undefined;
      return finishing.some(([iteration]) => standing?.landings.get(iteration) === 'merged');
    };
    const inBase = await commitsOfTask(repository, journal.state.ownerHead, task);
    if (inBase.some(({ finishes }) => finishes.includes(keyOf(task))) || (await runs.find(isMerged)))
      revised.push(task);
  }
  return revised;
}

/** Undoes the request in the owner's file. Its note would be asked for again, and its open box would outlast the run. */
function withdrawRevisions(root: string, done: Task[]): Promise<void> {
  return editOwnersBacklog(root, ({ owners, change }) => {
    const own = owners.tasks.filter((one) => done.some((task) => keyOf(task) === keyOf(one)));
    const open = owners.tasks.filter((one) => one.status !== 'done' && !own.includes(one));
    const above = open.flatMap((one) => ancestorsOf(owners, one));
    change(own.map((task) => ({ task, revise: '', status: above.includes(task) ? undefined : 'done' })));
  });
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
  { task, commits, revised }: ToDrop,
  { stack, dropped, needing }: Without,
  reason: string,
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
  const done = stillDone(backlog.current, tasks, revised);
  const changes: TaskChange[] = [
    ...[...new Set(dropped.flatMap(keysOf))].map((key) => ({ kind: 'reopened' as const, key })),
    ...done.map((one) => ({ kind: 'done' as const, key: keyOf(one) })),
    ...tasks
      .filter((one) => !revised.includes(one))
      .map((one) =>
        block(
          one,
          `${DROPPED}${reason && one.id === task.id ? `: ${reason}` : ''}. \`${showOf(one)}\` has its work, and \`kelix retry ${shellQuote(one.id)}\` gives it to an agent again.`,
        ),
      ),
  ];
  const alreadyOff = [...state.landings].flatMap(([iteration, { onBranch }]) => (onBranch ? [] : iteration));
  const ids = some(
    tasks.map((one) => (revised.includes(one) ? `the revision of ${one.id}` : one.id)),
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
  markDropped(run.project.root, state.id, iterations, reason && `${task.id}: ${reason}`);
  if (done.length) {
    await withdrawRevisions(run.project.root, done);
    await backlog.refresh(await run.project.checkout.branch());
  }
  const rest = moved.length ? ` The ${count(moved.length, 'commit')} after it passed the checks again.` : '';
  return `Dropped ${ids} from ${state.branch}.${rest}\n  \`${showOf(task)}\` still has the work.`;
}
