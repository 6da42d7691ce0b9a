import type { Halt } from '../../project/halt.ts';

/** The first Ctrl-C lets the iteration finish. The second, SIGTERM and SIGHUP end the agent. */
export function haltOnSignals(halt: Halt, warn: (text: string) => void, what = 'this iteration'): void {
  let interrupted = false;
  const request = (name: string, when: 'after-iteration' | 'now') =>
    halt.request({ status: 'interrupted', reason: `the runner got ${name}` }, when);
  process.on('SIGINT', () => {
    request('SIGINT', interrupted ? 'now' : 'after-iteration');
    if (!interrupted) warn(`Finishing ${what}. Press Ctrl-C again to stop now.`);
    interrupted = true;
  });
  for (const name of ['SIGTERM', 'SIGHUP']) process.on(name, () => request(name, 'now'));
}

/** For a command outside a run: any of these signals ends its agent at once. */
export function abortOnSignals(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(name, () => controller.abort());
  return controller.signal;
}
