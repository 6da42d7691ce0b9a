import { existsSync } from 'node:fs';
import { type MergeState, mergeStateOf } from '../../branch/merge-state.ts';
import { Runs } from '../../branch/runs.ts';
import { loadConfig } from '../../config/load.ts';
import { Checkout } from '../../git/checkout.ts';
import { processOwner, workspaceOf } from '../../git/layout.ts';
import { attemptsRef, droppedRef, parkedRef, pushedRef, snapshotRef } from '../../git/refs.ts';
import { endTree } from '../../process/tree.ts';
import { withLock } from '../../project/lock.ts';
import { allRuns, openJournal, type RunRecord } from '../../state/journal.ts';
import type { RunState } from '../../state/state.ts';
import { remove } from '../../util/files.ts';

export interface Cleaned {
  id: string;
  removed: boolean;
  why: string;
}

/** Removes the branches, refs and workspaces of runs that are over. Their folders stay, for memory and reports. */
export async function cleanRuns(root: string, force: boolean, runId?: string): Promise<Cleaned[]> {
  const planFile = loadConfig(root).loop.plan_file;
  const checkout = await Checkout.open(root);
  return withLock(root, 'clean', async () => {
    await endTree({ mark: processOwner(root) });
    const results: Cleaned[] = [];
    const runs = await Runs.of(checkout, planFile);
    for (const run of runId ? [runs.named(runId)] : allRuns(root)) {
      const { id, branch } = run.state;
      const refs = await checkout.refs(
        `refs/heads/${branch}`,
        attemptsRef(id),
        parkedRef(id),
        snapshotRef(id),
        pushedRef(id),
        ...(force ? [droppedRef(id)] : []),
      );
      if (refs.length || existsSync(workspaceOf(root, id)))
        results.push(await cleanRun(checkout, run, { refs, planFile, force }));
    }
    return results;
  });
}

async function cleanRun(
  checkout: Checkout,
  run: RunRecord,
  { refs, planFile, force }: { refs: string[]; planFile: string; force: boolean },
): Promise<Cleaned> {
  const { id, branch, mergedAs } = run.state;
  if (await checkout.isCheckedOut(branch)) return { id, removed: false, why: 'its branch is checked out' };
  const why = await reasonToClean(checkout, run, planFile);
  if (why === 'unmerged' && !force) return { id, removed: false, why: 'it is not merged (--force removes it anyway)' };
  const only = force ? undefined : await onlyCopy(checkout, run.state, why);
  if (only) return { id, removed: false, why: `${only} (--force removes it anyway)` };
  // Without its branch, nothing else would tell a merged run from a discarded one.
  if (why === 'merged' && !mergedAs)
    openJournal(run).emit({ type: 'merged', commit: await checkout.head(), byHand: true });
  await checkout.git(['update-ref', '--stdin'], { input: refs.map((ref) => `delete ${ref}\n`).join('') });
  remove(workspaceOf(checkout.root, id));
  return { id, removed: true, why };
}

/** Asks git whether work would be lost, whatever the journal says. */
async function onlyCopy(
  checkout: Checkout,
  { id, branch, ownerHead, baseBranch }: RunState,
  why: string,
): Promise<string | undefined> {
  const [tip, parked] = [await checkout.tipOf(branch), await checkout.resolve(parkedRef(id))];
  if (parked && parked !== tip && !(await checkout.isOnOwnersBranch(parked)))
    return `only ${parkedRef(id)} holds its newest work`;
  if (!tip || why === 'empty' || (await checkout.isOnOwnersBranch(tip))) return undefined;
  for (const { detachedAt } of await checkout.worktrees()) {
    const isOfRun =
      detachedAt && !(await checkout.isAncestor(detachedAt, ownerHead)) && (await checkout.isAncestor(detachedAt, tip));
    if (isOfRun || (detachedAt && baseBranch === null)) return 'its work is checked out, but is on no other branch';
  }
  return undefined;
}

async function reasonToClean(
  checkout: Checkout,
  { state }: RunRecord,
  planFile: string,
): Promise<Exclude<MergeState, 'open'> | 'empty' | 'unmerged'> {
  const branchTip = await checkout.tipOf(state.branch);
  // The owner may have committed on the branch after merging it.
  const moved = branchTip !== undefined && branchTip !== state.tip && branchTip !== state.published;
  const mergeState = await mergeStateOf(checkout, { ...state, mergedAs: moved ? undefined : state.mergedAs }, planFile);
  if (mergeState !== 'open') return mergeState;
  // A run without iterations may still carry the ticks and notes of an earlier one.
  const hasRecords = state.outcomes.ended.size + state.outcomes.filed.length + state.records.size > 0;
  return state.lastIteration === 0 && !moved && !hasRecords ? 'empty' : 'unmerged';
}
