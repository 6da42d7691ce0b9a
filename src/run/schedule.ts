import { setMaxListeners } from 'node:events';
import { compareRank, selectable, unfinished } from '../backlog/select.ts';
import { newTask, pathsIn, type Task } from '../backlog/task.ts';
import type { LiveBacklog } from '../records/live-backlog.ts';
import { holdsFor } from '../state/holds.ts';
import { pause } from '../util/async.ts';
import { titleOf } from '../util/text.ts';
import { overlap } from './fleet/overlap.ts';
import { suits } from './fleet/roles.ts';
import type { Worker } from './start/preflight.ts';

/** Hands out tasks, so that no two workers have the same one, the same held work or the same paths. */
export class Schedule {
  readonly #backlog: LiveBacklog;
  readonly #goal: Task | undefined;
  readonly #busy = new Map<string, Task>();
  #goalMet = false;
  #iteration: number;
  #changed = new AbortController();

  constructor(backlog: LiveBacklog, goal: string | undefined, lastIteration: number) {
    this.#backlog = backlog;
    this.#iteration = lastIteration;
    if (goal) {
      const task = newTask({ id: 'goal', title: titleOf(goal, 66), notes: { details: goal } });
      this.#goal = { ...task, line: 0, end: 0, noteLines: [], statusLines: [], broken: false };
    }
  }

  /** What could be worked on, best first, whether or not a worker has it. */
  get open(): Task[] {
    if (this.#goal) return this.#goalMet ? [] : [this.#goal];
    return selectable(this.#backlog.current, this.#backlog.preference);
  }

  /** The tasks that keep the run from being completed. */
  get unfinished(): Task[] {
    return this.#goal ? [] : unfinished(this.#backlog.current, this.#backlog.preference);
  }

  get isBusy(): boolean {
    return this.#busy.size > 0;
  }

  pick(open: Task[], { role }: Worker): Task | undefined {
    const { current, preference } = this.#backlog;
    const pathsOf = (task: Task) => pathsIn(task.notes.paths ?? current.byId.get(task.parent ?? '')?.notes.paths);
    const busy = [...this.#busy.values()];
    const { holds } = this.#backlog;
    const sharesHold = (task: Task, other: Task) => holdsFor(other, holdsFor(task, holds)).length > 0;
    // By id: a task that the owner retitles while it is worked on is not a second job.
    const isFree = (task: Task) =>
      !busy.some((other) => other.id === task.id || sharesHold(task, other) || overlap(pathsOf(task), pathsOf(other)));
    const best = open.find(isFree);
    const name = role?.name;
    if (!best || !name) return best;
    return open.find((task) => compareRank(task, best, preference) === 0 && suits(name, task) && isFree(task)) ?? best;
  }

  /** Gives the iteration's number. */
  take(task: Task, worker: Worker): number {
    this.#busy.set(worker.id, task);
    return ++this.#iteration;
  }

  release(worker: Worker): void {
    this.#busy.delete(worker.id);
    this.#changed.abort();
    this.#changed = new AbortController();
  }

  meetGoal(): void {
    this.#goalMet = true;
  }

  /** Until another worker finishes, or a moment has passed in which the owner may have added a task. */
  wait(): Promise<void> {
    setMaxListeners(0, this.#changed.signal);
    return pause(1000, this.#changed.signal);
  }
}
