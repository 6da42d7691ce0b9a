import { existsSync } from 'node:fs';
import { loadConfig } from '../config/load.ts';
import { Checkout } from '../git/checkout.ts';
import { processOwner, workspaceOf } from '../git/layout.ts';
import { endTree } from '../process/tree.ts';
import { scrub } from '../secrets/secrets.ts';
import { allRuns, openJournal, type RunRecord } from '../state/journal.ts';
import { withLock } from '../state/lock.ts';
import { attemptsRef, parkedRef, snapshotRef, standingOf } from '../state/merge-state.ts';
import { remove } from '../util/files.ts';

export interface Cleaned {
  id: string;
  removed: boolean;
  why: string;
}

/** Removes the branches, refs and workspaces of runs that are over. Their records stay, for memory and reports. */
export async function cleanRuns(root: string, force: boolean): Promise<Cleaned[]> {
  const planFile = loadConfig(root).loop.plan_file;
  const checkout = await Checkout.open(root);
  return withLock(root, 'clean', async () => {
    await endTree({ mark: processOwner(root) });
    const allRefs = await checkout.refs('refs/kelix');
    const results: Cleaned[] = [];
    for (const run of allRuns(root)) {
      const { id, branch } = run.state;
      const branchTip = await checkout.tipOf(branch);
      const refs = allRefs.filter(
        (ref) => ref.startsWith(`${attemptsRef(id)}/`) || ref === parkedRef(id) || ref === snapshotRef(id),
      );
      if (!branchTip && !refs.length && !existsSync(workspaceOf(root, id))) continue;
      const why = await fateOf(checkout, run, branchTip, planFile);
      const obstacle =
        branchTip && (await checkout.isCheckedOut(branch))
          ? 'its branch is checked out'
          : why === 'unmerged' && !force
            ? 'it is not merged (--force removes it anyway)'
            : undefined;
      results.push({ id, removed: !obstacle, why: obstacle ?? why });
      if (obstacle) continue;
      // Without its branch, nothing else would tell a merged run from a discarded one.
      if (why === 'merged' && !run.state.merged)
        openJournal(run, { clean: scrub }).emit({ type: 'merged', commit: await checkout.head() });
      const doomed = [...refs, ...(branchTip ? [`refs/heads/${branch}`] : [])];
      await checkout.git(['update-ref', '--stdin'], { input: doomed.map((ref) => `delete ${ref}\n`).join('') });
      remove(workspaceOf(root, id));
    }
    return results;
  });
}

async function fateOf(
  checkout: Checkout,
  { state }: RunRecord,
  branchTip: string | undefined,
  planFile: string,
): Promise<string> {
  // The owner may have committed on the branch after merging it.
  const moved = branchTip !== undefined && branchTip !== state.tip && branchTip !== state.published;
  const { kind } = await standingOf(checkout, { ...state, merged: state.merged && !moved }, planFile);
  if (kind !== 'open') return kind;
  return state.lastIteration === 0 && !moved ? 'empty' : 'unmerged';
}
