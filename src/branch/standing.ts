import type { TaskChange } from '../backlog/overlay.ts';
import { RUN_BRANCH } from '../git/refs.ts';
import type { RunState } from '../state/state.ts';
import type { InBranch } from './in-branch.ts';
import { type Owner, tipOf } from './owner.ts';
import { changesFor } from './owner-move.ts';

export type LandingStanding = 'open' | 'merged' | 'conflicting' | 'dropped';

/** The branch that a run started from, as it is now. */
export interface BaseNow {
  tip: string;
  /** The commits that the run has not taken in. */
  newCommits: number;
  /** It lacks commits that the run builds on. */
  isRewritten: boolean;
}

export interface Behind {
  branch: string;
  upstream: string;
  commits: number;
}

/** What git says about a run. */
export interface BranchFacts {
  /** The iterations whose commits are no longer on the run branch. */
  offBranch: number[];
  /** What the owner's commits on the run branch do to the backlog, as far as the journal lacks it. */
  ownChanges: TaskChange[];
  /** The merge that the journal knows of is still on a branch of the owner's. */
  isMergeKept: boolean;
  base?: BaseNow;
  /** What of the run is in the base, and in another branch that is checked out. */
  inBase?: InBranch;
  inCurrent?: InBranch;
  /** The paths in which each iteration's commit conflicts with the base. */
  conflicts: Map<number, string[]>;
}

/** What has become of a run. */
export interface Standing {
  run: 'open' | 'merged' | 'discarded';
  /** By iteration. */
  landings: Map<number, LandingStanding>;
  /** The iterations whose standing is `dropped`. */
  dropped: number[];
  /** The commit of the base that brought each merged iteration, where that is known. */
  mergedIn: Map<number, string>;
  /** The open iterations whose pull request is merged, though the base lacks that. */
  unpulled: number[];
  conflicts: Map<number, string[]>;
  /** It is merged only in that the branch which is checked out has it. Its base does not. */
  isOnlyHere?: boolean;
  /** Set while the run is open. */
  base?: BaseNow;
  /** The owner's files do not have its outcomes and notes yet: it is open, or was merged without them. */
  isUndelivered: boolean;
  /** Where git and the journal disagree on a task, git is right. For a discarded run, the ticks that outlast it. */
  changes: TaskChange[];
}

/** The one answer to "is it merged?". */
export function standingOf(state: RunState, owner: Owner, facts: BranchFacts): Standing {
  const { base, conflicts } = facts;
  const target = [facts.inBase, facts.inCurrent].find((one) => one?.hasAllWork);
  const hasAllWork = facts.isMergeKept || target !== undefined;
  const run = standingOfRun(state, owner, hasAllWork);
  const found = target ?? facts.inBase;
  const mergedIn = found?.merged ?? new Map<number, string>();
  const branchHasRecords = facts.isMergeKept || found?.hasRecords === true;
  // A tick that has reached the owner's backlog is theirs, also if they revert its work.
  const hasTicks = branchHasRecords && (state.delivered || state.recordsLeftOut === 'no');
  const reverted = hasTicks ? [] : (found?.reverted ?? []);
  const ofLanding = (iteration: number): LandingStanding => {
    if (mergedIn.has(iteration)) return 'merged';
    if (facts.offBranch.includes(iteration) || reverted.includes(iteration)) return 'dropped';
    if (run !== 'open') return hasAllWork ? 'merged' : 'dropped';
    return conflicts.has(iteration) ? 'conflicting' : 'open';
  };
  const landings = new Map([...state.landings.keys()].map((iteration) => [iteration, ofLanding(iteration)]));
  const dropped = [...landings.keys()].filter((iteration) => landings.get(iteration) === 'dropped');
  const changes = [...facts.ownChanges, ...changesFor(state, dropped)];
  const common = { run, landings, dropped, mergedIn, conflicts, unpulled: [] };
  if (run === 'open') {
    const unpulled = state.pulls
      .flatMap((pull) => pull.merged?.push?.iterations ?? [])
      .filter((one) => isOpen(common, one));
    return { ...common, base, unpulled, isUndelivered: true, changes };
  }
  if (run === 'discarded') {
    const finished = [...mergedIn.keys()].flatMap((iteration) => state.landings.get(iteration)?.finishes ?? []);
    const still = finished.filter((key) => state.outcomes.ended.get(key)?.kind === 'done');
    return { ...common, isUndelivered: false, changes: still.map((key) => ({ kind: 'done', key })) };
  }
  const isDelivered = branchHasRecords && (state.delivered || (state.recordsLeftOut === 'no' && changes.length === 0));
  const takenOff = dropped.filter((iteration) => facts.offBranch.includes(iteration));
  return {
    ...common,
    isOnlyHere: base !== undefined && target !== undefined && target !== facts.inBase,
    isUndelivered: !isDelivered,
    changes: isDelivered ? [] : [...changes, ...unticks(state, takenOff)],
  };
}

export const isOpen = ({ landings }: Pick<Standing, 'landings'>, iteration: number): boolean =>
  landings.get(iteration) === 'open' || landings.get(iteration) === 'conflicting';

export const isAllDropped = ({ dropped }: Standing, iterations: number[] = []): boolean =>
  iterations.length > 0 && iterations.every((iteration) => dropped.includes(iteration));

/** The open iterations that went out in a task's own pull request. */
export const underReview = ({ pushes }: RunState, standing: Standing): number[] =>
  pushes.flatMap(({ task, iterations }) => (task ? iterations : [])).filter((iteration) => isOpen(standing, iteration));

/** The ids of the tasks that these iterations were for. */
export const tasksOf = ({ landings }: RunState, iterations: number[]): string[] => [
  ...new Set(iterations.flatMap((iteration) => landings.get(iteration)?.task.id ?? [])),
];

/** The run's branch. One that the owner has renamed is theirs once the run is merged. */
export const branchTipOf = ({ branch, mergedAs }: RunState, owner: Owner): string | undefined =>
  mergedAs && !RUN_BRANCH.test(branch) ? undefined : tipOf(owner, branch);

function standingOfRun(state: RunState, owner: Owner, isMerged: boolean): Standing['run'] {
  if (isMerged) return 'merged';
  if (branchTipOf(state, owner)) return 'open';
  // The owner may undo a merge after `clean` has removed the branch.
  if (state.mergedAs) return 'merged';
  return state.published ? 'discarded' : 'open';
}

/** A merge with git alone may bring the tick of a task whose commit was taken off since. */
function unticks({ landings, outcomes }: RunState, dropped: number[]): TaskChange[] {
  const finishedBy = (isDropped: boolean) =>
    [...landings].flatMap(([iteration, { finishes }]) => (dropped.includes(iteration) === isDropped ? finishes : []));
  // The drop of a revision leaves its task done.
  const isSettled = (key: string) =>
    outcomes.ended.has(key) && [...landings.values()].every((one) => !one.onBranch || !one.finishes.includes(key));
  return finishedBy(true)
    .filter((key) => !finishedBy(false).includes(key) && outcomes.ended.get(key)?.kind !== 'blocked' && !isSettled(key))
    .map((key) => ({ kind: 'unticked', key }));
}
