import { recordMetrics } from '../../commands/learning/metrics.ts';
import { handOver } from '../../commands/morning/merge/isolation.ts';
import { startDetached } from '../../commands/night/detach.ts';
import { keepAwake } from '../../process/awake.ts';
import { Halt } from '../../project/halt.ts';
import { withLock } from '../../project/lock.ts';
import { writeSummaries } from '../../report/markdown/summaries.ts';
import { createNotifier } from '../../report/notify.ts';
import { landings } from '../../report/summary.ts';
import { receiptRows } from '../../report/terminal/status-text.ts';
import { loadView } from '../../report/view.ts';
import { exitCodeOf } from '../../run/decide.ts';
import { Night } from '../../run/night.ts';
import { openRun } from '../../run/start/open.ts';
import type { Settings } from '../../run/start/preflight.ts';
import type { End } from '../../state/events.ts';
import { readRun } from '../../state/journal.ts';
import { count, duration } from '../../util/text.ts';
import { clockTime } from '../../util/time.ts';
import { print, say } from '../terminal/output.ts';
import { openProgress } from '../terminal/progress.ts';
import { haltOnSignals } from '../terminal/signals.ts';

/** Runs a night from the lock to its summary, for `run`, `fleet`, `prime` and `demo`. Returns the exit code. */
export function runNight(settings: Settings, command: string): Promise<number> {
  const { checkout, config } = settings;
  const { root } = checkout;
  return withLock(root, command, async (nameRun) => {
    const halt = new Halt();
    const progress = await openProgress();
    const warn = (text: string) => progress.printAbove([{ tone: 'warn', text }]);
    haltOnSignals(halt, warn);
    const notifier = createNotifier(root, settings.maxIterations ? config.notify.command : '', warn);
    const letSleep = keepAwake();
    try {
      const { journal, continued } = await openRun(settings, progress.show);
      journal.subscribe((event) => notifier.tell(event, journal.state));
      nameRun(journal.state.id);
      announce(settings, `${continued ? 'Continuing' : 'Starting'} ${journal.state.branch}`);
      const end = await new Night(settings, journal, halt).run(continued);
      await handOver(checkout, config, journal);
      progress.close();
      return await summarise(root, journal.state.id, end);
    } finally {
      progress.close();
      letSleep();
      await notifier.drain();
    }
  });
}

function announce({ workers, maxIterations, budget: { deadline } }: Settings, opening: string): void {
  const who = workers.length > 1 ? `${count(workers.length, 'worker')}, each` : `${workers[0]?.agents[0].label} agent,`;
  say('info', `${opening}: ${who} ${maxIterations ? `at most ${count(maxIterations, 'iteration')}` : 'priming only'}`);
  if (deadline) say('info', `It ends in ${duration(deadline - Date.now())} at the latest, at ${clockTime(deadline)}.`);
}

async function summarise(root: string, runId: string, end: End): Promise<number> {
  const view = await loadView(root, readRun(root, runId), true);
  const { run } = view;
  if (run) {
    print(receiptRows(view, run, writeSummaries(view, run)));
    recordMetrics(root, run);
  }
  return exitCodeOf(end, landings(run?.session ?? []).length > 0);
}

/** Starts this same command line again, in the background. */
export async function detachNight(root: string): Promise<number> {
  const args = process.argv.slice(2).filter((word) => !(word.length > 2 && '--detach'.startsWith(word)));
  const { runId, log } = await startDetached(root, args, process.cwd());
  say('ok', `Run ${runId} goes on in the background, and prints to ${log}`);
  say('plain', '  `kelix watch` follows it, and `kelix stop` ends it.');
  return 0;
}
