import { randomInt, randomUUID } from 'node:crypto';
import type { JsMsg } from '@nats-io/jetstream';
import { errors, type NatsConnection } from '@nats-io/transport-node';
import { pause } from '../../util/async.ts';
import {
  type Call,
  LEAST_PAYLOAD,
  type Reply,
  type Request,
  replySchema,
  SUBJECTS,
  shortened,
  type Ticket,
} from '../protocol.ts';
import { isOutage } from '../store.ts';

interface LinkParts {
  connection: NatsConnection;
  message: JsMsg;
  ticket: Ticket;
  machine: string;
  lostAfterMs: number;
  /** Aborts when the machine has to end at once. */
  shutdown: AbortSignal;
}

const PAUSE_MS = 250;

/** A machine's line to the coordinator, for one delivery of one job. */
export class Link {
  readonly holder = randomUUID();
  /** Aborts when the job has to end. */
  readonly stopped: AbortSignal;
  /** Aborts when not even its result is wanted. */
  readonly dropped: AbortSignal;
  /** Nobody answers for the project any more. */
  isCoordinatorGone = false;
  readonly #parts: LinkParts;
  readonly #stop = new AbortController();
  readonly #drop = new AbortController();
  readonly #heartbeat: NodeJS.Timeout;
  #unansweredSince: number | undefined;

  constructor(parts: LinkParts) {
    this.#parts = parts;
    this.stopped = this.#stop.signal;
    this.dropped = this.#drop.signal;
    this.#heartbeat = setInterval(() => this.#tellServer('working'), 1000);
    parts.shutdown.addEventListener('abort', this.#leave);
  }

  /** One try. Undefined without a reply. */
  async tell(request: Request): Promise<Reply | undefined> {
    const { connection, ticket, lostAfterMs } = this.#parts;
    try {
      const answer = await connection.request(SUBJECTS.coordinator(ticket.project), this.#encode(request), {
        timeout: 2000,
      });
      this.#unansweredSince = undefined;
      return this.#obey(replySchema.parse(answer.json()));
    } catch (error) {
      // Nobody listens. A slow reply, or a server that is down, says nothing of the coordinator.
      const isGone = error instanceof errors.RequestError && error.isNoResponders();
      this.#unansweredSince = isGone ? (this.#unansweredSince ?? Date.now()) : undefined;
      // Before a job has begun nothing is lost, and a coordinator that comes back posts it again.
      const hasBegun = request.type !== 'take';
      this.isCoordinatorGone = isGone && (!hasBegun || Date.now() - (this.#unansweredSince ?? 0) > lostAfterMs);
      if (this.isCoordinatorGone) this.#obey({ order: 'over' });
      return undefined;
    }
  }

  /** How many bytes the server would take beside this request. */
  roomBeside(request: Request): number {
    return (this.#parts.connection.info?.max_payload ?? LEAST_PAYLOAD) - Buffer.byteLength(this.#encode(request));
  }

  /** Until there is a reply, or the job is dropped. */
  async ask(request: Request): Promise<Reply | undefined> {
    while (!this.dropped.aborted) {
      const reply = await this.tell(request);
      if (reply) return reply;
      await pause(PAUSE_MS, this.dropped);
    }
    return undefined;
  }

  /** Sits out a restart of the server. */
  async persist<T>(transfer: () => Promise<T>): Promise<T> {
    for (;;) {
      this.dropped.throwIfAborted();
      try {
        return await transfer();
      } catch (error) {
        if (!isOutage(error)) throw error;
        await pause(PAUSE_MS, this.dropped);
      }
    }
  }

  /** Gives the job to another machine, without waiting for the server to miss this one. */
  async handBack(request: Request & { type: 'leave' | 'decline' }): Promise<void> {
    if (this.dropped.aborted) return;
    this.close();
    await Promise.all([this.tell(request), this.#tellServer('nak')]);
  }

  close(): void {
    clearInterval(this.#heartbeat);
    this.#parts.shutdown.removeEventListener('abort', this.#leave);
    this.#drop.abort();
    this.#stop.abort();
  }

  #encode(request: Request): string {
    const { ticket, machine } = this.#parts;
    const call: Call = { job: ticket.job, holder: this.holder, machine, request: shortened(request) };
    return JSON.stringify(call);
  }

  readonly #leave = () => void this.handBack({ type: 'leave' });

  /** After `drop` an ack would take the ticket from the machine that has it now. */
  #obey(reply: Reply): Reply {
    if (reply.order === 'over') this.#tellServer('ack');
    if (reply.order === 'pass') this.#tellServer('nak');
    if (reply.order === 'stop') this.#stop.abort();
    else if (reply.order !== 'go') this.close();
    return reply;
  }

  #tellServer(what: 'working' | 'ack' | 'nak'): void {
    const { connection, message } = this.#parts;
    if (connection.isClosed() || connection.isDraining()) return;
    // A fixed delay falls into step with this machine's own pulls, which then get the job every time.
    if (what === 'nak') message.nak(randomInt(500, 1500));
    else message[what]();
  }
}
