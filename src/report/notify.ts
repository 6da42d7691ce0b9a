import { supervise } from '../process/supervise.ts';
import { scrub } from '../secrets/secrets.ts';
import type { End, Stored } from '../state/events.ts';
import type { RunState } from '../state/state.ts';
import { createQueue } from '../util/async.ts';
import { oneLine, plain, some } from '../util/text.ts';
import { clockTime } from '../util/time.ts';
import { describeVerdicts, type Judged, judgedWork, toRead } from './verdicts.ts';
import type { View } from './view.ts';

export type Notice = { event: string; text: string } & Record<string, unknown>;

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
  const post = (notice: Notice, { id, branch }: Partial<RunState> = {}) => {
    if (!command) return;
    const payload = { v: 1, ...notice, text: plain(scrub(`Kelix: ${notice.text}`)), run: id, branch, project: root };
    inTurn(() => send(payload)).catch(() => {});
  };
  let ended: { end: End; state: RunState } | undefined;
  return {
    post,
    tell(event: Stored, state: RunState): void {
      if (event.type === 'session_ended') ended = { end: event, state };
      for (const notice of noticesFor(event)) post(notice, state);
    },
    /** Tells of the end, and waits until all is sent. There is no view if an error came after the night. */
    finish(view: View | undefined): Promise<void> {
      if (ended) post(finishNotice(ended.end, view && judgedWork(view)), ended.state);
      return inTurn(async () => {});
    },
  };
}

function finishNotice({ status, reason }: End, work: Judged[] | undefined): Notice {
  const read = toRead(work ?? []);
  const ids = read.map(({ id }) => id);
  const opening = work?.length ? `${describeVerdicts(work)}${ids.length ? ` (${some(ids, 5)})` : ''}. The` : 'the';
  const verdicts = work && {
    clear: work.filter(({ verdict }) => verdict === 'clear').map(({ id }) => id),
    to_read: read.map(({ id, title, reasons }) => ({ task: id, title, reasons })),
  };
  return { event: 'finish', status, ...verdicts, text: `${opening} run ended as ${status}: ${reason}` };
}

function noticesFor(event: Stored): Notice[] {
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
    default:
      return [];
  }
}
