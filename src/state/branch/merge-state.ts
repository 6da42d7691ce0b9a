import { isRecordPath } from '../../config/paths.ts';
import type { Checkout } from '../../git/checkout.ts';
import { hasCode, type RunState } from '../state.ts';

/** What has become of a run's branch in the owner's repository. */
export type MergeState = 'open' | 'merged' | 'discarded';

export async function mergeStateOf(checkout: Checkout, state: RunState, planFile: string): Promise<MergeState> {
  const branchTip = await checkout.tipOf(state.branch);
  if (state.mergedAs && (!branchTip || (await isKept(checkout, state.mergedAs, state.branch)))) return 'merged';
  if (!state.published) return 'open';
  const work = branchTip && branchTip !== state.published ? branchTip : state.tip;
  const heads = state.hasOwnCommits && work !== state.ownerHead ? await mergeTargets(checkout, state) : [];
  for (const head of heads) {
    if (await checkout.isAncestor(work, head)) return 'merged';
    if (hasCode(state) && (await isSquashed(checkout, { head, work, planFile }))) return 'merged';
  }
  return branchTip ? 'open' : 'discarded';
}

/** False once the owner has undone a merge, so that no branch of theirs holds it. */
async function isKept(checkout: Checkout, merge: string, runBranch: string): Promise<boolean> {
  const { text } = await checkout.git(['branch', '--format=%(refname)', '--contains', merge], { accept: [129] });
  return text.split('\n').some((ref) => ref && ref !== `refs/heads/${runBranch}`);
}

/** The tips of the branch that the run started from and of the one that is checked out, if they have moved. */
async function mergeTargets(checkout: Checkout, { branch, baseBranch, ownerHead }: RunState): Promise<string[]> {
  const onRunBranch = (await checkout.branch()) === branch;
  const heads = [baseBranch && (await checkout.tipOf(baseBranch)), !onRunBranch && (await checkout.resolve('HEAD'))];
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
    const missing = await checkout.changedPaths(commit, (await checkout.merge(commit, work)).tree);
    if (!missing.some(isCode)) return true;
  }
  return false;
}
