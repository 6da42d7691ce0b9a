import type { AgentEdits } from '../backlog/reconcile.ts';
import type { Outcome } from '../state/events.ts';

export interface Evidence {
  edits: AgentEdits;
  changedCode: boolean;
  /** The files are not the ones that the iteration started with. */
  touched: boolean;
  landedBefore: boolean;
  hasOwnCheck: boolean;
  hasMail: boolean;
  /** How the agent's process ended. */
  ending: 'clean' | 'crashed' | 'stopped' | 'broke' | 'unserved';
}

export type Course = { kind: 'gate' } | { kind: 'end'; outcome: Outcome; reason?: string };

/** Whether an iteration left something for the gate to judge, and if not, what it amounts to. */
export function courseOf({
  edits,
  changedCode,
  touched,
  landedBefore,
  hasOwnCheck,
  hasMail,
  ending,
}: Evidence): Course {
  const end = (outcome: Outcome, reason?: string): Course => ({ kind: 'end', outcome, reason });
  if (ending === 'stopped') return end('interrupted');
  if (edits.claimed) {
    if (changedCode || landedBefore || hasOwnCheck || hasMail || edits.proposed.length) return { kind: 'gate' };
    return end('empty', 'it ticked the task, but changed nothing that shows it to be done');
  }
  if (ending === 'broke') return end('interrupted', 'the budget ran out');
  if (ending === 'unserved') return end('unserved');
  if (changedCode && touched) return { kind: 'gate' };
  if (edits.blocked) return end('blocked', edits.blocked);
  if (edits.subtasks.length) return end('split');
  return ending === 'crashed' ? end('crashed') : end('empty', 'it changed no code');
}
