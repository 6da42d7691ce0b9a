import type { CheckReport } from '../checks/job.ts';
import type { Approval, Refusal, Reshape, Review } from '../evidence/facts.ts';
import type { Reports, Round } from '../evidence/rounds.ts';
import type { Ahead, Placement } from '../gate/placement.ts';

// The queue's state, and what can be read from it. The stack is its entries that stand on the tip, or on one another.

interface OnParent {
  on: string;
  /** Its baseline is still the guess. */
  isGuessed: boolean;
}

export interface Placed extends OnParent {
  placement: Placement;
  running: Round[];
  /** The rounds that may start in free slots. */
  later: Round[];
}

type Stage =
  | { stage: 'waiting' }
  | ({ stage: 'placing' } & OnParent)
  /** In `judging` it has new facts, and no verdict on them yet. */
  | ({ stage: 'judging' | 'checking' | 'reviewing' } & Placed)
  /** These two stand once all ahead have landed. */
  | ({ stage: 'passed'; approval: Approval } & Placed)
  | { stage: 'failed'; on: string; refusal: Refusal };

/** A review is of the change, so it outlasts a new placement. A report is of one commit, and does not. */
export interface Reviewed {
  /** Absent while the reviewer is at work. */
  verdict?: Review;
  /** The entries that the reviewer saw it on, until those have landed. A rejection may be their fault. */
  below: number[];
}

/** What an entry takes from one placement to the next. */
export interface Lasting {
  id: number;
  review?: Reviewed;
  ofChange?: Reports;
  /** What `judge` has asked for, and on which parent. */
  reshape?: Reshape & { on?: string };
}

export type Entry = Lasting & Stage;

export interface QueueState {
  tip: string;
  /** What the checks gave on the tip, if it landed through the queue. */
  tipReport?: CheckReport;
  /** How many entries are checked at once. */
  parallel: number;
  entries: Entry[];
  stopped: boolean;
}

export const emptyQueue = (tip: string, parallel: number): QueueState => ({
  tip,
  parallel,
  entries: [],
  stopped: false,
});

/** With one check at a time, an entry in review holds nobody up. */
export const isStacked = ({ parallel }: QueueState, entry: Entry): entry is Exclude<Entry, { stage: 'waiting' }> =>
  entry.stage !== 'waiting' && (entry.stage !== 'reviewing' || parallel > 1);

export const runningOf = (entry: Entry): Round[] => ('running' in entry ? entry.running : []);

/** Its placement, if those behind it build on that. */
const carrying = (state: QueueState, entry: Entry): Placement | undefined =>
  isStacked(state, entry) && 'placement' in entry ? entry.placement : undefined;

/** The entries that stand on a commit which can no longer become the tip. */
export function staleEntries(state: QueueState): Entry[] {
  let top = state.tip;
  return state.entries.filter((entry) => {
    if (!isStacked(state, entry)) return false;
    if (entry.on !== top) return true;
    top = carrying(state, entry)?.commit ?? top;
    return false;
  });
}

/** The entries that this one is, or would be, placed on. */
export const entriesBelow = (state: QueueState, entry: Entry): Entry[] =>
  state.entries.slice(0, state.entries.indexOf(entry)).filter((one) => carrying(state, one));

/** Where an entry belongs. */
export function parentFor(state: QueueState, entry: Entry): OnParent & { ahead?: Ahead } {
  const below = entriesBelow(state, entry).flatMap((one) => carrying(state, one) ?? []);
  const top = below.at(-1);
  if (!top) return { on: state.tip, isGuessed: false };
  const report = top.facts.reports.candidate;
  const baseline = report ?? { checks: [], tests: top.facts.baseline.tests };
  return {
    on: top.commit,
    isGuessed: !report,
    ahead: { baseline, finishes: below.flatMap(({ finishes }) => finishes) },
  };
}

/** What the checks gave on a commit of the stack, or on the tip. */
export const reportOn = (state: QueueState, commit: string): CheckReport | undefined =>
  commit === state.tip
    ? state.tipReport
    : state.entries.map((entry) => carrying(state, entry)).find((one) => one?.commit === commit)?.facts.reports
        .candidate;

/** As the owner sees it. One that is left in `judging` is green, and waits for the report of the one ahead. */
export function shownStage(entry: Entry): Exclude<Entry['stage'], 'placing' | 'judging'> {
  if (entry.stage === 'judging') return entry.running.length ? 'checking' : 'passed';
  return entry.stage === 'placing' ? 'checking' : entry.stage;
}
