import { existsSync } from 'node:fs';
import { type Backlog, keyOf } from '../../backlog/task.ts';
import { tipOf } from '../../branch/owner.ts';
import type { Runs } from '../../branch/runs.ts';
import { branchTipOf, type Standing } from '../../branch/standing.ts';
import { workspaceOf } from '../../git/layout.ts';
import { attemptsRef, beforeRef, droppedRef, parkedRef, pushedRef, RUN_BRANCH, snapshotRef } from '../../git/refs.ts';
import type { Project } from '../../project/project.ts';
import { viewOf } from '../../report/view.ts';
import { eventsOf, type IterationEnded } from '../../state/events.ts';
import { type Listener, openJournal, type RunRecord } from '../../state/journal.ts';
import { isWithin, remove } from '../../util/files.ts';
import { some } from '../../util/text.ts';
import { withRuns } from './open-run.ts';

export interface CleanOptions {
  force?: boolean;
  runId?: string;
}

export interface Cleaned {
  id: string;
  removed: boolean;
  why: string;
}

/** Removes the branches, refs and workspaces of runs that are over. Their folders stay, for memory and reports. */
export function cleanRuns(project: Project, { force = false, runId }: CleanOptions, listener: Listener) {
  return withRuns(project, 'clean', listener, async (runs): Promise<Cleaned[]> => {
    const { backlog } = await viewOf(runs);
    const results: Cleaned[] = [];
    for await (const run of runId ? [await runs.named(runId)] : runs.all()) {
      const result = await cleanRun(runs, run, { backlog, force });
      if (result) results.push({ id: run.state.id, ...result });
    }
    return results;
  });
}

/** Undefined if it has left nothing that could go. */
async function cleanRun(runs: Runs, run: RunRecord, { backlog, force }: { backlog: Backlog; force: boolean }) {
  const { project, owner } = runs;
  const { state } = run;
  const { id, branch } = state;
  const under = (...folders: string[]) => [...owner.refs].filter(([ref]) => folders.some((one) => isWithin(one, ref)));
  const own = under(attemptsRef(id), parkedRef(id), snapshotRef(id), pushedRef(id));
  const workspace = workspaceOf(project.root, id);
  const tip = branchTipOf(state, owner);
  const former = force ? under(droppedRef(id), beforeRef(id)) : [];
  if (!tip && own.length + former.length === 0 && !existsSync(workspace)) return undefined;

  const standing = await runs.standingOf(run);
  const obstacle = await obstacleTo(runs, run, standing, force);
  if (obstacle) return { removed: false, why: obstacle };
  const attempts = force ? [] : await unfinishedAttempts(runs, run, backlog);
  // A pushed branch may be all that is left of work which is not merged.
  const isSpared = (ref: string) =>
    attempts.some(({ attempt }) => attempt?.ref === ref) ||
    (!force && standing.dropped.length > 0 && isWithin(pushedRef(id), ref));
  const refs = [...own.filter(([ref]) => !isSpared(ref)), ...former];
  if (tip && RUN_BRANCH.test(branch)) refs.push([`refs/heads/${branch}`, tip]);
  // An attempt that may hold a secret is only there.
  const keepsWorkspace = attempts.some(({ attempt }) => !attempt?.ref);
  if (refs.length === 0 && (keepsWorkspace || !existsSync(workspace))) return undefined;

  if (standing.run === 'merged') noteMerge(runs, run, standing);
  const input = refs.map(([ref, commit]) => `delete ${ref} ${commit}\n`).join('');
  await project.checkout.git(['update-ref', '--stdin'], { input });
  if (!keepsWorkspace) remove(workspace);
  return { removed: true, why: describeCleaned(isEmpty(runs, run) ? 'empty' : 'unmerged', standing, attempts) };
}

function describeCleaned(ifOpen: string, { run }: Standing, attempts: IterationEnded[]): string {
  const tasks = some([...new Set(attempts.map(({ task }) => task.id))], 10);
  return `${run === 'open' ? ifOpen : run}${tasks && `. The attempts at ${tasks} stay until that is done`}`;
}

