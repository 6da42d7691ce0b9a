import { applyChange, type TaskChange } from '../backlog/overlay.ts';
import { type Attempt, type Check, type EventOf, type IterationEnded, isCutShort, type Stored } from './events.ts';
import { costsAnAttempt, type Landing, type RunState, workOn } from './state.ts';

type Folds = { [Type in Stored['type']]?: (state: RunState, event: EventOf<Type>) => void };

const FOLDS: Folds = {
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
  baseline(state, { commit, ok, output, checks, knownFailures = [] }) {
    if (commit === state.ownerHead) state.baseFailures = knownFailures;
    if (ok) foldPassed(state, { commit, checks, knownFailures });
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
    Object.assign(state, { parked: parked ? commit : undefined, move: undefined });
    if (parked) return;
    state.published = commit;
    for (const landing of state.landings.values()) landing.published = true;
  },
  moving(state, move) {
    state.move = move;
  },
  move_abandoned: endMove,
  move_ended: endMove,
  renamed(state, { branch, baseBranch }) {
    Object.assign(state, { branch, baseBranch });
  },
  passed: foldPassed,
  work_inherited(state, { tasks, holds }) {
    for (const { key, ...work } of tasks) state.work.set(key, { ...workOn(state, key), ...work });
    // Below zero, where no iteration of this run has its number.
    for (const [at, hold] of holds.entries()) state.holds.set(-1 - at, { ...hold, iteration: -1 - at });
  },
  pushed(state, push) {
    state.pushes.push(push);
    for (const { iteration, commit } of push.versions ?? []) state.landings.get(iteration)?.sent.unshift(commit);
    const pull = state.pulls.findLast(({ branch }) => branch === push.branch);
    if (pull && !pull.merged) pull.pushes.push(push);
  },
  pull_opened({ pulls, pushes }, { branch, number, url, remote, title }) {
    const push = pushes.findLast((one) => one.branch === branch);
    // That push came after the branch's earlier pull request was closed.
    const earlier = pulls.findLast((one) => one.branch === branch);
    if (earlier && earlier.pushes.length > 1 && earlier.pushes.at(-1) === push) earlier.pushes.pop();
    pulls.push({ branch, number, url, remote, title, pushes: push ? [push] : [] });
  },
  pull_closed({ pulls }, { number, isClosed, at }) {
    for (const pull of pulls) if (pull.number === number) Object.assign(pull, { isClosed, unmergedAt: at });
  },
  pull_merged({ pulls }, { number, commit, pushed }) {
    const pull = pulls.findLast((one) => one.number === number);
    if (pull) pull.merged = { commit, push: pull.pushes.findLast((one) => one.commit === pushed) };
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
  merged(state, { commit, into, byHand, lacksRecords }) {
    endMove(state);
    state.mergedAs = commit;
    state.mergedInto = into;
    state.delivered = !lacksRecords && (state.delivered || !byHand);
    if (lacksRecords && state.recordsLeftOut === 'no') state.recordsLeftOut = 'partly';
  },
};

export function fold(state: RunState, event: Stored): void {
  if (outdatesRecords(event)) state.recordsLeftOut = 'yes';
  FOLDS[event.type]?.(state, event as never);
  if ('changes' in event) for (const change of event.changes ?? []) foldChange(state, change);
  if ('records' in event) for (const edit of event.records ?? []) state.records.set(edit.path, edit);
}

function endMove(state: RunState): void {
  state.move = undefined;
}

/** A failure that the run branch has and the base has not is known to the night, but is no pass. */
function foldPassed(state: RunState, passed: { commit: string; checks: Check[]; knownFailures?: string[] }): void {
  const { commit, checks, knownFailures = [] } = passed;
  if (commit === state.unchecked) state.unchecked = undefined;
  if (knownFailures.every((name) => state.baseFailures.includes(name)))
    state.passed.push({ commit, commands: checks.map(({ command }) => command) });
}

function outdatesRecords(event: Stored): boolean {
  // A branch of format 1 holds its records in every commit.
  if (event.v === 1 || (event.type === 'records_changed' && event.why === 'upgraded')) return false;
  const { changes = [], records = [], recordsLost } = event as Partial<EventOf<'tip_moved'>>;
  const hasLanded = event.type === 'iteration_ended' && event.commit !== undefined;
  return hasLanded || recordsLost === true || changes.length + records.length > 0;
}

function foldTipMoved(state: RunState, event: EventOf<'tip_moved'>): void {
  const { commit, owner, adopted, offBranch, moved = [], merged = [], isUnchecked } = event;
  const change = (iteration: number, to: Partial<Landing>) => Object.assign(state.landings.get(iteration) ?? {}, to);
  for (const one of moved) change(one.iteration, { commit: one.commit, mergedIn: undefined });
  for (const one of merged) change(one.iteration, { mergedIn: one.commit });
  endMove(state);
  if (commit !== state.tip) state.unchecked = isUnchecked ? commit : undefined;
  state.tip = commit;
  state.ownerHead = owner?.head ?? state.ownerHead;
  state.published = adopted ?? state.published;
  state.hasOwnCommits ||= commit !== state.ownerHead;
  if (adopted || owner) state.health = undefined;
  if (adopted === commit) for (const landing of state.landings.values()) landing.published = true;
  if (offBranch) for (const [iteration, landing] of state.landings) landing.onBranch = !offBranch.includes(iteration);
}

function foldWork(state: RunState, event: IterationEnded): void {
  const { iteration, task, outcome, reason, output, attempt, commit, sentBack } = event;
  const work = workOn(state, task.key);
  state.work.set(task.key, work);
  if (costsAnAttempt(work, event)) work.attempts++;
  if (outcome === 'conflict') work.conflicts++;
  if (outcome === 'progress') work.steps++;
  if (sentBack) Object.assign(work, { sentBack, timesSentBack: (work.timesSentBack ?? 0) + 1 });
  if (commit || outcome === 'split') {
    work.carry = undefined;
    work.sentBack = undefined;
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
  const {
    iteration,
    commit,
    task,
    changes,
    changedCode = false,
    verified,
    proof,
    checks = [],
    knownFailures = [],
  } = event;
  if (!commit) return;
  const finishes = changes.flatMap((change) => (change.kind === 'done' ? change.key : []));
  state.landings.set(iteration, {
    commit,
    sent: [commit],
    task,
    finishes,
    changedCode,
    proof,
    evidence: { verified, flags: event.flags, caveats: event.caveats, findings: event.findings },
    published: false,
    onBranch: true,
  });
  state.tip = commit;
  state.hasOwnCommits = true;
  if (verified) Object.assign(state, { health: { ok: true, output: '' }, lastVerified: commit, knownFailures });
  if (verified) foldPassed(state, { commit, checks, knownFailures });
}

function foldChange(state: RunState, change: TaskChange): void {
  applyChange(state.outcomes, change);
  if (change.kind === 'filed') return;
  releaseHolds(state, change.key);
  if (change.kind === 'done') return void state.work.delete(change.key);
  const work = workOn(state, change.key);
  const answer = (change.kind === 'reopened' && change.note) || work.answer;
  // A note is for an agent to read, so the gate alone will not do.
  const hasNote = change.kind === 'reopened' && change.note;
  const forAgent = (attempt: Attempt) => ({ ...attempt, finished: undefined });
  const refused = work.refused && hasNote ? { ...work.refused, attempt: forAgent(work.refused.attempt) } : work.refused;
  // Whatever unblocks the task, its count starts afresh, and its next agent finds the last attempt.
  const carry = work.carry && forAgent(work.carry);
  state.work.set(change.key, {
    ...work,
    attempts: 0,
    steps: 0,
    conflicts: 0,
    timesSentBack: 0,
    carry,
    answer,
    refused,
  });
}
