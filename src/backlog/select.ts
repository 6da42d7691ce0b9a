import { ancestorsOf, type Backlog, isDropped, type Task } from './task.ts';

export interface Preference {
  autonomy: 'normal' | 'high';
  phase?: string;
  /** The ids of tasks whose work is held. What depends on them can start. */
  held?: Set<string>;
}

/** The tasks that can be worked on now, best first. */
export function selectable(backlog: Backlog, preference: Preference): Task[] {
  const isFinished = (task: Task | undefined) => task?.status === 'done' || preference.held?.has(task?.id ?? '');
  const split = new Set(backlog.tasks.filter((task) => !isFinished(task)).map(({ parent }) => parent));
  const canStart = (task: Task | undefined) =>
    task !== undefined &&
    isWanted(task, preference) &&
    !isFinished(task) &&
    task.deps.every((dep) => isFinished(backlog.byId.get(dep)));
  return backlog.tasks
    .filter(
      (task) =>
        canStart(task) &&
        !split.has(task.id) &&
        (!task.parent || backlog.byId.has(task.parent)) &&
        ancestorsOf(backlog, task).every(canStart),
    )
    .sort((a, b) => compareRank(a, b, preference));
}

/** Zero for tasks that only their place in the file tells apart. */
export function compareRank(a: Task, b: Task, { phase }: Preference): number {
  const phaseRank = (task: Task) => (!phase || task.phase === phase ? 0 : task.phase ? 2 : 1);
  return (
    Number(isOwners(b)) - Number(isOwners(a)) ||
    Number(b.status === 'ready') - Number(a.status === 'ready') ||
    phaseRank(a) - phaseRank(b) ||
    b.priority - a.priority
  );
}

/** These only propose a task, so one of theirs is ready by the owner's word. */
const PROPOSERS = ['kelix', 'github', 'gitea', 'linear'];

const isOwners = ({ by, status }: Task): boolean => by === 'owner' || (PROPOSERS.includes(by) && status === 'ready');

const isWanted = (task: Task, { autonomy }: Preference): boolean =>
  !task.broken && (task.status === 'ready' || (task.status === 'proposed' && autonomy === 'high'));

/** The tasks that keep a backlog from being finished. */
export function unfinished({ tasks }: Backlog, preference: Preference): Task[] {
  const dropped = tasks.filter(isDropped);
  return tasks.filter((task) => !isGivenUp(task, dropped) && (task.status === 'blocked' || isWanted(task, preference)));
}

const isGivenUp = (task: Task, dropped: Task[]): boolean =>
  dropped.some(
    (one) => one === task || one.id === task.parent || (one.parent === task.id && task.status !== 'blocked'),
  );

/** The ancestors that are finished when this task is, and the held tasks that land with it. */
export function ancestorsFinishedBy(backlog: Backlog, task: Pick<Task, 'id' | 'parent'>, held: Set<string>): Task[] {
  const finished: Task[] = [];
  const isLeft = ({ id, status }: Task) =>
    status !== 'done' && !held.has(id) && ![task, ...finished].some((one) => one.id === id);
  for (const ancestor of ancestorsOf(backlog, task)) {
    if (backlog.tasks.some((other) => other.parent === ancestor.id && isLeft(other))) break;
    finished.push(ancestor);
  }
  return finished;
}
