import type { TaskChange } from '../../backlog/overlay.ts';
import type { Checkout } from '../../git/checkout.ts';
import { readRun } from '../journal.ts';
import type { RunState } from '../state.ts';
import { changesFor, readOwnerMove } from './owner-move.ts';
import { readCommits } from './trailers.ts';

const DEPTH = '--max-count=1000';

/**
 * The tasks that the owner's own history has finished, and that their backlog may not show yet: a run was merged
 * with git alone, and no records came with it. Once they have come, the backlog decides, so a box can be unticked.
 */
export async function finishedInHistory(checkout: Checkout): Promise<{ kind: 'done'; key: string }[]> {
  const recent = await readCommits(checkout, [DEPTH, 'HEAD', '--']);
  const recorded = recent.find(({ holdsBacklog }) => holdsBacklog);
  const commits = recorded ? await readCommits(checkout, [DEPTH, `${recorded.id}..HEAD`, '--']) : recent;
  const finishing = commits.filter(({ finishes, reverted }) => finishes.length > 0 && !reverted);
  const delivered = [...new Set(finishing.flatMap(({ runs }) => runs))].filter((id) => {
    const state = readRun(checkout.root, id)?.state;
    return state?.merged && state.recordsLeftOut === 'no';
  });
  return finishing
    .filter(({ runs }) => !runs.every((id) => delivered.includes(id)))
    .flatMap(({ finishes }) => finishes.map((key) => ({ kind: 'done' as const, key })));
}

/** Where the branch and the journal disagree, the branch is right. A live run is about to publish what it has landed. */
export async function correctionsOf(
  checkout: Checkout,
  state: RunState,
  { planFile, live }: { planFile: string; live: boolean },
): Promise<{ offBranch: number[]; changes: TaskChange[] }> {
  const { published, baseBranch, landings } = state;
  const branchTip = await checkout.tipOf(state.branch);
  const known = [...landings].flatMap(([iteration, { onBranch }]) => (onBranch ? [] : iteration));
  if (!branchTip || !published || branchTip === state.tip) return { offBranch: known, changes: [] };
  if (branchTip !== published) {
    const baseTip = baseBranch ? await checkout.tipOf(baseBranch) : undefined;
    return readOwnerMove(checkout, state, { from: published, to: branchTip, planFile, baseTip });
  }
  const offBranch = [...known];
  for (const [iteration, { commit, published: isPublished }] of live ? [] : landings)
    if (!isPublished && !(await checkout.resolve(`${commit}^{commit}`))) offBranch.push(iteration);
  return { offBranch, changes: changesFor(state, offBranch) };
}
