import { randomUUID } from 'node:crypto';
import type { Msg, NatsConnection } from '@nats-io/transport-node';
import type { Control } from '../../checks/workspace.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import type { RunEvent } from '../../state/events.ts';
import type { Halt } from '../../state/halt.ts';
import { pause } from '../../util/async.ts';
import { KelixError } from '../../util/errors.ts';
import { parseJson } from '../../util/files.ts';
import type { LostCall } from '../../worker/job.ts';
import { sendPack } from '../packs.ts';
import {
  type Call,
  callSchema,
  OBJECTS,
  packContentsSchema,
  type RemoteJob,
  type Reply,
  SUBJECTS,
} from '../protocol.ts';
import { isOutage, NotStored } from '../store.ts';
import type { Board } from './board.ts';
import { Offer } from './offer.ts';
import type { Presence } from './presence.ts';

interface Parts {
  connection: NatsConnection;
  project: string;
  board: Board;
  presence: Presence;
  repository: RunRepository;
  logFolder: string;
  halt: Halt;
  emit: (event: RunEvent) => void;
}

/** Reads what a holder has stored. */
type Collect<T> = (holder: string) => Promise<T>;

/** `lost` names the machines that a job was given up after. */
type Ending<T> = { result: T } | { stopped: true } | { lost: string[] };

interface Out {
  offer: Offer;
  signal: AbortSignal;
  isPosting: boolean;
  collect: Collect<unknown>;
  /** The packs and the result, by name, so that a call which is repeated starts nothing twice. */
  transfers: Map<string, Promise<void>>;
  end: (ending: Ending<unknown>) => void;
  fail: (error: unknown) => void;
}

/** Sends jobs out, answers the machines that hold them, and sees to those that nobody holds. */
export class Dispatcher {
  readonly #parts: Parts;
  readonly #out = new Map<string, Out>();
  readonly #closed = new AbortController();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.connection.subscribe(SUBJECTS.coordinator(parts.project), {
      callback: (error, message) => void (error ?? this.#answer(message)),
    });
    void this.#watch();
  }

  async send<T>(job: RemoteJob, control: Control, collect: Collect<T>): Promise<Ending<T> & { lostCalls: LostCall[] }> {
    const { board, logFolder, emit } = this.#parts;
    const { signal } = control;
    const id = randomUUID();
    const offer = new Offer({ job, control, logFolder, emit });
    let stopIfUnheld = () => {};
    try {
      const ending = (await new Promise<Ending<unknown>>((end, fail) => {
        const out = { offer, signal, collect, end, fail, isPosting: false, transfers: new Map() };
        stopIfUnheld = () => this.#stopIfUnheld(out);
        signal.addEventListener('abort', stopIfUnheld);
        this.#out.set(id, out);
        if (signal.aborted) stopIfUnheld();
        else void this.#post(id, out);
      })) as Ending<T>;
      if (!('result' in ending)) offer.release();
      return { ...ending, lostCalls: offer.lostCalls };
    } finally {
      signal.removeEventListener('abort', stopIfUnheld);
      void board.store.delete(OBJECTS.job(id), ...(this.#out.get(id)?.transfers.keys() ?? []));
      this.#out.delete(id);
    }
  }

  close(): void {
    this.#closed.abort();
  }

  /** After a stop that lets the iteration finish, no further agent may start either. */
  #stopIfUnheld({ offer, signal, end }: Out): boolean {
    const isStopped = signal.aborted || (offer.isNewIteration && this.#parts.halt.soon.aborted);
    if (!isStopped || offer.isHeld) return false;
    end({ stopped: true });
    return true;
  }

  async #post(id: string, out: Out, isAgain = false): Promise<void> {
    const { board } = this.#parts;
    if (out.isPosting) return;
    out.isPosting = true;
    try {
      if (isAgain && (await board.isPosted(id))) return;
      await board.post(id, out.offer.job);
    } catch (error) {
      if (!isOutage(error)) out.fail(error);
    } finally {
      out.isPosting = false;
    }
  }

  /** A call that meets an outage gets no reply, and so comes again. */
  async #answer(message: Msg): Promise<void> {
    const call = callSchema.safeParse(parseJson(message.string())).data;
    const out = call && this.#out.get(call.job);
    try {
      const reply: Reply = out ? await this.#hear(out, call) : { order: 'over' };
      message.respond(JSON.stringify(reply));
    } catch (error) {
      if (error instanceof NotStored) out?.offer.release();
      else if (!isOutage(error)) out?.fail(error);
    }
  }

  async #hear(out: Out, call: Call): Promise<Reply> {
    const { offer } = out;
    const { request, holder } = call;
    if (request.type === 'take' && this.#stopIfUnheld(out)) return { order: 'over' };
    const reply = offer.hear(call);
    if (reply.order === 'drop') return reply;
    if (request.type === 'leave') this.#stopIfUnheld(out);
    if (request.type === 'fetch') await once(out, request.name, () => this.#replaceWithPack(request.name));
    if (request.type !== 'done') return reply;
    await once(out, OBJECTS.result(holder), async () => out.end({ result: await out.collect(holder) }));
    return { order: 'over' };
  }

  async #replaceWithPack(name: string): Promise<void> {
    const { repository, board } = this.#parts;
    const contents = packContentsSchema.parse(await board.store.getJson(OBJECTS.wanted(name)));
    await sendPack(repository, board.store, name, contents);
    void board.store.delete(OBJECTS.wanted(name));
  }

  async #watch(): Promise<void> {
    const { signal } = this.#closed;
    for (await pause(1000, signal); !signal.aborted; await pause(1000, signal)) {
      await this.#lookAtJobs().catch((error) => {
        for (const { fail } of this.#out.values()) fail(error);
      });
    }
  }

  async #lookAtJobs(): Promise<void> {
    const { connection, board, presence, halt } = this.#parts;
    if (connection.isClosed())
      throw new KelixError('the NATS server no longer lets Kelix in. Check the credentials, and run again.', 1);
    const isServerUp = await board.isReachable();
    if (this.#closed.signal.aborted) return;
    const machines = presence.count(isServerUp);
    // With nobody to finish the iteration, a stop would wait for ever.
    if (machines?.length === 0 && halt.end && this.#out.size) halt.request(halt.end, 'now');
    for (const [id, out] of this.#out) {
      const { offer, signal } = out;
      const lost = (isServerUp || signal.aborted) && offer.countSilence(board.lostAfterMs);
      if (lost) out.end({ lost });
      else if (!offer.isHeld && !this.#stopIfUnheld(out) && isServerUp) this.#offerAgain(id, out, machines ?? []);
    }
  }

  #offerAgain(id: string, out: Out, machines: string[]): void {
    const { declined } = out.offer;
    if (machines.length === 0 || !machines.every((name) => declined.has(name))) return void this.#post(id, out, true);
    const reasons = machines.map((name) => `\n  ${name}: ${declined.get(name)}`);
    out.fail(new KelixError(`no worker can run a job of this project:${reasons.join('')}`, 1));
  }
}

function once({ transfers }: Out, name: string, transfer: () => Promise<void>): Promise<void> {
  const started =
    transfers.get(name) ??
    transfer().catch((error) => {
      transfers.delete(name);
      throw error;
    });
  transfers.set(name, started);
  return started;
}