async function obstacleTo(runs: Runs, run: RunRecord, standing: Standing, force: boolean): Promise<string | undefined> {
  const { branch } = run.state;
  const isOwn = RUN_BRANCH.test(branch);
  if (isOwn && runs.owner.branches.get(branch)?.isCheckedOut) return 'its branch is checked out';
  const isUnmerged = standing.run === 'open' && !isEmpty(runs, run);
  if (isUnmerged && !isOwn)
    return `it is not merged, and you have renamed its branch to ${branch}. Delete that to discard it`;
  if (force) return undefined;
  const why = isUnmerged ? 'it is not merged' : await onlyCopy(runs, run, standing);
  return why && `${why} (--force removes it anyway)`;
}

/** A run without iterations may still carry the ticks, notes and attempts of an earlier one. */
function isEmpty({ owner }: Runs, { state }: RunRecord): boolean {
  const { lastIteration, outcomes, records, work, holds, ownerHead } = state;
  const carried = outcomes.ended.size + outcomes.filed.length + records.size + work.size + holds.size;
  return lastIteration + carried === 0 && (branchTipOf(state, owner) ?? ownerHead) === ownerHead;
}

/** Asks git whether work would be lost, whatever the journal says. */
async function onlyCopy(
  { project, owner }: Runs,
  { state }: RunRecord,
  standing: Standing,
): Promise<string | undefined> {
  const { checkout } = project;
  const { id, branch, ownerHead, baseBranch, unchecked } = state;
  const [tip, parked] = [branchTipOf(state, owner), owner.refs.get(parkedRef(id))];
  if (standing.isOnlyHere) return `${owner.branch} has its work, but ${baseBranch} has not`;
  const isMerged = standing.run === 'merged' && parked === state.tip;
  if (parked && ![tip, unchecked].includes(parked) && !isMerged && !(await checkout.isOnOwnersBranch(parked, branch)))
    return `only ${parkedRef(id)} holds its newest work`;
  if (!tip || standing.run === 'open' || (await checkout.isOnOwnersBranch(tip, branch))) return undefined;
  for (const { detachedAt } of await checkout.worktrees()) {
    const isOfRun =
      detachedAt && !(await checkout.isAncestor(detachedAt, ownerHead)) && (await checkout.isAncestor(detachedAt, tip));
    if (isOfRun || (detachedAt && baseBranch === null)) return 'its work is checked out, but is on no other branch';
  }
  return undefined;
}

/** The iterations that left files for a task which is still open or blocked. */
async function unfinishedAttempts(
  runs: Runs,
  { state, events }: RunRecord,
  { tasks }: Backlog,
): Promise<IterationEnded[]> {
  const isHere = await runs.startedHere(state);
  const isUnfinished = ({ task: { id, key } }: IterationEnded) => {
    if (state.goal !== undefined) return state.end?.status !== 'completed';
    const task = tasks.find((one) => keyOf(one) === key) ?? tasks.find((one) => one.id === id);
    if (task && isHere) return task.status !== 'done';
    // Another branch has another backlog.
    return !isHere && state.outcomes.ended.get(key)?.kind !== 'done' && task?.status !== 'done';
  };
  return eventsOf(events, 'iteration_ended').filter((ended) => ended.attempt && isUnfinished(ended));
}

/** Without its branch, nothing else would tell a merged run from a discarded one. */
function noteMerge({ owner }: Runs, run: RunRecord, { isUndelivered, isOnlyHere, changes }: Standing): void {
  if (run.state.mergedAs && !isUndelivered) return;
  const journal = openJournal(run);
  if (changes.length) journal.emit({ type: 'tasks_changed', changes });
  const { mergedAs, mergedInto, baseBranch, tip } = run.state;
  const into = (!isOnlyHere && tipOf(owner, baseBranch) ? baseBranch : owner.branch) ?? undefined;
  const where = mergedAs
    ? { commit: mergedAs, into: mergedInto }
    : { commit: tipOf(owner, into ?? null) ?? owner.head ?? tip, into };
  journal.emit({ type: 'merged', ...where, byHand: true, lacksRecords: isUndelivered });
}
