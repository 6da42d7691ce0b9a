import { ancestorsOf, type Backlog, hasWording, keyOf, type Task } from '../backlog/task.ts';
import type { Hold, RunState } from './state.ts';

/** Work that waits for the code of a task that depends on it. */
export interface ActiveHold extends Hold {
  tasks: Task[];
  awaited: Task[];
  /** The ids of those, and of their subtasks. */
  receivers: Set<string>;
}

/** A hold ends if the owner rewrites or removes its task, or if no open task depends on it any more. */
export function activeHolds(state: RunState | undefined, backlog: Backlog): ActiveHold[] {
  const intact = [...(state?.holds.values() ?? [])].flatMap((hold) => {
    const isHeld = (task: Task) => task.status !== 'done' && hasWording(task, hold.wordings[keyOf(task)]);
    const tasks = backlog.tasks.filter(isHeld);
    return tasks.length === Object.keys(hold.wordings).length ? { ...hold, tasks } : [];
  });
  const held = idsOf(intact);
  return intact
    .map((hold) => {
      const awaited = dependentsOf(backlog, idsOf([hold]), held);
      const tasks = backlog.tasks.filter((task) =>
        [task, ...ancestorsOf(backlog, task)].some((one) => awaited.includes(one)),
      );
      return { ...hold, awaited, receivers: idsOf([{ tasks }]) };
    })
    .filter(({ awaited }) => awaited.length > 0);
}

export const idsOf = (holds: Pick<ActiveHold, 'tasks'>[]): Set<string> =>
  new Set(holds.flatMap(({ tasks }) => tasks.map(({ id }) => id)));

/** The tasks that depend on one of these, and may yet be worked on. */
export const dependentsOf = ({ tasks }: Backlog, ids: Set<string>, held: Set<string>): Task[] =>
  tasks.filter(
    ({ id, status, deps }) =>
      (status === 'ready' || status === 'blocked') && !held.has(id) && !ids.has(id) && deps.some((dep) => ids.has(dep)),
  );

/** The held work that a task starts from. */
export const holdsFor = (task: Pick<Task, 'id'>, holds: ActiveHold[]): ActiveHold[] =>
  holds.filter(({ receivers }) => receivers.has(task.id));
