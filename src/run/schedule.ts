import { setMaxListeners } from 'node:events';
import { compareRank, selectable } from '../backlog/select.ts';
import type { Task } from '../backlog/task.ts';
import { newTask, pathsIn } from '../backlog/task.ts';
import type { Journal } from '../state/journal.ts';
import type { Board } from '../state/live-backlog.ts';
import { pause } from '../util/async.ts';
import { titleOf } from '../util/text.ts';
import { overlap } from './fleet/overlap.ts';
import { suits } from './fleet/roles.ts';
import type { Plan, WorkerPlan } from './types.ts';
/** Hands out tasks, so that no two workers have the same one, or work on the same paths. */
export class Schedule {
  readonly #board: Board;
  readonly #goal: Task | undefined;
  readonly #busy = new Map<string, { task: Task }>();
  #goalMet = false;
  #iteration: number;
  #changed = new AbortController();

  constructor(plan: Plan, board: Board, { state }: Journal) {
    this.#board = board;
    this.#iteration = state.lastIteration;
    if (plan.goal) {
      const title = titleOf(plan.goal, 66);
      this.#goal = {
        ...newTask({ id: 'goal', title, notes: { details: plan.goal } }),
        line: 0,
        end: 0,
        diagnosisLines: [],
        broken: false,
      };
    }
  }

  /** What could be worked on, best first, whether or not a worker has it. */
  get open(): Task[] {
    if (this.#goal) return this.#goalMet ? [] : [this.#goal];
    return selectable(this.#board.current, this.#board.preference);
  }

  get isBusy(): boolean {
    return this.#busy.size > 0;
  }

  pick(open: Task[], { role }: WorkerPlan): Task | undefined {
    const { current, preference } = this.#board;
    const pathsOf = (task: Task) => pathsIn(task.notes.paths ?? current.byId.get(task.parent ?? '')?.notes.paths);
    const busy = [...this.#busy.values()].map(({ task }) => task);
    // By id too: a task that the owner retitles while it is worked on is not a second job.
    const isFree = (task: Task) =>
      !busy.some((other) => other.id === task.id || overlap(pathsOf(task), pathsOf(other)));
    const best = open.find(isFree);
    const name = role?.name;
    return (
      (best &&
        name &&
        open.find((task) => compareRank(task, best, preference) === 0 && suits(name, task) && isFree(task))) ||
      best
    );
  }

  /** The iteration's number, or undefined if another has claimed the task since it was picked. */
  take(task: Task, worker: WorkerPlan): number | undefined {
    this.#busy.set(worker.id, { task });
    return ++this.#iteration;
  }

  release(worker: WorkerPlan): void {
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
