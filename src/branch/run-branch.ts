import { isRecordPath } from '../config/paths.ts';
import { parkedRef } from '../git/refs.ts';
import type { RunEvent } from '../state/events.ts';
import { KelixError } from '../util/errors.ts';
import { some } from '../util/text.ts';
import { readStanding } from './facts.ts';
import { CannotMove, moveRunBranch } from './move.ts';
import type { OpenRun } from './open-run.ts';
import { type Owner, readOwner, readRenames, tipOf } from './owner.ts';
import { readOwnerMove } from './owner-move.ts';
import { renamingOf } from './renames.ts';
import { commitsBetween } from './tripwire.ts';

// Keeps the run's tip and its branch in the owner's repository in step.

export class BranchDeleted extends KelixError {}

export type TipMoved = Omit<Extract<RunEvent, { type: 'tip_moved' }>, 'type'>;

/** Moves the branch forward to the tip. While it may not move, the tip is parked beside it. */
export async function publish(run: Pick<OpenRun, 'repository' | 'journal'>): Promise<void> {
  const { repository, journal } = run;
  const { id, published: from, tip, parked, unchecked, isAuto } = journal.state;
  if (tip === from || isAuto) return;
  try {
    const result = { type: 'published', commit: tip, parked: false } as const;
    if (tip !== unchecked) return await moveRunBranch(run, { from, to: tip, result });
  } catch (error) {
    if (!(error instanceof CannotMove)) throw error;
  }
  if (parked === tip) return;
  await repository.publish(tip, `+${parkedRef(id)}`);
  journal.emit({ type: 'published', commit: tip, parked: true });
}

/** Puts the branch onto commits that do not descend from it. The records are left out, to land anew. */
export function rewrite(run: OpenRun, event: TipMoved): Promise<void> {
  const { published: from, tip: old } = run.journal.state;
  const result = { type: 'tip_moved', ...event, adopted: event.commit, recordsLost: true } as const;
  return moveRunBranch(run, { from, to: event.commit, old, result });
}

/** Takes in what the owner did to the run branch. */
export async function takeInMove(run: OpenRun): Promise<void> {
  const { project, repository, journal } = run;
  const { state } = journal;
  const { published, tip } = state;
  if (!published) return;
  const owner = await readOwner(project.checkout);
  const renamed = !tipOf(owner, state.branch) && renamingOf(state, owner, await readRenames(project.checkout));
  if (renamed) journal.emit(renamed);
  const theirs = tipOf(owner, state.branch);
  if (theirs === published) return;
  if (!theirs) throw new BranchDeleted(`the branch ${state.branch} was deleted, which discards this run.`, 1);
  if (theirs === tip) return journal.emit({ type: 'published', commit: tip, parked: false });
  await refuseAgentCommits(run, published, theirs);
  // A merge that never reached the branch holds no work of its own, and is made anew.
  const isContained = tip === published || tip === state.unchecked || (await repository.isAncestor(tip, theirs));
  await adopt(run, owner, {
    from: published,
    to: theirs,
    commit: isContained ? theirs : await join(run, published, theirs),
  });
}

async function adopt(run: OpenRun, owner: Owner, { from, to, commit }: Record<'from' | 'to' | 'commit', string>) {
  const { project, repository, journal, records } = run;
  const { planFile } = project;
  const { state } = journal;
  const { branch, baseBranch, ownerHead } = state;
  const move = { from, to, planFile, baseTip: tipOf(owner, baseBranch) };
  const { edits, rewritten, reworded } = await readOwnerMove(repository, state, move);
  const { dropped, changes, mergedIn } = await readStanding(project, state, owner, 'open');
  // A merge would read a commit of the owner's that is no longer taken in as the run's deletion.
  const head = (await repository.mergeBase(ownerHead, commit)) ?? state.base;
  journal.emit({
    type: 'tip_moved',
    commit,
    why: `took in your changes to ${branch}`,
    adopted: to,
    owner: head === ownerHead ? undefined : { head },
    offBranch: dropped,
    merged: rewritten ? [...mergedIn].map(([iteration, id]) => ({ iteration, commit: id })) : undefined,
    changes,
    records: records.store(edits),
    recordsLost: rewritten,
  });
  if (reworded.length)
    journal.emit({
      type: 'warning',
      message: `Your edit to ${some(reworded)} on ${branch} is not used: only ticks and new tasks are read there. Make it in ${planFile} on ${baseBranch ?? 'your own branch'}.`,
      lasting: true,
    });
}

/** Without a sandbox an agent can reach the branch by its path. What it puts there is not the owner's. */
async function refuseAgentCommits(run: OpenRun, published: string, theirs: string): Promise<void> {
  const { all, marked } = await commitsBetween(run.project.checkout, published, theirs);
  if (marked.length === 0) return;
  let advice = 'Remove that from the branch, then run again.';
  try {
    if (marked.length === all) {
      await moveRunBranch(run, { from: theirs, to: published, old: theirs, result: { type: 'move_ended' } });
      advice = 'The branch is back where it was.';
    }
  } catch (error) {
    if (!(error instanceof CannotMove)) throw error;
  }
  const { branch } = run.journal.state;
  throw new KelixError(
    `the tripwire halted the run: an agent put unverified work (${some(marked)}) on ${branch}. ${advice}`,
    1,
  );
}

/** Merges the owner's commits with work that had not reached the branch. */
async function join({ project, repository, journal, committer }: OpenRun, published: string, theirs: string) {
  const { id, branch, tip } = journal.state;
  const { tree, conflicts } = await repository.mergeSince(published, tip, theirs);
  const { code, records } = splitConflicts(conflicts, project.planFile);
  if (code.length) {
    await repository.publish(tip, `+${parkedRef(id)}`);
    throw new KelixError(
      `your commits on ${branch} conflict with the run's in ${some(code)}. On that branch run \`git merge ${parkedRef(id)}\`, then run again.`,
      1,
    );
  }
  const files = await repository.versionsIn(tip, records);
  const message = `kelix: take in the owner's commits on ${branch}`;
  return committer.commit({ tree, parents: [tip, theirs], message, files });
}

/** A conflict in the records stops nothing, since they are written anew. */
export const splitConflicts = (conflicts: string[], planFile: string): Record<'code' | 'records', string[]> => ({
  code: conflicts.filter((path) => !isRecordPath(path, planFile)),
  records: conflicts.filter((path) => isRecordPath(path, planFile)),
});
