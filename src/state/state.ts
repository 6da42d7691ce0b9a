import { applyChange, noOutcomes, type Outcomes, type TaskChange } from '../backlog/overlay.ts';
import type {
  Attempt,
  Base,
  End,
  EventOf,
  IterationEnded,
  Needs,
  Proof,
  RecordEdit,
  Stored,
  TaskRef,
} from './events.ts';
import { isCutShort } from './events.ts';

/** What the runner remembers of one unfinished task. */
export interface TaskWork {
  attempts: number;
  steps: number;
  conflicts: number;
  /** The files that its next iteration starts from. */
  carry?: Attempt;
  /** What went wrong since its last landing, oldest first. */
  failures: Pick<IterationEnded, 'iteration' | 'outcome' | 'reason' | 'output'>[];
  answer?: string;
  /** The gate has refused work on it, for a fault of that work. */
  wasRefused?: boolean;
  /** What the reviewer found lacking in its last step. */
  remarks?: string;
  /** The agent called the goal met, and the reviewer took that for a step. */
  isGoalDisputed?: boolean;
  /** What its last agent did to the backlog in vain. */
  ignored?: string[];
  /** Its last attempt that only the owner, or a green tip, stood in the way of. */
  refused?: { attempt: Attempt; needs: Needs; reason: string };
}

export type Hold = NonNullable<IterationEnded['hold']> & {
  iteration: number;
  /** The tip that its work started from. */
  from: string;
  attempt: Attempt;
};

/** One commit of a task. */
export interface Landing {
  commit: string;
  task: TaskRef;
  /** The keys of the tasks that it finished. */
  finishes: string[];
  changedCode: boolean;
  proof?: Proof;
  /** It has reached the branch in the owner's repository. */
  published: boolean;
  /** False once the owner has taken it off the branch, or reverted it. */
  onBranch: boolean;
}

/** The journal, folded. */
export interface RunState {
  id: string;
  branch: string;
  base: string;
  baseBranch: string | null;
  goal?: string;
  /** The newest commit that the runner trusts. */
  tip: string;
  /** Where the runner last saw the branch in the owner's repository. Undefined until the branch exists. */
  published?: string;
  /** The owner's commit that the run last took in. */
  ownerHead: string;
  hasOwnCommits: boolean;
  /** By iteration, oldest first. */
  landings: Map<number, Landing>;
  lastVerified?: string;
  /** What the run has made of the owner's notes and skills, by path. */
  records: Map<string, RecordEdit>;
  /** Whether there are records that a merge with git alone would not bring. `partly`: those that git ignores. */
  recordsLeftOut: 'no' | 'partly' | 'yes';
  /** Set until a run of format 1 is upgraded. Its records are what its branch changed since this commit. */
  format1Snapshot?: string;
  /** The primed bases, by agent label, and how many have been made. */
  bases: Map<string, Base>;
  primings: number;
  /** The checks' verdict on the tip's code, while it is known. */
  health?: { ok: boolean; output: string };
  knownFailures: string[];
  /** Tonight's iterations that failed only as the tip does, by their task's key. */
  redTipTries: string[];
  /** By iteration. */
  holds: Map<number, Hold>;
  canary?: { checks: string; warning?: string };
  lastIteration: number;
  /** The same as a task's, of the iteration that ended last. */
  ignored?: string[];
  waiting: Map<string, { until: number; reason: string }>;
  open: Map<number, EventOf<'iteration_started'>>;
  /** Those of the open iterations whose agent has ended, and their order in the queue. */
  submitted: Map<number, EventOf<'submitted'>>;
  queue: EventOf<'queue_changed'>['entries'];
  outcomes: Outcomes;
  work: Map<string, TaskWork>;
  end?: End;
  /** The owner's commit once they had merged the run. */
  mergedAs?: string;
  /** `kelix merge` has written the records into the owner's files. */
  delivered: boolean;
}

const FREE_CONFLICTS = 3;

export function initialState(started: Omit<EventOf<'run_started'>, 'v' | 'at'>): RunState {
  const { id, branch, base, baseBranch, goal } = started;
  return {
    id,
    branch,
    base,
    baseBranch,
    goal,
    tip: base,
    ownerHead: base,
    hasOwnCommits: false,
    landings: new Map(),
    records: new Map(),
    recordsLeftOut: 'no',
    bases: new Map(),
    primings: 0,
    knownFailures: [],
    redTipTries: [],
    holds: new Map(),
    lastIteration: 0,
    waiting: new Map(),
    open: new Map(),
    submitted: new Map(),
    queue: [],
    outcomes: noOutcomes(),
    work: new Map(),
    delivered: false,
  };
}

