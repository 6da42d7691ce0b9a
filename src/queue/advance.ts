import type { CheckJob, CheckReport } from '../checks/job.ts';
import {
  type Approval,
  AS_SUBMITTED,
  type ForReviewer,
  type Refusal,
  type Review,
  type Shape,
} from '../evidence/facts.ts';
import type { Round } from '../evidence/rounds.ts';
import type { Ahead, Placement } from '../gate/placement.ts';
import { judge } from './judge.ts';
import type { Entry, Lasting, Placed, QueueState } from './stack.ts';
import { entriesBelow, isStacked, parentFor, reportOn, runningOf, staleEntries } from './stack.ts';

export type QueueEvent =
  | { type: 'submitted'; id: number }
  | { type: 'placed'; id: number; placement: Placement }
  | { type: 'conflicted'; id: number; on: string; refusal: Refusal }
  | { type: 'checked'; id: number; commit: string; round: string; report: CheckReport }
  | { type: 'reviewed'; id: number; review: Review }
  | { type: 'ownerMoved'; tip: string }
  | { type: 'stopped' };

export type Action =
  | { type: 'place'; id: number; on: string; ahead?: Ahead; shape: Shape }
  | { type: 'check'; id: number; commit: string; round: string; job: CheckJob }
  | { type: 'review'; id: number; commit: string; found: ForReviewer }
  /** Ends all of an entry's checks. */
  | { type: 'cancel'; id: number }
  | { type: 'land'; id: number; placement: Placement; approval: Approval }
  | { type: 'refuse'; id: number; refusal: Refusal };

export interface Transition {
  state: QueueState;
  actions: Action[];
}

type PlacedEntry = Extract<Entry, Placed>;

/** What the queue does about one event. A commit lands only if that very commit passed, and its parent is the tip. */
export function advance(given: QueueState, event: QueueEvent): Transition {
  let state = react(given, event);
  const actions: Action[] = [];
  for (let next = nextTransition(state); next; next = nextTransition(state)) {
    state = next.state;
    actions.push(...next.actions);
  }
  return { state, actions };
}

function react(state: QueueState, event: QueueEvent): QueueState {
  if (event.type === 'stopped') return { ...state, stopped: true };
  if (event.type === 'ownerMoved') return { ...state, tip: event.tip };
  if (event.type === 'submitted') return { ...state, entries: [...state.entries, { id: event.id, stage: 'waiting' }] };
  const entry = state.entries.find(({ id }) => id === event.id);
  const changed = entry && withResult(entry, event);
  return changed ? replace(state, changed) : state;
}

/** Undefined for a result that nobody waits for any more. */
function withResult(entry: Entry, event: QueueEvent): Entry | undefined {
  if (event.type === 'placed' && entry.stage === 'placing' && event.placement.parent === entry.on)
    return withPlacement(entry, event.placement);
  if (event.type === 'conflicted' && entry.stage === 'placing' && event.on === entry.on)
    return failed(entry, event.refusal);
  if (event.type === 'checked' && 'placement' in entry) return withReport(entry, event);
  if (event.type !== 'reviewed' || !entry.review || entry.review.verdict) return undefined;
  const review = { ...entry.review, verdict: event.review };
  return entry.stage === 'reviewing' ? { ...entry, review, stage: 'judging' } : { ...entry, review };
}

function withPlacement(entry: Entry & { stage: 'placing' }, placement: Placement): Entry {
  const { reshape, ofChange } = entry;
  const reports = { ...(reshape?.on === placement.parent && reshape.kept), ...ofChange };
  return {
    ...entry,
    reshape: reshape && { ...reshape, on: undefined },
    stage: 'judging',
    placement: { ...placement, facts: { ...placement.facts, reports } },
    running: [],
    later: [],
  };
}

