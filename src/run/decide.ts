import type { Task } from '../backlog/task.ts';
import type { End } from '../state/events.ts';
import { count, some } from '../util/text.ts';

export interface Situation {
  halt?: End;
  /** A limit of the owner's that has been reached. */
  spent?: End;
  /** Set if no task is worth another try while the tip is red. */
  redTip?: End;
  /** Whether a task could be worked on, by this worker or another. */
  workLeft: boolean;
  /** Whether this worker could start one now. */
  canStart: boolean;
  othersBusy: boolean;
  unfinished: Task[];
  failures: number;
  threshold: number;
  iterations: number;
  cap: number;
}

export type Decision = { kind: 'work' } | { kind: 'wait' } | ({ kind: 'stop' } & End);

/** What one worker does next. Nothing that an agent says is an input. */
export function decide(now: Situation): Decision {
  const stop = (end: End): Decision => ({ kind: 'stop', ...end });
  if (now.halt) return stop(now.halt);
  // Another worker's task may be the one that mends it.
  if (now.redTip) return now.othersBusy ? { kind: 'wait' } : stop(now.redTip);
  if (now.failures >= now.threshold)
    return stop({ status: 'circuit_breaker', reason: `${count(now.failures, 'iteration')} in a row failed` });
  if (!now.workLeft && !now.othersBusy) return stop(finished(now.unfinished));
  if (now.spent) return stop(now.spent);
  if (now.iterations >= now.cap)
    return stop({ status: 'max_iterations', reason: `the cap of ${count(now.cap, 'iteration')} was reached` });
  return now.canStart ? { kind: 'work' } : { kind: 'wait' };
}

export function finished(unfinished: Task[]): End {
  if (unfinished.length === 0) return { status: 'completed', reason: 'no task is left to do' };
  const blocked = unfinished.filter(({ status }) => status === 'blocked').map(({ id }) => id);
  if (blocked.length)
    return { status: 'blocked', reason: `only blocked tasks (${some(blocked)}) and tasks behind them are left` };
  return {
    status: 'blocked',
    reason: `${some(unfinished.map(({ id }) => id))} cannot start: a dependency is proposed, unknown or part of a cycle`,
  };
}

/** The run's status, from the reasons for which its workers stopped. */
export function conclude(ends: End[], halt: End | undefined, nothingLeft: End | undefined): End {
  const first = (status: End['status']) => ends.find((end) => end.status === status);
  const breaker = first('circuit_breaker');
  // A budget that runs out with the last task has cut nothing short.
  if (halt) return halt.status === 'budget' ? (nothingLeft ?? halt) : halt;
  if (breaker && ends.every(({ status }) => status === 'circuit_breaker')) return breaker;
  return nothingLeft ?? first('blocked') ?? first('budget') ?? first('max_iterations') ?? breaker ?? finished([]);
}

export const exitCodeOf = ({ status }: End, landed: boolean): 0 | 1 =>
  status === 'completed' || ((status === 'max_iterations' || status === 'budget') && landed) ? 0 : 1;
