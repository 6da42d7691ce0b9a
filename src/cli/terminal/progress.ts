import type { Progress } from '../../branch/trial.ts';
import { narrate } from '../../report/terminal/narrate.ts';
import type { Row } from '../../report/terminal/row.ts';
import type { Stored } from '../../state/events.ts';
import type { RunState } from '../../state/state.ts';
import { clip, duration } from '../../util/text.ts';
import { print, render } from './output.ts';

/** On a terminal, rows at the bottom that keep themselves up to date. In a pipe, nothing but the lines above them. */
export async function openPanel(
  rows: () => Row[],
): Promise<{ isLive: boolean; printAbove(lines: Row[]): void; close(): void }> {
  if (!process.stdout.isTTY || process.env.TERM === 'dumb')
    return { isLive: false, printAbove: (lines) => print(lines), close() {} };
  const { createLogUpdate } = await import('log-update');
  // Hiding the cursor would install signal handlers of its own.
  const update = createLogUpdate(process.stdout, { showCursor: true });
  const draw = () => {
    const lines = rows().map(({ tone, text }) =>
      render({ tone, text: clip(text, Math.max(20, process.stdout.columns - 3)) }),
    );
    if (lines.length) update(lines.join('\n'));
    else update.clear();
  };
  const timer = setInterval(draw, 500).unref();
  return {
    isLive: true,
    printAbove(lines) {
      if (lines.length === 0) return;
      update.clear();
      print(lines);
      draw();
    },
    close() {
      clearInterval(timer);
      update.clear();
    },
  };
}

/** For work outside a night: a line for each round of checks, and below that what the round is doing. */
export async function openRounds() {
  let round: { since: number; doing: string } | undefined;
  const panel = await openPanel(() =>
    round ? [{ tone: 'dim', text: `  ${duration(Date.now() - round.since)} · ${round.doing}` }] : [],
  );
  const progress: Progress = {
    begin(what) {
      round = { since: Date.now(), doing: 'making a clean checkout' };
      panel.printAbove([{ tone: 'progress', text: `Checking ${what}…` }]);
    },
    update(doing) {
      round = { since: round?.since ?? Date.now(), doing };
    },
    end() {
      round = undefined;
    },
  };
  return { ...panel, progress };
}

/** What each worker is doing now. The key '' is for work that belongs to no worker. */
type Activities = Map<string, { what: string; doing: string; since: number }>;

/** Prints a run's events, with a row for what each worker is doing now. */
export async function openProgress() {
  const busy: Activities = new Map();
  const panel = await openPanel(() =>
    [...busy].map(([worker, { what, doing, since }]) => ({
      tone: 'dim',
      text: `  ${worker && worker !== 'solo' ? `[${worker}] ` : ''}${what}${duration(Date.now() - since)} · ${doing}`,
    })),
  );
  return {
    ...panel,
    show(event: Stored, state?: RunState): void {
      updateActivities(busy, event);
      panel.printAbove(narrate(event, state));
    },
  };
}

function updateActivities(busy: Activities, event: Stored): void {
  const worker = ('worker' in event && event.worker) || '';
  const setDoing = (doing: string) => busy.set(worker, { what: '', since: event.at, ...busy.get(worker), doing });
  if (event.type !== 'activity' && event.type !== 'warning') busy.delete('');
  if (event.type === 'iteration_started')
    busy.set(worker, { what: `${event.task.id} `, doing: 'the agent is working', since: event.at });
  else if (event.type === 'activity') setDoing(event.doing);
  else if (event.type === 'waiting') setDoing(event.until ? 'waiting' : 'the agent is working');
  else if (event.type === 'iteration_ended') busy.delete(worker);
  else if (event.type === 'session_ended') busy.clear();
}
