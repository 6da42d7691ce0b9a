import { allowedPaths, type Backlog, isProofWaived, keyOf, type NewTask } from '../backlog/task.ts';
import { matcher } from '../util/glob.ts';
import { shellQuote } from '../util/text.ts';
import type { Attempt, Needs } from './events.ts';
import { type RunState, workOn } from './state.ts';

/** The refused attempt whose need has been met since. It goes to the gate again as it is, with no agent call. */
export function clearedAttempt(state: RunState, backlog: Backlog, task: NewTask): Attempt | undefined {
  const { refused } = workOn(state, keyOf(task));
  if (!refused) return undefined;
  const { needs, attempt } = refused;
  const isMet = needs.greenTip ? state.health?.ok : !commandFor(task.id, unmet(needs, backlog, task));
  return isMet ? { ...attempt, restore: [] } : undefined;
}

/** What the task's notes do not grant yet. */
export function unmet({ allow = [], waiver }: Needs, backlog: Backlog, task: NewTask): Needs {
  const isAllowed = matcher(allowedPaths(backlog, task));
  return { allow: allow.filter((path) => !isAllowed(path)), waiver: waiver && !isProofWaived(backlog, task) };
}

/** The owner's command that lets a refused attempt through, if there is one. */
export function commandFor(id: string, { allow = [], waiver }: Needs = {}): string | undefined {
  // In a note a comma parts two paths.
  const flags = allow.map((path) => `--allow ${shellQuote(path.replaceAll(',', '?'))}`);
  if (waiver) flags.push('--waive-proof');
  if (flags.length === 0) return undefined;
  // A goal is in no backlog, so it can have no note.
  return `${id === 'goal' ? 'kelix add "…"' : `kelix retry ${shellQuote(id)}`} ${flags.join(' ')}`;
}
