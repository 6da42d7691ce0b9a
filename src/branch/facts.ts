import { isRecordPath } from '../config/paths.ts';
import type { Checkout } from '../git/checkout.ts';
import { RUN_BRANCH } from '../git/refs.ts';
import { liveRunner } from '../project/lock.ts';
import type { Project } from '../project/project.ts';
import type { RunState } from '../state/state.ts';
import { type InBranch, readInBranch } from './in-branch.ts';
import { type Owner, tipOf } from './owner.ts';
import { readOwnerMove } from './owner-move.ts';
import { type BaseNow, type Behind, type BranchFacts, branchTipOf, type Standing, standingOf } from './standing.ts';

/** A command that has taken a run up asks for it as `open`: it goes on with it, even if the base has all its work by now. */
export async function readStanding(project: Project, state: RunState, owner: Owner, as?: 'open'): Promise<Standing> {
  if (!as) return standingOf(state, owner, await readFacts(project, state, owner));
  const open = { ...state, mergedAs: undefined };
  const { inBase, ...facts } = await readFacts(project, open, owner);
  return standingOf(open, owner, {
    ...facts,
    inCurrent: undefined,
    inBase: inBase && { ...inBase, hasAllWork: false },
  });
}

/** Asks git all that `standingOf` needs. It moves no ref. */
async function readFacts(project: Project, state: RunState, owner: Owner): Promise<BranchFacts> {
  const { checkout } = project;
  const branchTip = branchTipOf(state, owner);
  const hasMoved = branchTip !== undefined && branchTip !== state.published && branchTip !== state.tip;
  const onBranch = await readRunBranch(project, state, owner, hasMoved ? branchTip : undefined);
  const isMergeKept = state.mergedAs !== undefined && !hasMoved && (await isKept(checkout, state, owner));
  const facts = { ...onBranch, isMergeKept, conflicts: new Map<number, string[]>() };
  if (isMergeKept || !state.published) return facts;

  const { baseTip, current } = targetsOf(state, owner);
  const run = { state, work: hasMoved ? branchTip : state.tip, ...onBranch };
  const [base, inBase, inCurrent] = await Promise.all([
    baseTip ? readBase(checkout, state, baseTip) : undefined,
    baseTip ? readInBranch(project, run, baseTip) : undefined,
    current && current !== baseTip ? readInBranch(project, run, current) : undefined,
  ]);
  const mayConflict = branchTip && baseTip && baseTip !== state.ownerHead && inBase && !inBase.hasAllWork;
  if (mayConflict) facts.conflicts = await readConflicts(project, run, baseTip, inBase);
  return { ...facts, base, inBase, inCurrent };
}

/** The tips that the run may have been merged into. */
function targetsOf({ branch, baseBranch }: RunState, owner: Owner) {
  // A look at the run's own commits is no merge, and a detached HEAD is mostly that.
  const isTarget =
    owner.branch === null ? baseBranch === null : owner.branch !== branch && !RUN_BRANCH.test(owner.branch);
  const current = isTarget ? owner.head : undefined;
  return { current, baseTip: baseBranch === null ? current : tipOf(owner, baseBranch) };
}

/** The owner may have undone the merge. One into a detached HEAD is on no branch. */
async function isKept(checkout: Checkout, state: RunState, owner: Owner): Promise<boolean> {
  const { mergedAs = '', mergedInto = null, baseBranch, branch } = state;
  const into = tipOf(owner, mergedInto);
  if (into) return checkout.isAncestor(mergedAs, into);
  // With both branches gone, nothing speaks against the journal.
  if (!branchTipOf(state, owner) && !tipOf(owner, baseBranch)) return true;
  return (
    (await checkout.isOnOwnersBranch(mergedAs, branch)) ||
    (baseBranch === null && (await checkout.isAncestor(mergedAs, 'HEAD')))
  );
}

/** `movedTo` is where the owner has put the branch since the journal last saw it. */
async function readRunBranch(
  { root, checkout, planFile }: Project,
  state: RunState,
  owner: Owner,
  movedTo: string | undefined,
): Promise<Pick<BranchFacts, 'offBranch' | 'ownChanges'> & { hasOwnEdits: boolean }> {
  const { published, landings } = state;
  if (movedTo && published) {
    const move = { from: published, to: movedTo, planFile, baseTip: tipOf(owner, state.baseBranch) };
    const { offBranch, changes, hasOwnEdits } = await readOwnerMove(checkout, state, move);
    return { offBranch, ownChanges: changes, hasOwnEdits };
  }
  const offBranch = [...landings].flatMap(([iteration, { onBranch }]) => (onBranch ? [] : iteration));
  // A live run is about to publish what it has landed. After a crash that may never have reached the disk.
  if (tipOf(owner, state.branch) === published && published !== state.tip && liveRunner(root)?.runId !== state.id)
    for (const [iteration, { commit, published: isPublished }] of landings)
      if (!isPublished && !(await checkout.resolve(`${commit}^{commit}`))) offBranch.push(iteration);
  return { offBranch, ownChanges: [], hasOwnEdits: false };
}

async function readBase(checkout: Checkout, { ownerHead }: RunState, tip: string): Promise<BaseNow> {
  const [lacking, newCommits] = await countApart(checkout, ownerHead, tip);
  return { tip, newCommits, isRewritten: lacking > 0 };
}

/** As of the owner's last fetch. */
export async function behindUpstream(
  checkout: Checkout,
  owner: Owner,
  branch: string | null,
): Promise<Behind | undefined> {
  const { tip, upstream } = owner.branches.get(branch ?? '') ?? {};
  const [, commits] = tip && upstream ? await countApart(checkout, tip, `${branch}@{upstream}`) : [0, 0];
  return branch && upstream && commits ? { branch, upstream, commits } : undefined;
}

/** How many commits only the one has, and how many only the other. */
async function countApart(checkout: Checkout, one: string, other: string): Promise<[number, number]> {
  if (one === other) return [0, 0];
  const { text } = await checkout.git(['rev-list', '--count', '--left-right', `${one}...${other}`, '--'], {
    accept: [128],
  });
  const [left = 0, right = 0] = text.split('\t').map(Number);
  return [left, right];
}

/** Tries the open commits one by one, since the whole run may conflict only with its own merged ones. */
async function readConflicts(
  { checkout, planFile }: Project,
  { state, work, offBranch }: { state: RunState; work: string; offBranch: number[] },
  baseTip: string,
  { merged }: InBranch,
): Promise<Map<number, string[]>> {
  const found = new Map<number, string[]>();
  if (!(await checkout.resolve(`${work}^{commit}`))) return found;
  const whole = (await checkout.mergeOnto(work, baseTip, state.ownerHead)).conflicts;
  const inCode = whole.filter((path) => !isRecordPath(path, planFile));
  let tip = baseTip;
  for (const [iteration, { commit }] of inCode.length ? state.landings : []) {
    if (merged.has(iteration) || offBranch.includes(iteration)) continue;
    const parent = await checkout.resolve(`${commit}^`);
    if (!parent) continue;
    const { tree, conflicts } = await checkout.mergeSince(parent, tip, commit);
    const paths = conflicts.filter((path) => inCode.includes(path));
    if (paths.length) found.set(iteration, paths);
    else tip = await checkout.commit({ tree, parents: [tip], message: 'tried' });
  }
  return found;
}
