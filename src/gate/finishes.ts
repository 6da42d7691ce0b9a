import { ancestorsFinishedBy } from '../backlog/select.ts';
import { type Backlog, checksOf, keyOf, type NewTask, wordingOf } from '../backlog/task.ts';
import type { Refusal } from '../evidence/facts.ts';
import type { IterationEnded } from '../state/events.ts';
import { type ActiveHold, activeHolds, dependentsOf, idsOf } from '../state/holds.ts';
import type { RunState } from '../state/state.ts';
import type { TaskSubmission } from './submission.ts';

/** The held work that a candidate began with, unless another has landed it or held it again meanwhile. */
export const holdsUnder = ({ started }: TaskSubmission, state: RunState, backlog: Backlog): ActiveHold[] =>
  activeHolds(state, backlog).filter(({ iteration }) => started.held?.iterations.includes(iteration));

/** The tasks that a candidate would finish, and the checks that these ask for. */
export function finishedBy(submission: TaskSubmission, state: RunState, backlog: Backlog) {
  const { task, edits } = submission;
  const holds = holdsUnder(submission, state, backlog);
  const own: NewTask[] = edits.claimed ? [task, ...ancestorsFinishedBy(backlog, task, idsOf(holds))] : [];
  const unchecked = holds.flatMap((hold) => hold.tasks.filter((one) => hold.unchecked.includes(keyOf(one))));
  const finishes = [...holds.flatMap(({ tasks }) => tasks), ...own];
  const ids = new Set(finishes.map(({ id }) => id));
  return {
    finishes,
    own,
    ownChecks: own.flatMap(checksOf),
    taskCommands: [...own, ...unchecked].flatMap(checksOf),
    isAwaited: edits.claimed && dependentsOf(backlog, ids, idsOf(activeHolds(state, backlog))).length > 0,
  };
}

/** What the journal keeps of held work. It takes in the held work that it began with. */
export function holdOf(
  submission: TaskSubmission,
  { flags, isChecked }: NonNullable<Refusal['held']>,
  state: RunState,
  backlog: Backlog,
): IterationEnded['hold'] {
  const holds = holdsUnder(submission, state, backlog);
  const { finishes, own } = finishedBy(submission, state, backlog);
  return {
    wordings: Object.fromEntries(finishes.map((task) => [keyOf(task), wordingOf(task)])),
    unchecked: [...holds.flatMap((hold) => hold.unchecked), ...(isChecked ? [] : own.map(keyOf))],
    flags: [...holds.flatMap((hold) => hold.flags), ...flags],
  };
}
