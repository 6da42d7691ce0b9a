import { isRecordPath } from '../config/paths.ts';
import type { Checkout } from '../git/checkout.ts';
import { RUN_BRANCH } from '../git/refs.ts';
import { hasCode, type RunState } from '../state/state.ts';

/** What has become of a run's branch in the owner's repository. */
export type MergeState = 'open' | 'merged' | 'discarded';

export async function mergeStateOf(checkout: Checkout, state: RunState, planFile: string): Promise<MergeState> {
  const branchTip = await checkout.tipOf(state.branch);
  // The owner may have undone the merge. One into a detached HEAD is on no branch.
  const isKept = async (merge: string) =>
    (await checkout.isOnOwnersBranch(merge)) ||
    (state.baseBranch === null && (await checkout.isAncestor(merge, 'HEAD')));
  if (state.mergedAs && (!branchTip || (await isKept(state.mergedAs)))) return 'merged';
  if (!state.published) return 'open';
  const work = branchTip && branchTip !== state.published ? branchTip : state.tip;
  const heads = state.hasOwnCommits && work !== state.ownerHead ? await mergeTargets(checkout, state) : [];
  for (const head of heads) {
    if (await checkout.isAncestor(work, head)) return 'merged';
    if (hasCode(state) && (await isSquashed(checkout, { head, work, planFile }))) return 'merged';
  }
  return branchTip ? 'open' : 'discarded';
}

/** The tips of the branch that the run started from and of the one that is checked out, if they have moved. */
async function mergeTargets(checkout: Checkout, { baseBranch, ownerHead }: RunState): Promise<string[]> {
  const current = await checkout.branch();
  // A detached HEAD is mostly a look at the run's own commits.
  const isTarget = !RUN_BRANCH.test(current ?? '') && (current !== null || baseBranch === null);
  const heads = [baseBranch && (await checkout.tipOf(baseBranch)), isTarget && (await checkout.resolve('HEAD'))];
  return [...new Set(heads.flatMap((head) => (head && head !== ownerHead ? head : [])))];
}

/** A squash leaves no trace in history, only a commit to which the run has nothing to add. */
async function isSquashed(checkout: Checkout, { head, work, planFile }: Record<'head' | 'work' | 'planFile', string>) {
  if (!(await checkout.resolve(`${work}^{commit}`))) return false;
  const common = await checkout.git(['merge-base', head, work], { accept: [1] });
  // A branch that the owner merged into the run, to resolve a conflict, has taken nothing from it.
  if (common.code || common.text === head) return false;
  const isCode = (path: string) => !isRecordPath(path, planFile);
  const [probe = planFile] = (await checkout.changedPaths(common.text, work)).filter(isCode);
  const { text } = await checkout.git(['rev-list', `${work}..${head}`, '--', `:(literal)${checkout.fromTop(probe)}`]);
  for (const commit of new Set([head, ...text.split('\n').filter(Boolean).slice(-10)])) {
    const { tree, conflicts } = await checkout.merge(commit, work);
    // A conflict in a binary or a deleted file leaves the tree as it was.
    if (![...conflicts, ...(await checkout.changedPaths(commit, tree))].some(isCode)) return true;
  }
  return false;
}