export const workOn = (state: RunState | undefined, key: string): TaskWork =>
  state?.work.get(key) ?? { attempts: 0, steps: 0, conflicts: 0, failures: [] };

export function costsAnAttempt(work: TaskWork, { outcome, needs }: Pick<IterationEnded, 'outcome' | 'needs'>): boolean {
  if (outcome === 'conflict') return work.conflicts >= FREE_CONFLICTS;
  return outcome === 'empty' || (outcome === 'refused' && !needs?.greenTip);
}

/** Whether the branch holds code of this task now, or without a key, of any task. */
export const hasCode = ({ landings }: RunState, key?: string): boolean =>
  [...landings.values()].some((one) => one.onBranch && one.changedCode && (!key || one.task.key === key));

type Folds = { [Type in Stored['type']]?: (state: RunState, event: EventOf<Type>) => void };

const FOLDS: Folds = {
  run_started(state, { v, base }) {
    if (v === 1) state.format1Snapshot = base;
  },
  session_started(state) {
    Object.assign(state, {
      end: undefined,
      health: undefined,
      redTipTries: [],
      waiting: new Map(),
      mergedAs: undefined,
      delivered: false,
    });
  },
  waiting(state, { worker, until, reason }) {
    if (until) state.waiting.set(worker, { until, reason });
    else state.waiting.delete(worker);
  },
  baseline(state, { commit, ok, output, knownFailures = [] }) {
    if (commit === state.tip) Object.assign(state, { health: { ok, output }, knownFailures });
  },
  canary(state, { checks, warning }) {
    state.canary = { checks, warning };
  },
  iteration_started(state, event) {
    state.lastIteration = Math.max(state.lastIteration, event.iteration);
    state.open.set(event.iteration, event);
    releaseHolds(state, event.task.key);
  },
  submitted(state, event) {
    state.submitted.set(event.iteration, event);
  },
  queue_changed(state, { entries }) {
    state.queue = entries;
  },
  iteration_ended(state, event) {
    const started = state.open.get(event.iteration);
    state.open.delete(event.iteration);
    state.submitted.delete(event.iteration);
    state.queue = state.queue.filter(({ iteration }) => iteration !== event.iteration);
    foldWork(state, event);
    foldAdvice(state, event);
    foldRefusal(state, event, started);
    foldHold(state, event, started);
    foldLanding(state, event);
  },
  tip_moved: foldTipMoved,
  published(state, { commit, parked }) {
    if (parked) return;
    state.published = commit;
    for (const landing of state.landings.values()) landing.published = true;
  },
  records_changed(state, { why }) {
    if (why === 'upgraded') state.format1Snapshot = undefined;
  },
  records_landed(state, { commit, complete }) {
    state.hasOwnCommits ||= commit !== state.tip;
    state.tip = commit;
    state.recordsLeftOut = complete ? 'no' : 'partly';
  },
  session_ended(state, { status, reason }) {
    state.end = { status, reason };
  },
  primed(state, { agent, base }) {
    state.bases.set(agent, base);
    state.primings++;
  },
  base_dropped(state, { agent, left }) {
    if (left) state.bases.set(agent, left);
    else state.bases.delete(agent);
  },
  merged(state, { commit, byHand }) {
    state.mergedAs = commit;
    state.delivered ||= !byHand;
  },
};

export function fold(state: RunState, event: Stored): void {
  // A branch of format 1 holds its records in every commit.
  if (state.format1Snapshot === undefined && outdatesRecords(event)) state.recordsLeftOut = 'yes';
  FOLDS[event.type]?.(state, event as never);
  if ('changes' in event) for (const change of event.changes ?? []) foldChange(state, change);
  if ('records' in event) for (const edit of event.records ?? []) state.records.set(edit.path, edit);
}

function outdatesRecords(event: Stored): boolean {
  const { changes = [], records = [], recordsLost } = event as Partial<EventOf<'tip_moved'>>;
  const hasLanded = event.type === 'iteration_ended' && event.commit !== undefined;
  return hasLanded || recordsLost === true || changes.length + records.length > 0;
}

