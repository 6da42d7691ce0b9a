import { duration, oneLine } from '../base/text.ts';
import type { Stored } from '../journal/events.ts';
import { narrate } from '../report/narrate.ts';
import { print, render } from './output.ts';

export interface Progress {
  show(event: Stored): void;
  close(): void;
}

/** Plain lines in a pipe. On a terminal, also a row for each busy worker that keeps itself up to date. */
export async function openProgress(): Promise<Progress> {
  if (!process.stdout.isTTY || process.env.TERM === 'dumb')
    return { show: (event) => print(narrate(event)), close() {} };
  const { createLogUpdate } = await import('log-update');
  // Hiding the cursor would install signal handlers of its own.
  const update = createLogUpdate(process.stdout, { showCursor: true });
  const busy = new Map<string, { what: string; doing: string; since: number }>();
  const draw = () => {
    const rows = [...busy].map(([worker, { what, doing, since }]) => {
      const text = oneLine(
        `${worker && worker !== 'solo' ? `[${worker}] ` : ''}${what}${duration(Date.now() - since)} · ${doing}`,
        Math.max(20, process.stdout.columns - 3),
      );
      return render({ tone: 'dim', text: `  ${text}` });
    });
    if (rows.length) update(rows.join('\n'));
    else update.clear();
  };
  const timer = setInterval(draw, 500).unref();
  return {
    show(event) {
      const worker = ('worker' in event && event.worker) || '';
      if (event.type === 'iteration_started')
        busy.set(worker, { what: `${event.task.id} `, doing: 'the agent is working', since: event.at });
      else if (event.type === 'activity')
        busy.set(worker, { what: '', since: event.at, ...busy.get(worker), doing: event.doing });
      else if (event.type === 'waiting')
        busy.set(worker, {
          what: '',
          since: event.at,
          ...busy.get(worker),
          doing: event.until ? 'waiting' : 'the agent is working',
        });
      else if (event.type === 'iteration_ended') busy.delete(worker);
      else if (event.type === 'session_ended') busy.clear();
      if (event.type !== 'activity' && event.type !== 'warning') busy.delete('');
      const rows = narrate(event);
      if (rows.length === 0) return;
      update.clear();
      print(rows);
      draw();
    },
    close() {
      clearInterval(timer);
      update.clear();
    },
  };
}
