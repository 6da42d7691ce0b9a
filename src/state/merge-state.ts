import { isKelixPath } from '../config/paths.ts';
import type { Checkout } from '../git/checkout.ts';
import type { RunState } from './state.ts';

export const parkedRef = (runId: string): string => `refs/kelix/runs/${runId}`;
export const attemptsRef = (runId: string): string => `refs/kelix/attempts/${runId}`;
export const snapshotRef = (runId: string): string => `refs/kelix/snapshots/${runId}`;

/** What has become of a run's branch in the owner's repository. */
export type Standing = { kind: 'open'; branchTip?: string } | { kind: 'merged' } | { kind: 'discarded' };

export async function standingOf(checkout: Checkout, state: RunState, planFile: string): Promise<Standing> {
  if (state.merged) return { kind: 'merged' };
  const branchTip = await checkout.tipOf(state.branch);
  if (!state.published) return { kind: 'open', branchTip };
  const work = branchTip && branchTip !== state.published ? branchTip : state.tip;
  const current = await checkout.branch();
  const targets = new Set([state.baseBranch, current].flatMap((branch) => (branch === state.branch ? [] : [branch])));
  if (current === state.branch) targets.delete(null);
  for (const target of state.hasOwnCommits && work !== state.owner.head ? targets : []) {
    const head = await (target ? checkout.tipOf(target) : checkout.resolve('HEAD'));
    if (head && head !== state.owner.head && (await contains(checkout, head, work, state, planFile)))
      return { kind: 'merged' };
  }
  return branchTip ? { kind: 'open', branchTip } : { kind: 'discarded' };
}

async function contains(
  checkout: Checkout,
  head: string,
  work: string,
  state: RunState,
  planFile: string,
): Promise<boolean> {
  if (await checkout.isAncestor(work, head)) return true;
  if (!state.hasCode || !(await checkout.resolve(`${work}^{commit}`))) return false;
  const common = await checkout.git(['merge-base', head, work], { accept: [1] });
  // A branch that the owner merged into the run, to resolve a conflict, has taken nothing from it.
  if (common.code || common.text === head) return false;
  // A squash leaves no trace in history, only a commit to which the run has nothing to add.
  const { text } = await checkout.git(['rev-list', '--max-count=10', `${work}..${head}`, '--', planFile]);
  for (const commit of new Set([head, ...text.split('\n').filter(Boolean)])) {
    const missing = await checkout.changedPaths(commit, (await checkout.merge(commit, work)).tree);
    if (missing.every((path) => isKelixPath(path) || path === planFile)) return true;
  }
  return false;
}