function foldTipMoved(state: RunState, event: EventOf<'tip_moved'>): void {
  const { commit, owner, adopted, offBranch, moved = [] } = event;
  for (const one of moved) Object.assign(state.landings.get(one.iteration) ?? {}, { commit: one.commit });
  state.tip = commit;
  state.ownerHead = owner?.head ?? state.ownerHead;
  state.format1Snapshot &&= owner?.snapshot ?? state.format1Snapshot;
  state.published = adopted ?? state.published;
  state.hasOwnCommits ||= commit !== state.ownerHead;
  if (adopted || owner) state.health = undefined;
  if (adopted === commit) for (const landing of state.landings.values()) landing.published = true;
  if (offBranch) for (const [iteration, landing] of state.landings) landing.onBranch = !offBranch.includes(iteration);
}

function foldWork(state: RunState, event: IterationEnded): void {
  const { iteration, task, outcome, reason, output, attempt, commit } = event;
  const work = workOn(state, task.key);
  state.work.set(task.key, work);
  if (costsAnAttempt(work, event)) work.attempts++;
  if (outcome === 'conflict') work.conflicts++;
  if (outcome === 'progress') work.steps++;
  if (commit || outcome === 'split') {
    work.carry = undefined;
    work.failures = [];
    return;
  }
  const kept = outcome === 'conflict' ? undefined : (attempt ?? work.carry);
  const needsOnlyGate = attempt && outcome === 'interrupted';
  work.carry = needsOnlyGate ? attempt : kept && { ...kept, finished: undefined };
  work.failures = [...work.failures.slice(-2), { iteration, outcome, reason, output }];
}

/** What decides on the next agent, and what that is told. */
function foldAdvice(
  state: RunState,
  { task, outcome, needs, commit, onlyStep, remarks, ignored, sentinel }: IterationEnded,
): void {
  const work = workOn(state, task.key);
  if (outcome === 'empty' || (outcome === 'refused' && !needs?.greenTip)) work.wasRefused = true;
  if (commit) work.remarks = onlyStep ? remarks : undefined;
  if (commit) work.isGoalDisputed = onlyStep && sentinel;
  state.outcomes.names.set(task.key, task);
  work.ignored = ignored;
  state.ignored = ignored;
}

type Started = EventOf<'iteration_started'> | undefined;

function foldRefusal(
  state: RunState,
  { task, outcome, attempt, needs, reason, commit }: IterationEnded,
  started: Started,
): void {
  const work = workOn(state, task.key);
  const isSettled = commit || outcome === 'held' || outcome === 'split' || (started?.gateOnly && !isCutShort(outcome));
  if (isSettled) work.refused = undefined;
  if (needs && attempt) work.refused = { attempt, needs, reason };
  if (needs?.greenTip) state.redTipTries.push(task.key);
}

/** A new hold takes the place of those that its work began with. */
function foldHold({ holds }: RunState, { iteration, hold, attempt }: IterationEnded, started: Started): void {
  if (!hold || !attempt || !started) return;
  for (const earlier of started.held?.iterations ?? []) holds.delete(earlier);
  holds.set(iteration, { ...hold, iteration, from: started.from, attempt });
}

function releaseHolds({ holds }: RunState, key: string): void {
  for (const [iteration, { wordings }] of holds) if (key in wordings) holds.delete(iteration);
}

function foldLanding(state: RunState, event: IterationEnded): void {
  const { iteration, commit, task, changes, changedCode = false, verified, proof, knownFailures = [] } = event;
  if (!commit) return;
  const finishes = changes.flatMap((change) => (change.kind === 'done' ? change.key : []));
  state.landings.set(iteration, { commit, task, finishes, changedCode, proof, published: false, onBranch: true });
  state.tip = commit;
  state.hasOwnCommits = true;
  if (verified) Object.assign(state, { health: { ok: true, output: '' }, lastVerified: commit, knownFailures });
}

function foldChange(state: RunState, change: TaskChange): void {
  applyChange(state.outcomes, change);
  if (change.kind === 'filed') return;
  releaseHolds(state, change.key);
  if (change.kind === 'done') return void state.work.delete(change.key);
  // Whatever unblocks the task, it then starts afresh from the tip.
  const work = workOn(state, change.key);
  const answer = (change.kind === 'reopened' && change.note) || work.answer;
  // A note is for an agent to read, so the gate alone will not do.
  const hasNote = change.kind === 'reopened' && change.note;
  const refused =
    work.refused && hasNote
      ? { ...work.refused, attempt: { ...work.refused.attempt, finished: undefined } }
      : work.refused;
  state.work.set(change.key, { ...work, attempts: 0, steps: 0, conflicts: 0, carry: undefined, answer, refused });
}
