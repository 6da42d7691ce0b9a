import { randomUUID } from 'node:crypto';
import type { Msg, NatsConnection } from '@nats-io/transport-node';
import * as z from 'zod';
import type { LostCall } from '../../call/job.ts';
import type { Control } from '../../checks/workspace.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import type { Halt } from '../../project/halt.ts';
import type { RunEvent } from '../../state/events.ts';
import { pause } from '../../util/async.ts';
import { KelixError } from '../../util/errors.ts';
import { parseJson } from '../../util/files.ts';
import { sendPack } from '../packs.ts';
import {
  type Call,
  callSchema,
  OBJECTS,
  packContentsSchema,
  type RemoteJob,
  type Reply,
  SAME_VERSION,
  SUBJECTS,
} from '../protocol.ts';
import { isOutage, NotStored } from '../store.ts';
import type { Board } from './board.ts';
import { Offer } from './offer.ts';
import type { Presence } from './presence.ts';

interface DispatcherParts {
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
  /** The report of a machine that lacked a program. It stands if all do. */
  fallback?: { result: unknown };
  end: (ending: Ending<unknown>) => void;
  fail: (error: unknown) => void;
}

/** In times that a machine may be silent. That makes five minutes, enough for a reboot. */
const AWAY_PATIENCE = 20;

/** Sends jobs out, answers the machines that hold them, and sees to those that nobody holds. */
export class Dispatcher {
  readonly #parts: DispatcherParts;
  readonly #out = new Map<string, Out>();
  /** The machines on which the checks have passed tonight. */
  readonly #passedOn = new Set<string>();
  readonly #closed = new AbortController();

  constructor(parts: DispatcherParts) {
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
    const onAbort = () => this.#settle(this.#out.get(id));
    signal.addEventListener('abort', onAbort);
    try {
      const ending = (await new Promise<Ending<unknown>>((end, fail) => {
        const out = { offer, signal, collect, end, fail, isPosting: false, transfers: new Map() };
        this.#out.set(id, out);
        if (this.#isStopped(out)) end({ stopped: true });
        else void this.#post(id, out);
      })) as Ending<T>;
      if (!('result' in ending)) offer.release();
      return { ...ending, lostCalls: offer.lostCalls };
    } finally {
      signal.removeEventListener('abort', onAbort);
      void board.store.delete(OBJECTS.job(id), ...(this.#out.get(id)?.transfers.keys() ?? []));
      this.#out.delete(id);
    }
  }

  close(): void {
    this.#closed.abort();
  }

  /** A stop that lets the iteration finish keeps a further agent from starting, and waits for one that has. */
  #isStopped({ offer, signal }: Out): boolean {
    if (signal.aborted) return !offer.isAnswered;
    return offer.isNewIteration && this.#parts.halt.soon.aborted && !offer.isHeld;
  }

  /** Ends a job for which no result is to be expected. */
  #settle(out: Out | undefined): void {
    if (!out) return;
    const { offer } = out;
    const { machines } = this.#parts.presence;
    if (this.#isStopped(out)) out.end({ stopped: true });
    else if (offer.isHopeless(machines)) out.end({ lost: offer.lost });
    else if (!offer.isHeld && machines?.length && machines.every((name) => offer.declined.has(name)))
      this.#settleDeclined(out);
  }

  /** A missing program is the work's fault only on a machine where the checks have passed, or if there is none such. */
  #settleDeclined({ offer, fallback, end, fail }: Out): void {
    const { board, emit } = this.#parts;
    const isAway = this.#passedOn.size > 0 && ![...this.#passedOn].some((name) => offer.declined.has(name));
    if (isAway && offer.unheldMs < AWAY_PATIENCE * board.lostAfterMs)
      emit({ type: 'warning', message: 'A job waits a few minutes for a worker that can run it.' });
    else if (fallback && !isAway) end(fallback);
    else {
      const reasons = [...offer.declined].map(([name, reason]) => `\n  ${name}: ${reason}`);
      fail(new KelixError(`no worker can run a job of this project:${reasons.join('')}`, 1));
    }
  }

  async #post(id: string, out: Out, isAgain = false): Promise<void> {
    const { board } = this.#parts;
    if (out.isPosting) return;
    out.isPosting = true;
    try {
      if (isAgain && ((await board.isPosted(id)) || !this.#out.has(id))) return;
      await board.post(id, out.offer.job);
    } catch (error) {
      if (!isOutage(error)) out.fail(error);
    } finally {
      out.isPosting = false;
    }
  }

  /** A call that meets an outage gets no reply, and so comes again. */
  async #answer(message: Msg): Promise<void> {
    const said = parseJson<{ job?: string }>(message.string());
    const out = this.#out.get(said?.job ?? '');
    try {
      const reply: Reply = out ? await this.#hear(out, callSchema.parse(said)) : { order: 'over' };
      message.respond(JSON.stringify(reply));
    } catch (error) {
      if (error instanceof NotStored) out?.offer.release();
      else if (error instanceof z.ZodError)
        out?.fail(new KelixError(`a worker answered in another format. ${SAME_VERSION}`, 1));
      else if (!isOutage(error)) out?.fail(error);
    }
  }

  async #hear(out: Out, call: Call): Promise<Reply> {
    const { offer } = out;
    const { request, holder, machine } = call;
    if (request.type === 'take' && this.#isStopped(out)) return { order: 'over' };
    const reply = offer.hear(call);
    if (reply.order === 'drop') return reply;
    if (request.type === 'fetch') await once(out, request.name, () => this.#replaceWithPack(request.name));
    if (request.type === 'done')
      await once(out, OBJECTS.result(holder), async () => {
        const ending = { result: await out.collect(holder) };
        if (request.isGreen) this.#passedOn.add(machine);
        if (!request.lacks) return out.end(ending);
        out.fallback = ending;
        offer.decline(machine, request.lacks);
      });
    this.#settle(out);
    return request.type === 'done' ? { order: request.lacks ? 'pass' : 'over' } : reply;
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
    presence.count(isServerUp);
    // With nobody to finish the iteration, a stop would wait for ever.
    if (halt.end && this.#isInVain) halt.request(halt.end, 'now');
    for (const [id, out] of this.#out) {
      if (isServerUp || out.signal.aborted) out.offer.countSilence(board.lostAfterMs);
      this.#settle(out);
      if (isServerUp && !out.offer.isHeld) void this.#post(id, out, true);
    }
  }

  get #isInVain(): boolean {
    const { presence, board } = this.#parts;
    const jobs = [...this.#out.values()];
    const isDeserted = presence.machines?.length === 0 && !jobs.some(({ offer }) => offer.isHeld);
    return jobs.length > 0 && (isDeserted || 1000 * presence.outageSeconds > board.lostAfterMs);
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
