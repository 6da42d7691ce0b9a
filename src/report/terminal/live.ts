import { type EventOf, eventsOf, type IterationStarted, type Stored } from '../../state/events.ts';
import type { RunState } from '../../state/state.ts';
import { count, duration, oneLine, some } from '../../util/text.ts';
import { clockTime } from '../../util/time.ts';
import type { RunView } from '../view.ts';
import { type Row, row } from './row.ts';

// What a night is doing now, for `status` and `watch`.

export function workerRows({ session, state, live }: Pick<RunView, 'session' | 'state' | 'live'>): Row[] {
  const workers = eventsOf(session, 'session_started')[0]?.workers ?? [];
  const width = Math.max(...workers.map(({ id }) => id.length));
  return workers.map(({ id, role }) => {
    const now = [...state.open.values()].find(({ worker }) => worker === id);
    const done = eventsOf(session, 'iteration_ended').filter(
      ({ worker, outcome }) => worker === id && outcome === 'done',
    ).length;
    const doing = now && !live ? describeCutOff(state, now) : describeWorker({ session, state, live }, id, now);
    return row(
      now && live ? 'progress' : 'info',
      `${id.padEnd(width)}  ${role ? `${role}, ` : ''}${done} done, ${doing}`,
    );
  });
}

const describeCutOff = ({ submitted }: RunState, { iteration, task }: IterationStarted): string =>
  submitted.has(iteration) ? `its work on ${task.id} needs only the gate` : `cut off during ${task.id}`;

function describeWorker(
  { session, state, live }: Pick<RunView, 'session' | 'state' | 'live'>,
  id: string,
  now: (IterationStarted & { at: number }) | undefined,
): string {
  const until = state.waiting.get(id)?.until;
  if (until) return `waiting until ${clockTime(until)}`;
  if (now) return `${now.task.id}: ${oneLine(now.task.title, 36)} (${duration(Date.now() - now.at)})`;
  if (eventsOf(session, 'breaker_tripped').some(({ worker }) => worker === id)) return 'stopped by its breaker';
  const last = session.findLast(({ type }) => /^(activity|iteration_\w+|primed)$/.test(type));
  if (state.end) return 'ended';
  return last?.type === 'activity' && live ? `${last.doing} (${duration(Date.now() - last.at)})` : 'idle';
}

const STAGES = {
  waiting: 'waits for a free slot',
  checking: 'is being checked',
  reviewing: 'is in review',
  passed: 'has passed, and lands after those ahead',
  failed: 'has failed, which stands only if those ahead land',
};

const idOf = ({ open }: RunState, iteration: number) => open.get(iteration)?.task.id ?? `#${iteration}`;

export const queueRows = (state: RunState): Row[] =>
  state.queue.map(({ iteration, stage }, at) =>
    row(stage === 'waiting' ? 'info' : 'progress', `${at + 1}. ${idOf(state, iteration)} ${STAGES[stage]}`),
  );

export function queueLine(state: RunState): Row[] {
  const entries = state.queue.map(({ iteration, stage }) => `${idOf(state, iteration)} ${stage}`);
  return entries.length ? [row('info', `Queue: ${some(entries, 8)}`)] : [];
}

export function machinesRow({ url, names, isServerUp }: EventOf<'machines_changed'>): Row {
  if (names.length) return row('info', `${count(names.length, 'worker')} on the cluster: ${some(names, 6)}`);
  return isServerUp
    ? row('warn', `No worker is connected, so the run is waiting. Start one with \`kelix worker --cluster ${url}\`.`)
    : row('warn', `The server at ${url} does not answer, so the run is waiting for it.`);
}

export const clusterRows = (session: Stored[]): Row[] =>
  eventsOf(session, 'machines_changed').slice(-1).map(machinesRow);
