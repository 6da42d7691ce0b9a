import type { TaskChange } from '../backlog/overlay.ts';
import type { AgentEdits } from '../backlog/reconcile.ts';
import type { Usage } from './ledger.ts';

export type EndStatus =
  | 'completed'
  | 'max_iterations'
  | 'budget'
  | 'blocked'
  | 'circuit_breaker'
  | 'killed'
  | 'interrupted'
  | 'spec_gate'
  | 'error';
export type RunStatus = EndStatus | 'running' | 'waiting';

export interface End {
  status: EndStatus;
  reason: string;
}

export interface TaskRef {
  id: string;
  title: string;
  key: string;
}

export interface Check {
  command: string;
  exitCode: number;
  durationMs: number;
  timedOut: boolean;
  /** It passed, but not at the first try. */
  flaky: boolean;
}

export type Outcome =
  | 'done'
  | 'progress'
  | 'split'
  /** The agent blocked its task, and left nothing to land. */
  | 'blocked'
  | 'refused'
  | 'conflict'
  | 'empty'
  | 'crashed'
  | 'interrupted'
  /** The provider never served the agent: a limit, an outage or a bad key. */
  | 'unserved';

export interface Attempt {
  commit: string;
  /** Undefined when it holds a secret, and so stays out of the owner's repository. */
  ref?: string;
  /** Paths that the next iteration does not inherit. */
  restore: string[];
  /** Set when the agent had finished but the gate had not: it is judged without another agent call. */
  finished?: AgentEdits;
}

export interface IterationStarted {
  type: 'iteration_started';
  iteration: number;
  worker: string;
  task: TaskRef;
  /** The tip that it works on, and the tree that its files began as. */
  from: string;
  tree: string;
  /** The skills that its prompt offers. */
  skills?: string[];
}

export interface IterationEnded {
  type: 'iteration_ended';
  iteration: number;
  worker: string;
  task: TaskRef;
  outcome: Outcome;
  reason: string;
  durationMs: number;
  changes: TaskChange[];
  /** The end of the failing output, or the diff that conflicted. */
  output?: string;
  rationale?: string;
  agentExit?: number;
  sentinel?: boolean;
  /** The new tip, if the candidate landed. */
  commit?: string;
  verified?: boolean;
  changedCode?: boolean;
  attempt?: Attempt;
  checks?: Check[];
  flags?: string[];
}

/** One row of the cost ledger. */
export interface AgentCalled {
  type: 'agent_called';
  purpose: string;
  adapter: string;
  /** The adapter with its configured model. */
  agent: string;
  model: string | null;
  usage: Usage;
  durationMs: number;
  worker?: string;
  iteration?: number;
  /** The task's key. */
  task?: string;
  /** Set for a fork: whether its first response read the base from the cache. Null if the CLI does not say. */
  cacheHit?: boolean | null;
}

/** A conversation that can be forked. */
export interface Session {
  id: string;
  /** All that it has used, which some CLIs count again in each fork. */
  usage: Usage;
  /** How much of it the provider has cached, and for how long. */
  cachedTokens: number;
  cacheMs: number;
}

/** What one agent call learned of the repository, for every later iteration. */
export interface Base {
  commit: string;
  phase?: string;
  /** The trunk notes' file in the run's folder. */
  notes: string;
  fingerprint: Record<string, string>;
  session?: Session;
}

/** A command that the policy kept from running. */
export interface Denied {
  type: 'denied';
  command: string;
  reason: string;
  worker?: string;
  iteration?: number;
}

export type RunEvent =
  | Denied
  | { type: 'run_started'; id: string; branch: string; base: string; baseBranch: string | null; goal?: string }
  /** One invocation of `kelix run` or `kelix fleet`. */
  | {
      type: 'session_started';
      workers: { id: string; role?: string; adapter: string }[];
      maxIterations: number;
      commands: string[];
      continued: boolean;
    }
  /** A `lasting` one bears on the work of its night, and so outlives it. */
  | { type: 'warning'; message: string; lasting?: true }
  /** What a worker, or the run, is busy with. Shown live and not stored. */
  | { type: 'activity'; worker?: string; doing: string }
  | { type: 'baseline'; commit: string; ok: boolean; checks: Check[]; output: string }
  | AgentCalled
  /** A usage limit or an outage. Without `until`, the wait is over. */
  | { type: 'waiting'; worker: string; until?: number; reason: string }
  | IterationStarted
  | IterationEnded
  | {
      type: 'tip_moved';
      commit: string;
      why: string;
      changes?: TaskChange[];
      owner?: { head: string; snapshot: string };
      adopted?: string;
    }
  | { type: 'published'; commit: string; parked: boolean }
  | { type: 'primed'; agent: string; why: string; base: Base }
  /** `left` is what can still be used of it. */
  | { type: 'base_dropped'; agent: string; why: string; left?: Base }
  | { type: 'breaker_tripped'; worker: string; failures: number; reason: string }
  | { type: 'tasks_changed'; changes: TaskChange[] }
  | ({ type: 'session_ended' } & End)
  /** What follows, up to the session's end, was recorded after its runner had died. */
  | { type: 'recovering' }
  | { type: 'merged'; commit: string };

export type Stored<Event extends RunEvent = RunEvent> = Event & { v: 1; at: number };
export type EventOf<Type extends RunEvent['type']> = Stored<Extract<RunEvent, { type: Type }>>;

export const eventsOf = <Type extends RunEvent['type']>(events: Stored[], type: Type): EventOf<Type>[] =>
  events.filter((event): event is EventOf<Type> & Stored => event.type === type);

export const isFailure = (outcome: Outcome): boolean =>
  outcome === 'refused' || outcome === 'empty' || outcome === 'crashed';

export const isCutShort = (outcome: Outcome): boolean => outcome === 'interrupted' || outcome === 'unserved';
