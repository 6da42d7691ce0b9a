import { unfinished } from '../backlog/select.ts';
import type { End } from '../state/events.ts';
import { isFailure } from '../state/events.ts';
import { spentBudget } from '../worker/budget.ts';
import { decide } from './decide.ts';
import { runIteration } from './iteration.ts';
import { obeyStopFile } from './stop-file.ts';
import type { Run, Worker } from './types.ts';

/** One loop: takes tasks until there is a mechanical reason to stop. */
export async function runWorker(run: Run, worker: Worker): Promise<End> {
  const { plan, board, gate, schedule, halt, journal } = run;
  let iterations = 0;
  let failures = 0;
  const look = () => {
    obeyStopFile(plan.checkout.root, halt);
    const { open } = schedule;
    const task = schedule.pick(open, worker);
    const decision = decide({
      halt: halt.end,
      spent: spentBudget(plan.budget, journal.state.spent),
      workLeft: open.length > 0,
      canStart: task !== undefined,
      othersBusy: schedule.isBusy,
      unfinished: plan.goal ? [] : unfinished(board.current, board.preference),
      failures,
      threshold: plan.config.loop.circuit_breaker_threshold,
      iterations,
      cap: plan.maxIterations,
    });
    return { task, decision };
  };
  for (;;) {
    await run.tripwire?.check();
    await board.steer();
    if (plan.prime && look().decision.kind === 'work') await run.primer.ready(run, worker);
    await gate.keepBooks();
    const { task, decision } = look();
    if (decision.kind === 'stop') {
      const { status, reason } = decision;
      if (status === 'circuit_breaker') journal.emit({ type: 'breaker_tripped', worker: worker.id, failures, reason });
      return { status, reason };
    }
    const iteration = decision.kind === 'work' && task && schedule.take(task, worker);
    if (!iteration) {
      await schedule.wait();
      continue;
    }
    try {
      const { outcome, commit, sentinel } = await runIteration(run, worker, task, iteration);
      if (outcome !== 'unserved') iterations++;
      if (isFailure(outcome)) failures++;
      else if (commit || outcome === 'split') failures = 0;
      if (plan.goal && sentinel && (commit || outcome === 'empty') && (await isGoalMet(run))) {
        schedule.meetGoal();
        failures = 0;
      }
    } finally {
      schedule.release(worker);
    }
  }
}

/** The agent's word counts only with work on the branch, and with checks that pass now. */
async function isGoalMet({ journal, gate }: Run): Promise<boolean> {
  return journal.state.hasCode && !(await gate.baseline()).failure;
}