function withReport(
  entry: PlacedEntry,
  { commit, round, report }: QueueEvent & { type: 'checked' },
): Entry | undefined {
  const { placement, running } = entry;
  const ended = running.find(({ name }) => name === round);
  if (commit !== placement.commit || !ended) return undefined;
  const facts = { ...placement.facts, reports: { ...placement.facts.reports, [round]: report } };
  return {
    ...entry,
    stage: 'judging',
    placement: { ...placement, facts },
    ofChange: ended.isOfChange ? { ...entry.ofChange, [round]: report } : entry.ofChange,
    running: running.filter((one) => one !== ended),
  };
}

const nextTransition = (state: QueueState): Transition | undefined =>
  state.stopped
    ? refuseAll(state)
    : (refuseRejected(state) ??
      unstack(state) ??
      judgeNext(state) ??
      finishFirst(state) ??
      placeNext(state) ??
      useFreeSlot(state));

function refuseAll(state: QueueState): Transition | undefined {
  const actions = state.entries.flatMap((entry): Action[] => {
    const reason = `stopped before the ${entry.stage === 'reviewing' ? 'review' : 'checks'} had finished`;
    return [...cancel(entry), { type: 'refuse', id: entry.id, refusal: { kind: 'interrupted', reason } }];
  });
  return actions.length ? { state: { ...state, entries: [] }, actions } : undefined;
}

const rejectionOf = ({ review }: Entry) => (review?.verdict && 'reason' in review.verdict ? review.verdict : undefined);

/** It needs no further check, wherever the tip is by now, unless the reviewer has written tests. */
function refuseRejected(state: QueueState): Transition | undefined {
  const entry = state.entries.find(
    (one) => rejectionOf(one) && !rejectionOf(one)?.tests?.length && !one.review?.below.length,
  );
  const rejection = entry && rejectionOf(entry);
  if (!rejection) return undefined;
  const { kind, reason, output } = rejection;
  const checks = 'placement' in entry ? entry.placement.facts.reports.candidate?.checks : undefined;
  return {
    state: { ...state, entries: state.entries.filter((other) => other !== entry) },
    actions: [...cancel(entry), { type: 'refuse', id: entry.id, refusal: { kind, reason, output, checks } }],
  };
}

/** Whatever was found out on a commit that will not land is forgotten, and costs the entry nothing. */
function unstack(state: QueueState): Transition | undefined {
  const stale = staleEntries(state);
  if (stale.length === 0) return undefined;
  const entries = state.entries.map((entry) => (stale.includes(entry) ? waiting(entry) : entry));
  return { state: { ...state, entries }, actions: stale.flatMap(cancel) };
}

/** Red is red on any green parent. Green is judged against what the parent's checks really gave. */
function judgeNext(state: QueueState): Transition | undefined {
  for (const entry of state.entries) {
    if (entry.stage !== 'judging') continue;
    const { candidate } = entry.placement.facts.reports;
    if (!entry.isGuessed || !candidate || candidate.failure) return decide(state, entry);
    const baseline = reportOn(state, entry.on);
    if (baseline) return correctGuess(state, entry, baseline);
  }
  return undefined;
}

function correctGuess(state: QueueState, entry: PlacedEntry, baseline: CheckReport): Transition {
  const { placement } = entry;
  const knownIn = ({ tests }: CheckReport) => JSON.stringify(tests?.namesakes ?? []);
  // Its checks were told to overlook a failure that the one ahead has mended, moved or given a namesake.
  if (knownIn(placement.facts.baseline) !== knownIn(baseline))
    return { state: replace(state, waiting(entry)), actions: cancel(entry) };
  const facts = { ...placement.facts, baseline };
  return { state: replace(state, { ...entry, isGuessed: false, placement: { ...placement, facts } }), actions: [] };
}

