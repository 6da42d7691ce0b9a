import { startDetached } from '../commands/detach.ts';
import { handOver } from '../commands/merge/isolation.ts';
import { recordMetrics } from '../commands/tuning/metrics.ts';
import { keepAwake } from '../process/awake.ts';
import { writeSummaries } from '../report/markdown/summaries.ts';
import { createNotifier } from '../report/notify.ts';
import { landings } from '../report/summary.ts';
import { receiptRows } from '../report/terminal/status-text.ts';
import { loadView } from '../report/view.ts';
import { exitCodeOf } from '../run/decide.ts';
import { openRun } from '../run/open.ts';
import { runLoop } from '../run/run.ts';
import type { Plan } from '../run/types.ts';
import { scrub } from '../secrets/secrets.ts';
import { Halt } from '../state/halt.ts';
import { readRun } from '../state/journal.ts';
import { withLock } from '../state/lock.ts';
import { count, duration } from '../util/text.ts';
import { clockTime } from '../util/time.ts';
import { print, say } from './terminal/output.ts';
import { openProgress } from './terminal/progress.ts';
import { haltOnSignals } from './terminal/signals.ts';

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
      if (view.run) print(receiptRows(view, view.run, writeSummaries(view, view.run)));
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
