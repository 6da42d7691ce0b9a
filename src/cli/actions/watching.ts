import { liveRunner } from '../../project/lock.ts';
import { autoRows } from '../../report/terminal/auto-rows.ts';
import { follow } from '../../report/terminal/follow.ts';
import { clusterRows, queueLine, workerRows } from '../../report/terminal/live.ts';
import { statusRows } from '../../report/terminal/status-text.ts';
import { verdictRows } from '../../report/terminal/verdict-rows.ts';
import { judgedWork } from '../../report/verdicts.ts';
import { loadView } from '../../report/view.ts';
import { readAutoState } from '../../state/auto.ts';
import type { Stored } from '../../state/events.ts';
import { readRun } from '../../state/journal.ts';
import { pause } from '../../util/async.ts';
import { KelixError } from '../../util/errors.ts';
import { print, say } from '../terminal/output.ts';
import { openPanel } from '../terminal/progress.ts';
import { abortOnSignals } from '../terminal/signals.ts';

export async function watch(root: string, runId = liveRunner(root)?.runId): Promise<void> {
  if (!runId && liveRunner(root)?.command === 'auto') return watchAuto(root);
  if (!runId) throw new KelixError('no run is active. `kelix status` shows the last one.', 1);
  if (!readRun(root, runId)) throw new KelixError(`there is no run ${runId}. \`kelix status\` names the newest.`, 1);
  const signal = abortOnSignals();
  const view = await loadView(root, { runId });
  const { run } = view;
  if (run?.live) {
    say('info', `Watching run ${runId}. Ctrl-C leaves it running.`);
    print([...verdictRows(judgedWork(view)), ...clusterRows(run.session)]);
    // The rows count what each worker has finished, so they need the events that arrive too.
    const rows = () => [...workerRows(run), ...queueLine(run.state)];
    const panel = await openPanel(rows);
    if (!panel.isLive) print(rows());
    const onEvent = (event: Stored) => {
      run.session.push(event);
      if (event.type === 'queue_changed' && !panel.isLive) print(queueLine(run.state));
      if (event.type === 'activity' && !panel.isLive) say('dim', `  ${event.doing}`);
    };
    await follow(root, run, signal, panel.printAbove, onEvent).finally(panel.close);
  }
  if (signal.aborted) say('info', 'The run goes on. `kelix stop` ends it.');
  else print([{ tone: 'plain', text: '' }, ...statusRows(await loadView(root, { runId }))]);
}

/** Prints each line of its status anew when that changes. */
async function watchAuto(root: string): Promise<void> {
  const signal = abortOnSignals();
  say('info', 'Watching kelix auto. Ctrl-C leaves it running.');
  let shown: string[] = [];
  for (let isLive = true; isLive && !signal.aborted; await pause(isLive ? 500 : 0, signal)) {
    isLive = liveRunner(root)?.command === 'auto';
    const state = readAutoState(root);
    const rows = state ? autoRows(state, isLive) : [];
    print(rows.filter(({ text }) => !shown.includes(text)));
    shown = rows.map(({ text }) => text);
  }
}
