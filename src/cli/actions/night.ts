import { behindUpstream } from '../../branch/facts.ts';
import { Runs } from '../../branch/runs.ts';
import { recordMetrics } from '../../commands/learning/metrics.ts';
import { handOver } from '../../commands/morning/merge/isolation.ts';
import { withRuns } from '../../commands/morning/open-run.ts';
import { startDetached } from '../../commands/night/detach.ts';
import { keepAwake } from '../../process/awake.ts';
import { Halt } from '../../project/halt.ts';
import { describeBehind } from '../../report/attention.ts';
import { writeSummaries } from '../../report/markdown/summaries.ts';
import { createNotifier } from '../../report/notify.ts';
import { landings } from '../../report/summary.ts';
import { receiptRows } from '../../report/terminal/status-text.ts';
import { type View, viewOf } from '../../report/view.ts';
import { exitCodeOf } from '../../run/decide.ts';
import { Night } from '../../run/night.ts';
import { openRun } from '../../run/start/open.ts';
import type { Settings } from '../../run/start/preflight.ts';
import { progressIn } from '../../run/start/take-up.ts';
import type { End } from '../../state/events.ts';
import type { RunState } from '../../state/state.ts';
import { count, duration } from '../../util/text.ts';
import { clockTime } from '../../util/time.ts';
import { print, say } from '../terminal/output.ts';
import { openProgress } from '../terminal/progress.ts';
import { haltOnSignals } from '../terminal/signals.ts';

/** Runs a night from the lock to its summary, for `run`, `fleet`, `prime` and `demo`. Returns the exit code. */
export async function runNight(settings: Settings, command: string): Promise<number> {
  const { root, checkout, config, commands } = settings;
  const progress = await openProgress();
  const warn = (text: string) => progress.printAbove([{ tone: 'warn', text }]);
  const halt = new Halt();
  haltOnSignals(halt, warn);
  const notifier = createNotifier(root, settings.maxIterations ? config.notify.command : '', warn);
  let letSleep = () => {};
  let state: RunState | undefined;
  let view: View | undefined;
  try {
    return await withRuns(settings, command, progress.show, async (runs, nameRun) => {
      letSleep = keepAwake();
      const { journal, continued } = await openRun(settings, runs, (event) => progress.show(event, state));
      state = journal.state;
      journal.subscribe((event) => notifier.tell(event, journal.state));
      nameRun(journal.state.id);
      announce(settings, `${continued ? 'Continuing' : 'Starting'} ${journal.state.branch}`);
      // Not for the journal, since it stops being true with the next pull.
      const behind = await behindUpstream(checkout, runs.owner, runs.owner.branch);
      if (behind) warn(`${describeBehind(behind)} \`git pull\` brings it up to date.`);
      const end = await new Night(settings, journal, halt).run(continued);
      await handOver(settings, journal, { halt, progress: progressIn(journal), verify: commands.length > 0 });
      progress.close();
      view = await viewOf(await Runs.of(settings), { runId: journal.state.id, hasEnded: true });
      return summarise(view, end);
    });
  } finally {
    progress.close();
    letSleep();
    await notifier.finish(view);
  }
}

function announce({ workers, maxIterations, budget: { deadline } }: Settings, opening: string): void {
  const who = workers.length > 1 ? `${count(workers.length, 'worker')}, each` : `${workers[0]?.agents[0].label} agent,`;
  say('info', `${opening}: ${who} ${maxIterations ? `at most ${count(maxIterations, 'iteration')}` : 'priming only'}`);
  if (deadline) say('info', `It ends in ${duration(deadline - Date.now())} at the latest, at ${clockTime(deadline)}.`);
}

function summarise(view: View, end: End): number {
  const { run } = view;
  if (run) {
    print(receiptRows(view, run, writeSummaries(view, run)));
    recordMetrics(view.root, run);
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
