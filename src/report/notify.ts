import { supervise } from '../process/supervise.ts';
import type { Stored } from '../state/events.ts';
import type { RunState } from '../state/state.ts';
import { createQueue } from '../util/async.ts';
import { oneLine, plain } from '../util/text.ts';
import { clockTime } from '../util/time.ts';

const TIMEOUT_MS = 20_000;

/** Runs the owner's notify command, one event at a time and beside the run, which never waits for it until the end. */
export function createNotifier(root: string, command: string, onFailure: (message: string) => void) {
  const inTurn = createQueue();
  let timeouts = 0;
  const send = async (payload: object) => {
    // One that hangs must not hold up the morning once for each event.
    if (timeouts >= 2) return;
    let said = '';
    const run = {
      file: '/bin/sh',
      args: ['-c', command],
      cwd: root,
      env: process.env,
      input: `${JSON.stringify(payload)}\n`,
    };
    const onLines = (text: string) => {
      said = text;
    };
    const { how, exitCode } = await supervise(run, {
      owner: 'notify',
      signal: new AbortController().signal,
      timeoutMs: TIMEOUT_MS,
      onLines,
    });
    if (how === 'timeout') timeouts++;
    if (exitCode)
      onFailure(`notify.command ${how === 'timeout' ? 'timed out' : `exited with ${exitCode}`}. ${oneLine(said, 200)}`);
  };
  return {
    tell(event: Stored, { id, branch }: RunState): void {
      for (const notice of command ? noticesFor(event) : []) {
        inTurn(() =>
          send({ v: 1, ...notice, text: plain(`Kelix: ${notice.text}`), run: id, branch, project: root }),
        ).catch(() => {});
      }
    },
    drain: () => inTurn(async () => {}),
  };
}

function noticesFor(event: Stored): ({ event: string; text: string } & Record<string, unknown>)[] {
  switch (event.type) {
    case 'iteration_ended':
      return event.changes.flatMap((change) =>
        change.kind === 'blocked'
          ? [
              {
                event: 'block',
                task: event.task.id,
                title: event.task.title,
                text: `${event.task.id} is blocked: ${change.diagnosis}`,
              },
            ]
          : [],
      );
    case 'waiting':
      return event.until
        ? [
            {
              event: 'limit',
              until: new Date(event.until).toISOString(),
              text: `waiting until ${clockTime(event.until)}, for ${event.reason}`,
            },
          ]
        : [];
    case 'breaker_tripped':
      return [
        { event: 'breaker', worker: event.worker, text: `the breaker of ${event.worker} tripped: ${event.reason}` },
      ];
    case 'session_ended':
      return [{ event: 'finish', status: event.status, text: `the run ended as ${event.status}: ${event.reason}` }];
    default:
      return [];
  }
}
