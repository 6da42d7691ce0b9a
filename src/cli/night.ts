import { count, duration } from '../base/text.ts';
import { clockTime } from '../base/time.ts';
import { readRun } from '../journal/journal.ts';
import { exitCodeOf } from '../loop/decide.ts';
import { startDetached } from '../loop/detach.ts';
import { Halt } from '../loop/halt.ts';
import { handOver } from '../loop/isolation.ts';
import { openRun } from '../loop/open.ts';
import { runLoop } from '../loop/run.ts';
import type { Plan } from '../loop/types.ts';
import { keepAwake } from '../process/awake.ts';
import { createNotifier } from '../report/notify.ts';
import { writeRecords } from '../report/records.ts';
import { receiptRows } from '../report/status-text.ts';
import { landings } from '../report/summary.ts';
import { loadView } from '../report/view.ts';
import { scrub } from '../security/secrets.ts';
import { recordMetrics } from '../tuning/metrics.ts';
import { withLock } from '../workspace/lock.ts';
import { print, say } from './output.ts';
import { openProgress } from './progress.ts';
import { haltOnSignals } from './signals.ts';

/** Runs a checked plan from the lock to the receipt, for `run`, `fleet` and `demo`. Returns the exit code. */
export function runNight(plan: Plan, command: string): Promise<number> {
  const { root } = plan.checkout;
  return withLock(root, command, async (nameRun) => {
    const halt = new Halt();
    const progress = await openProgress();
    const warn = (text: string) => progress.printAbove([{ tone: 'warn', text }]);
    haltOnSignals(halt, warn);
    const notifier = createNotifier(root, plan.maxIterations ? plan.config.notify.command : '', warn);
    const letSleep = keepAwake();
    try {
      const { journal, continued } = await openRun(plan, { clean: scrub, listener: progress.show });
      journal.subscribe((event) => notifier.tell(event, journal.state));
      const { id, branch } = journal.state;
      nameRun(id);
      const crew =
        plan.workers.length > 1
          ? `${count(plan.workers.length, 'worker')}, each`
          : `${plan.workers[0]?.agents[0].label} agent,`;
      say(
        'info',
        `${continued ? 'Continuing' : 'Starting'} ${branch}: ${crew} ${plan.maxIterations ? `at most ${count(plan.maxIterations, 'iteration')}` : 'priming only'}`,
      );
      const { deadline } = plan.budget;
      if (deadline)
        say('info', `It ends in ${duration(deadline - Date.now())} at the latest, at ${clockTime(deadline)}.`);
      const end = await runLoop(plan, journal, continued, halt);
      await handOver(plan, journal);
      progress.close();
      const view = await loadView(root, readRun(root, id), true);
      if (view.run) print(receiptRows(view, view.run, writeRecords(view, view.run)));
      if (view.run) recordMetrics(root, view.run);
      return exitCodeOf(end, landings(view.run?.session ?? []).length > 0);
    } finally {
      progress.close();
      letSleep();
      await notifier.drain();
    }
  });
}

/** Starts this same command line again, in the background. */
export async function detachNight(root: string): Promise<number> {
  const args = process.argv.slice(2).filter((word) => !(word.length > 2 && '--detach'.startsWith(word)));
  const { runId, log } = await startDetached(root, args, process.cwd());
  say('ok', `Run ${runId} goes on in the background, and prints to ${log}`);
  say('plain', '  `kelix watch` follows it, and `kelix stop` ends it.');
  return 0;
}
