import { keyOf, type Task } from '../backlog/task.ts';
import { readOwner } from '../branch/owner.ts';
import type { Tripwire } from '../branch/tripwire.ts';
import type { Spending } from '../call/budget.ts';
import type { Baseline } from '../gate/baseline.ts';
import type { Halt } from '../project/halt.ts';
import type { Queue } from '../queue/queue.ts';
import type { LiveBacklog } from '../records/live-backlog.ts';
import { type End, isFailure } from '../state/events.ts';
import type { Journal } from '../state/journal.ts';
import { hasCode, workOn } from '../state/state.ts';
import { type Decision, decide } from './decide.ts';
import type { IterationResult, Iterations } from './iteration.ts';
import type { Primer } from './prime/primer.ts';
import { redTipEnd, worthTrying } from './red-tip.ts';
import type { Schedule } from './schedule.ts';
import type { Settings, Worker } from './start/preflight.ts';

interface WorkerLoopParts {
  settings: Pick<Settings, 'checkout' | 'config' | 'maxIterations' | 'goal' | 'workers' | 'sharing'>;
  journal: Journal;
  halt: Halt;
  spending: Spending;
  backlog: LiveBacklog;
  schedule: Schedule;
  iterations: Iterations;
  queue: Queue;
  baseline: Baseline;
  primer: Primer | undefined;
  tripwire: Tripwire | undefined;
}

/** One worker: takes tasks until there is a mechanical reason to stop. */
export class WorkerLoop {
  readonly #parts: WorkerLoopParts;
  readonly #worker: Worker;
  #iterations = 0;
  #failures = 0;

  constructor(parts: WorkerLoopParts, worker: Worker) {
    this.#parts = parts;
    this.#worker = worker;
  }

  async run(): Promise<End> {
    const { journal, schedule } = this.#parts;
    for (;;) {
      await this.#catchUp();
      const { task, decision } = this.#look();
      if (decision.kind === 'stop') {
        const { status, reason } = decision;
        if (status === 'circuit_breaker')
          journal.emit({ type: 'breaker_tripped', worker: this.#worker.id, failures: this.#failures, reason });
        return { status, reason };
      }
      if (decision.kind === 'work' && task) await this.#work(task);
      else await schedule.wait();
    }
  }

  /** Takes in what the owner has done since the last iteration. */
  async #catchUp(): Promise<void> {
    const { settings, backlog, queue, primer, tripwire } = this.#parts;
    const owner = await readOwner(settings.checkout);
    await Promise.all([tripwire?.check(undefined, owner), backlog.refresh(owner.branch)]);
    await queue.catchUp(owner);
    if (primer && this.#look().decision.kind === 'work') await primer.ready(this.#worker);
  }

  #look(): { task: Task | undefined; decision: Decision } {
    const { settings, journal, halt, spending, schedule } = this.#parts;
    halt.obeyKillSwitch(settings.checkout.root);
    const { open } = schedule;
    const wanted = worthTrying(open, journal.state, settings.config.loop.max_attempts);
    const task = schedule.pick(wanted, this.#worker);
    const decision = decide({
      halt: halt.end,
      spent: spending.end,
      redTip: open.length > 0 && wanted.length === 0 ? redTipEnd(journal.state) : undefined,
      workLeft: open.length > 0,
      canStart: task !== undefined,
      othersBusy: schedule.isBusy,
      unfinished: schedule.unfinished,
      failures: this.#failures,
      threshold: settings.config.loop.circuit_breaker_threshold,
      iterations: this.#iterations,
      cap: settings.maxIterations,
    });
    return { task, decision };
  }

  async #work(task: Task): Promise<void> {
    const { settings, schedule, iterations } = this.#parts;
    const worker = this.#worker;
    const iteration = schedule.take(task, worker);
    try {
      const sharers = settings.sharing?.sharers ?? Math.min(settings.workers.length, schedule.open.length);
      const result = await iterations.run({ worker, task, iteration, sharers });
      if (!result) return;
      const { outcome, landed, isFree } = result;
      if (outcome !== 'unserved') this.#iterations++;
      if (isFailure(outcome) && !isFree) this.#failures++;
      else if (landed || outcome === 'split' || outcome === 'held') this.#failures = 0;
      if (settings.goal && (await this.#isGoalMet(task, result))) {
        schedule.meetGoal();
        this.#failures = 0;
      }
    } finally {
      schedule.release(worker);
    }
  }

  /** The agent's word counts only with work on the branch, and with checks that pass now. */
  async #isGoalMet(task: Task, { sentinel, landed, outcome }: IterationResult): Promise<boolean> {
    const { journal, queue, baseline } = this.#parts;
    if (!sentinel || !(landed || outcome === 'empty')) return false;
    const { carry, isGoalDisputed } = workOn(journal.state, keyOf(task));
    if (isGoalDisputed) return false;
    await queue.takeInOwner();
    if (!hasCode(journal.state) || (await baseline.check()).failure) return false;
    const where = carry?.ref ? ` \`git show ${carry.ref}\` has it.` : '';
    if (carry)
      journal.emit({
        type: 'warning',
        message: `The agent called the goal met without work that the gate had refused.${where}`,
        lasting: true,
      });
    return true;
  }
}
