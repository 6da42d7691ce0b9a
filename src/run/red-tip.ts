import { keyOf, type Task } from '../backlog/task.ts';
import type { End } from '../state/events.ts';
import type { RunState } from '../state/state.ts';
import { oneLine } from '../util/text.ts';

/** Enough for the first task to have its attempts, and for one more to be tried. */
const MOST_TRIES = 3;

/** The open tasks that are worth an agent's time. While the tip is red, each gets only its usual number of tries. */
export function worthTrying(open: Task[], { health, redTipTries }: RunState, maxAttempts: number): Task[] {
  if (health?.ok !== false) return open;
  if (redTipTries.length >= MOST_TRIES) return [];
  return open.filter((task) => redTipTries.filter((key) => key === keyOf(task)).length < maxAttempts);
}

export const redTipEnd = ({ health }: RunState): End => ({
  status: 'blocked',
  reason: [
    `the checks failed before any task did: ${oneLine(health?.output.split(/\.\s/)[0] ?? '', 300)}.`,
    'No task is blamed, and their work goes to the gate again once the checks pass.',
    'Commit a fix, or ask for one with `kelix add "Make the checks pass" --priority 100`. Then run again',
  ].join('\n'),
});
