import { AckPolicy, type Consumer, type JsMsg, jetstreamManager, RetentionPolicy } from '@nats-io/jetstream';
import { millis, type NatsConnection, nanos } from '@nats-io/transport-node';
import { SUBJECTS } from './protocol.ts';

// One stream of tickets for all projects, and one consumer that all machines share.

export const JOBS = 'KELIX_JOBS';
const MACHINES = 'machines';
/** What a coordinator that was killed leaves on the server goes after this long. */
export const KEPT_MS = 2 * 24 * 3_600_000;

export interface WorkQueue {
  consumer: Consumer;
  /** After so long without a heartbeat, the server gives a job to another machine. */
  lostAfterMs: number;
}

/** Makes what the server lacks, and keeps what its administrator has changed. */
export async function openWorkQueue(connection: NatsConnection): Promise<WorkQueue> {
  const manager = await jetstreamManager(connection, { checkAPI: false });
  const find = () => manager.jetstream().consumers.get(JOBS, MACHINES);
  const consumer = await find().catch(async () => {
    const stream = { subjects: [SUBJECTS.jobs('*')], retention: RetentionPolicy.Workqueue, max_age: nanos(KEPT_MS) };
    await manager.streams.info(JOBS).catch(() => manager.streams.add({ name: JOBS, ...stream }));
    await manager.consumers.add(JOBS, {
      durable_name: MACHINES,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(15_000),
    });
    return find();
  });
  return { consumer, lostAfterMs: millis((await consumer.info(true)).config.ack_wait ?? 0) };
}

/** Undefined after a second without one. While the server is down, only the signal ends the wait. */
export async function nextTicket(consumer: Consumer, signal: AbortSignal): Promise<JsMsg | undefined> {
  const pull = await consumer.fetch({ max_messages: 1, expires: 1000 });
  const stop = () => pull.stop();
  signal.addEventListener('abort', stop);
  try {
    if (signal.aborted) return undefined;
    for await (const message of pull) return message;
    return undefined;
  } finally {
    signal.removeEventListener('abort', stop);
  }
}
