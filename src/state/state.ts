import { applyChange, noOutcomes, type Outcomes, type TaskChange } from '../backlog/overlay.ts';
import type { Attempt, Base, End, EventOf, IterationEnded, Stored } from './events.ts';
import { addUsage, UNKNOWN_USAGE, type Usage } from './ledger.ts';

/** What the runner remembers of one unfinished task. */
export interface TaskWork {
  attempts: number;
  steps: number;
  conflicts: number;
  hasLanded: boolean;
  /** The files that its next iteration starts from. */
  carry?: Attempt;
  /** What went wrong since its last landing, oldest first. */
  setbacks: Pick<IterationEnded, 'iteration' | 'outcome' | 'reason' | 'output'>[];
  answer?: string;
}

/** The journal, folded. Nothing about a run is kept anywhere else. */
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
  /** The owner's commit, and that commit with their .kelix files, as the run last took them in. */
  owner: { head: string; snapshot: string };
  hasOwnCommits: boolean;
  hasCode: boolean;
  lastVerified?: string;
  /** The primed bases, by agent label, and how many have been trained. */
  bases: Map<string, Base>;
  trainings: number;
  /** The checks' verdict on the tip's code, while it is known. */
  health?: { ok: boolean; output: string };
  lastIteration: number;
  /** What the newest invocation has used. */
  spent: Usage;
  waiting: Map<string, { until: number; reason: string }>;
  open: Map<number, EventOf<'iteration_started'>>;
  outcomes: Outcomes;
  work: Map<string, TaskWork>;
  end?: End;
  merged: boolean;
}

const FREE_CONFLICTS = 3;

export function initialState({
  id,
  branch,
  base,
  baseBranch,
  goal,
}: Omit<EventOf<'run_started'>, 'v' | 'at'>): RunState {
  const progress = {
    hasOwnCommits: false,
    hasCode: false,
    bases: new Map(),
    trainings: 0,
    lastIteration: 0,
    spent: UNKNOWN_USAGE,
    waiting: new Map(),
    merged: false,
  };
  return {
    id,
    branch,
    base,
    baseBranch,
    goal,
    tip: base,
    owner: { head: base, snapshot: base },
    open: new Map(),
    outcomes: noOutcomes(),
    work: new Map(),
    ...progress,
  };
}

export const workOn = (state: RunState | undefined, key: string): TaskWork =>
  state?.work.get(key) ?? { attempts: 0, steps: 0, conflicts: 0, hasLanded: false, setbacks: [] };

export const costsAnAttempt = (work: TaskWork, outcome: IterationEnded['outcome']): boolean =>
  outcome === 'refused' || outcome === 'empty' || (outcome === 'conflict' && work.conflicts >= FREE_CONFLICTS);

export function fold(state: RunState, event: Stored): void {
  switch (event.type) {
    case 'session_started':
      Object.assign(state, { end: undefined, health: undefined, spent: UNKNOWN_USAGE, waiting: new Map() });
      break;
    case 'agent_called':
      state.spent = addUsage(state.spent, event.usage);
      break;
    case 'waiting':
      if (event.until) state.waiting.set(event.worker, { until: event.until, reason: event.reason });
      else state.waiting.delete(event.worker);
      break;
    case 'baseline':
      state.health = { ok: event.ok, output: event.output };
      break;
    case 'iteration_started':
      state.lastIteration = Math.max(state.lastIteration, event.iteration);
      state.open.set(event.iteration, event);
      break;
    case 'iteration_ended':
      foldIteration(state, event);
      break;
    case 'tip_moved':
      state.tip = event.commit;
      state.owner = event.owner ?? state.owner;
      state.published = event.adopted ?? state.published;
      state.hasOwnCommits ||= event.commit !== state.owner.head;
      if (event.adopted) state.health = undefined;
      break;
    case 'published':
      if (!event.parked) state.published = event.commit;
      break;
    case 'session_ended':
      state.end = { status: event.status, reason: event.reason };
      break;
    case 'primed':
      state.bases.set(event.agent, event.base);
      state.trainings++;
      break;
    case 'base_dropped':
      if (event.left) state.bases.set(event.agent, event.left);
      else state.bases.delete(event.agent);
      break;
    case 'merged':
      state.merged = true;
      break;
  }
  if ('changes' in event) for (const change of event.changes ?? []) foldChange(state, change);
}

function foldIteration(state: RunState, event: IterationEnded): void {
  const { iteration, outcome, reason, output, attempt } = event;
  const work = workOn(state, event.task.key);
  state.work.set(event.task.key, work);
  state.open.delete(iteration);
  if (costsAnAttempt(work, outcome)) work.attempts++;
  if (outcome === 'conflict') work.conflicts++;
  if (outcome === 'progress') work.steps++;
  if (event.commit || outcome === 'split') {
    work.carry = undefined;
    work.setbacks = [];
  } else {
    work.carry =
      outcome === 'conflict' ? undefined : (attempt ?? (work.carry && { ...work.carry, finished: undefined }));
    work.setbacks = [...work.setbacks.slice(-2), { iteration, outcome, reason, output }];
  }
  if (!event.commit) return;
  state.tip = event.commit;
  state.hasOwnCommits = true;
  state.hasCode ||= event.changedCode === true;
  work.hasLanded ||= event.changedCode === true;
  if (event.verified) Object.assign(state, { health: { ok: true, output: '' }, lastVerified: event.commit });
}

function foldChange(state: RunState, change: TaskChange): void {
  applyChange(state.outcomes, change);
  if (change.kind === 'filed') return;
  if (change.kind === 'done') return void state.work.delete(change.key);
  // Whatever unblocks the task, it then starts afresh from the tip.
  const work = workOn(state, change.key);
  const answer = (change.kind === 'reopened' && change.note) || work.answer;
  state.work.set(change.key, { ...work, attempts: 0, steps: 0, conflicts: 0, carry: undefined, answer });
}
