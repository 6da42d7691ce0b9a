import { selectable } from '../backlog/select.ts';
import { keyOf, newTask, type Task } from '../backlog/task.ts';
import { pause } from '../base/async.ts';
import { oneLine } from '../base/text.ts';
import type { RunState } from '../journal/state.ts';
import type { Board } from './board.ts';
import type { Plan, WorkerPlan } from './types.ts';

/** Hands out tasks, so that no two workers have the same one. */
export class Schedule {
  readonly #board: Board;
  readonly #goal: Task | undefined;
  readonly #busy = new Map<string, Task>();
  #goalMet = false;
  #iteration: number;
  #changed = new AbortController();

  constructor(plan: Plan, board: Board, state: RunState) {
    this.#board = board;
    this.#iteration = state.lastIteration;
    if (plan.goal) {
      const task = newTask({
        id: 'goal',
        title: oneLine(plan.goal.trim().split('\n')[0]?.replace(/^#+ /, '') ?? '', 66),
        notes: { details: plan.goal },
      });
      this.#goal = { ...task, line: 0, end: 0, diagnosisLines: [], broken: false };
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

  pick(open: Task[], _worker: WorkerPlan): Task | undefined {
    const taken = new Set([...this.#busy.values()].map(keyOf));
    return open.find((task) => !taken.has(keyOf(task)));
  }

  take(task: Task, worker: WorkerPlan): number {
    this.#busy.set(worker.id, task);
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
    return pause(1000, this.#changed.signal);
  }
}