function decide(state: QueueState, entry: PlacedEntry): Transition {
  const { id, placement, on } = entry;
  const below = entriesBelow(state, entry).map((one) => one.id);
  // A rejection on top of work that has neither landed nor stayed may be of that work.
  const isVoid = rejectionOf(entry) && entry.review?.below.some((one) => !below.includes(one));
  const review = isVoid ? undefined : entry.review;
  const verdict = judge({ ...placement.facts, review: review?.verdict });
  const ended = (next: Entry, ...more: Action[]) => ({
    state: replace(state, next),
    actions: [...cancel(entry), ...more],
  });
  switch (verdict.kind) {
    case 'check':
      return start(state, entry, verdict.rounds);
    case 'review': {
      const next: Entry = {
        ...entry,
        stage: 'reviewing',
        review: review ?? { below },
        running: [],
      };
      return review ? ended(next) : ended(next, { type: 'review', id, commit: placement.commit, found: verdict.found });
    }
    case 'reshape':
      return ended(waiting({ ...entry, reshape: { ...verdict, on } }));
    case 'land':
      return ended({ ...entry, stage: 'passed', approval: verdict, running: [] });
    default:
      return ended(failed(entry, verdict));
  }
}

/** Starts the first of these rounds, unless that is under way. */
function start(state: QueueState, entry: PlacedEntry, [first, ...rest]: Round[]): Transition {
  const { id, placement, running } = entry;
  const isNew = (round: Round) => !running.some(({ name }) => name === round.name);
  const starting = first && isNew(first) ? [first] : [];
  return {
    state: replace(state, {
      ...entry,
      stage: 'checking',
      running: [...running, ...starting],
      later: rest.filter(isNew),
    }),
    actions: starting.map(({ name, job }) => ({ type: 'check', id, commit: placement.commit, round: name, job })),
  };
}

function finishFirst(state: QueueState): Transition | undefined {
  const first = state.entries.find((entry) => isStacked(state, entry));
  const entries = state.entries.filter((entry) => entry !== first);
  if (first?.stage === 'failed')
    return { state: { ...state, entries }, actions: [{ type: 'refuse', id: first.id, refusal: first.refusal }] };
  if (first?.stage !== 'passed') return undefined;
  const { id, placement, approval } = first;
  const confirm = (entry: Entry) =>
    entry.review
      ? { ...entry, review: { ...entry.review, below: entry.review.below.filter((one) => one !== id) } }
      : entry;
  return {
    state: { ...state, entries: entries.map(confirm), tip: placement.commit, tipReport: approval.report },
    actions: [{ type: 'land', id, placement, approval }],
  };
}

/** One at a time, since each stands on the commit of the one before. */
function placeNext(state: QueueState): Transition | undefined {
  const { entries, parallel } = state;
  const entry = entries.find(({ stage }) => stage === 'waiting');
  const isFull = entries.filter((one) => runningOf(one).length).length >= parallel;
  if (!entry || isFull || entries.some(({ stage }) => stage === 'placing')) return undefined;
  const { id, reshape } = entry;
  const { on, isGuessed, ahead } = parentFor(state, entry);
  return {
    state: replace(state, { ...entry, stage: 'placing', on, isGuessed }),
    actions: [{ type: 'place', id, on, ahead, shape: reshape?.shape ?? AS_SUBMITTED }],
  };
}

/** A round starts before `judge` needs it, if no other entry needs the slot. */
function useFreeSlot(state: QueueState): Transition | undefined {
  const { entries, parallel } = state;
  if (entries.flatMap(runningOf).length >= parallel || entries.some(({ stage }) => stage === 'placing'))
    return undefined;
  for (const entry of entries)
    if (entry.stage === 'checking' && entry.later.length) return start(state, entry, entry.later);
  return undefined;
}

const lasting = ({ id, review, ofChange, reshape }: Lasting): Lasting => ({ id, review, ofChange, reshape });

const waiting = (entry: Lasting): Entry => ({ ...lasting(entry), stage: 'waiting' });

const failed = (entry: Entry & { on: string }, refusal: Refusal): Entry => ({
  ...lasting(entry),
  on: entry.on,
  stage: 'failed',
  refusal,
});

const cancel = (entry: Entry): Action[] => (runningOf(entry).length ? [{ type: 'cancel', id: entry.id }] : []);

const replace = (state: QueueState, entry: Entry): QueueState => ({
  ...state,
  entries: state.entries.map((other) => (other.id === entry.id ? entry : other)),
});
