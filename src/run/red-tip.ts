import { keyOf, type Task } from '../backlog/task.ts';
import type { End } from '../state/events.ts';
import { type RunState, workOn } from '../state/state.ts';
import { oneLine } from '../util/text.ts';

/** Enough for the first task to have its attempts, and for one more to be tried. */
const MOST_TRIES = 3;

/** The open tasks that are worth an agent's time. While the tip is red, each gets only its usual number of tries. */
export function worthTrying(open: Task[], state: RunState, maxAttempts: number): Task[] {
  const { health, redTipTries } = state;
  if (health?.ok !== false) return open;
  if (redTipTries.length >= MOST_TRIES) return [];
  const tries = (task: Task) => redTipTries.filter((key) => key === keyOf(task)).length;
  // One that waits from an earlier night goes last, or the task that mends the tip might never have its turn.
  const waits = (task: Task) =>
    Number(tries(task) === 0 && workOn(state, keyOf(task)).refused?.needs.greenTip === true);
  return open.filter((task) => tries(task) < maxAttempts).sort((a, b) => waits(a) - waits(b));
}

export const redTipEnd = ({ health }: RunState): End => ({
  status: 'blocked',
  reason: [
    `the checks failed before any task did: ${oneLine(health?.output.split(/\.\s/)[0] ?? '', 300)}.`,
    'No task is blamed, and their work goes to the gate again once the checks pass.',
    'Commit a fix, or ask for one with `kelix add "Make the checks pass" --priority 100`. Then run again',
  ].join('\n'),
});
