import type { CheckJob, CheckReport } from '../checks/job.ts';
import type { Approval, Facts, Refusal, Review, Run } from './facts.ts';
import { judge } from './judge.ts';

/** An entry's files as a commit on one tip. */
export interface Placement {
  commit: string;
  parent: string;
  facts: Facts;
  /** Its own checks, and the extra runs that `judge` may ask for. */
  jobs: Partial<Record<Run, CheckJob>>;
  /** The keys of the tasks that it would finish. */
  finishes: string[];
}

type Stage =
  | { stage: 'waiting' }
  | { stage: 'placing'; on: string }
  | { stage: 'checking'; placement: Placement; run: Run }
  | { stage: 'reviewing'; placement: Placement }
  /** It lands at its turn, unless the tip has moved by then. */
  | { stage: 'passed'; placement: Placement; approval: Approval };

/** A review is of the change, so it outlasts a new placement. A report is of one commit, and does not. */
export type Entry = { id: number; review?: Review } & Stage;

export interface QueueState {
  tip: string;
  entries: Entry[];
  stopped: boolean;
}

export type QueueEvent =
  | { type: 'submitted'; id: number }
  | { type: 'placed'; id: number; placement: Placement }
  | { type: 'conflicted'; id: number; on: string; refusal: Refusal }
  | { type: 'checked'; id: number; commit: string; run: Run; report: CheckReport }
  | { type: 'reviewed'; id: number; review: Review }
  | { type: 'ownerMoved'; tip: string }
  | { type: 'stopped' };

export type Action =
  | { type: 'place'; id: number; on: string; asStep: boolean }
  | { type: 'check'; id: number; commit: string; run: Run; job: CheckJob }
  | { type: 'review'; id: number; commit: string }
  | { type: 'cancel'; id: number }
  | { type: 'land'; id: number; placement: Placement; approval: Approval }
  | { type: 'refuse'; id: number; refusal: Refusal };

export interface Step {
  state: QueueState;
  actions: Action[];
}

export const emptyQueue = (tip: string): QueueState => ({ tip, entries: [], stopped: false });

/** What the queue does about one event. A commit lands only if that very commit passed, and its parent is the tip. */
export function step(state: QueueState, event: QueueEvent): Step {
  let { state: now, actions } = react(state, event);
  for (let next = advance(now); next; next = advance(now)) {
    now = next.state;
    actions = [...actions, ...next.actions];
  }
  return { state: now, actions };
}

function react(state: QueueState, event: QueueEvent): Step {
  if (event.type === 'stopped') return stop(state);
  if (event.type === 'ownerMoved') return moveTip(state, event.tip);
  if (event.type === 'submitted') {
    const entries: Entry[] = [...state.entries, { id: event.id, stage: 'waiting' }];
    return state.stopped ? stop({ ...state, entries }) : { state: { ...state, entries }, actions: [] };
  }
  const entry = state.entries.find(({ id }) => id === event.id);
  // A result that nobody waits for any more is dropped.
  return (entry && takeResult(state, entry, event)) ?? { state, actions: [] };
}

function takeResult(state: QueueState, entry: Entry, event: QueueEvent): Step | undefined {
  if (event.type === 'placed' && entry.stage === 'placing' && event.placement.parent === entry.on)
    return decide(state, entry, event.placement);
  if (event.type === 'conflicted' && entry.stage === 'placing' && event.on === entry.on)
    return refuse(state, entry.id, event.refusal);
  if (event.type === 'checked' && entry.stage === 'checking') {
    const { commit, facts } = entry.placement;
    const reports = { ...facts.reports, [event.run]: event.report };
    const isAwaited = event.commit === commit && event.run === entry.run;
    return isAwaited ? decide(state, entry, { ...entry.placement, facts: { ...facts, reports } }) : undefined;
  }
  if (event.type === 'reviewed' && entry.stage === 'reviewing')
    return decide(state, { ...entry, review: event.review }, entry.placement);
  return undefined;
}

function decide(state: QueueState, { id, review }: Entry, placement: Placement): Step {
  const verdict = judge({ ...placement.facts, review });
  const { commit } = placement;
  if (verdict.kind === 'check') {
    const { run } = verdict;
    const job = placement.jobs[run];
    if (!job) throw new Error(`the placement has no job for the run ${run}`);
    return {
      state: replace(state, { id, review, stage: 'checking', placement, run }),
      actions: [{ type: 'check', id, commit, run, job }],
    };
  }
  if (verdict.kind === 'review')
    return {
      state: replace(state, { id, review, stage: 'reviewing', placement }),
      actions: [{ type: 'review', id, commit }],
    };
  if (verdict.kind === 'step') return { state: replace(state, { id, review, stage: 'waiting' }), actions: [] };
  if (verdict.kind !== 'land') return refuse(state, id, verdict);
  return { state: replace(state, { id, review, stage: 'passed', placement, approval: verdict }), actions: [] };
}

/** Gives the next entry its turn, unless one is being placed or checked. One in review holds nobody up. */
function advance(state: QueueState): Step | undefined {
  if (state.entries.some(hasTheTurn)) return undefined;
  const passed = state.entries.find((one) => one.stage === 'passed' && one.placement.parent === state.tip);
  if (passed?.stage === 'passed') {
    const { id, placement, approval } = passed;
    return {
      state: { ...without(state, id), tip: placement.commit },
      actions: [{ type: 'land', id, placement, approval }],
    };
  }
  const entry = state.entries.find(({ stage }) => stage !== 'reviewing');
  if (!entry) return undefined;
  const { id, review } = entry;
  return {
    state: replace(state, { id, review, stage: 'placing', on: state.tip }),
    actions: [{ type: 'place', id, on: state.tip, asStep: review?.kind === 'step' }],
  };
}

function moveTip(state: QueueState, tip: string): Step {
  if (tip === state.tip) return { state, actions: [] };
  const entries = state.entries.map(
    (entry): Entry => (hasTheTurn(entry) ? { id: entry.id, review: entry.review, stage: 'waiting' } : entry),
  );
  const pointless = state.entries.filter(({ stage }) => stage === 'checking');
  return { state: { ...state, tip, entries }, actions: pointless.map(({ id }) => ({ type: 'cancel', id })) };
}

function stop(state: QueueState): Step {
  const actions = state.entries.flatMap(({ id, stage }): Action[] => {
    const reason = `stopped before the ${stage === 'reviewing' ? 'review' : 'checks'} had finished`;
    const refusal: Action = { type: 'refuse', id, refusal: { kind: 'interrupted', reason } };
    return stage === 'checking' ? [{ type: 'cancel', id }, refusal] : [refusal];
  });
  return { state: { ...state, entries: [], stopped: true }, actions };
}

const refuse = (state: QueueState, id: number, refusal: Refusal): Step => ({
  state: without(state, id),
  actions: [{ type: 'refuse', id, refusal }],
});

const hasTheTurn = ({ stage }: Entry) => stage === 'placing' || stage === 'checking';

const replace = (state: QueueState, entry: Entry): QueueState => ({
  ...state,
  entries: state.entries.map((other) => (other.id === entry.id ? entry : other)),
});

const without = (state: QueueState, id: number): QueueState => ({
  ...state,
  entries: state.entries.filter((entry) => entry.id !== id),
});
