import type { LostCall } from '../../call/job.ts';
import type { Control } from '../../checks/workspace.ts';
import type { RunEvent } from '../../state/events.ts';
import { totalOf } from '../../state/ledger.ts';
import { oneLine } from '../../util/text.ts';
import { type Call, describeJob, type RemoteJob, type Reply, type Request } from '../protocol.ts';
import { Holder } from './holder.ts';

interface OfferParts {
  job: RemoteJob;
  control: Control;
  logFolder: string;
  emit: (event: RunEvent) => void;
}

/** A holder that has spoken since keeps its job, although the server delivers it again, as it may after a restart. */
const ANSWERING_SECONDS = 2;
const MOST_LOSSES = 3;

/** One job while it is out: which machine holds it, and what came of those before. Only the holder is listened to. */
export class Offer {
  readonly job: RemoteJob;
  /** Why it cannot run, by machine. */
  readonly declined = new Map<string, string>();
  /** The machines that died or froze while they held it. */
  readonly lost: string[] = [];
  /** The agents that its earlier holders had started. */
  readonly lostCalls: LostCall[] = [];
  readonly #parts: OfferParts;
  #holder: Holder | undefined;
  #lastHeldAt = Date.now();

  constructor(parts: OfferParts) {
    this.#parts = parts;
    this.job = parts.job;
  }

  get isHeld(): boolean {
    return this.#holder !== undefined;
  }

  get isAnswered(): boolean {
    return this.#holder !== undefined && this.#holder.silentSeconds < ANSWERING_SECONDS;
  }

  get unheldMs(): number {
    return this.isHeld ? 0 : Date.now() - this.#lastHeldAt;
  }

  get isNewIteration(): boolean {
    return this.job.kind === 'agent' && this.job.job.env.KELIX_PURPOSE === 'iteration';
  }

  /** One loss may be chance. Two, with no machine left, are all that the cluster had. */
  isHopeless(machines: string[] | undefined): boolean {
    return !this.isHeld && this.lost.length >= (machines?.length === 0 ? 2 : MOST_LOSSES);
  }

  hear(call: Call): Reply {
    const { request, machine } = call;
    if (request.type === 'take' && this.declined.has(machine)) return { order: 'pass' };
    if (request.type === 'take' && this.#holder?.id !== call.holder && !this.isAnswered) this.#handTo(call);
    const holder = this.#holder;
    if (holder?.id !== call.holder) return { order: 'drop' };
    holder.silentSeconds = 0;
    if (request.type === 'begin') holder.hasBegun = true;
    if (request.type === 'progress') this.#takeProgress(holder, request);
    if (request.type === 'decline') this.decline(machine, request.reason);
    if (request.type === 'leave') this.#leave(machine, request.reason);
    return {
      order: this.#parts.control.signal.aborted ? 'stop' : 'go',
      spent: totalOf(this.lostCalls),
      // So that it is not given up for what another job has done.
      isAlone: this.lost.length === MOST_LOSSES - 1,
    };
  }

  /** Once a second. */
  countSilence(lostAfterMs: number): void {
    if (!this.#holder) return;
    this.#holder.silentSeconds++;
    if (1000 * this.#holder.silentSeconds > lostAfterMs) this.#lose();
  }

  decline(machine: string, reason: string): void {
    this.declined.set(machine, reason);
    this.#warn(`The worker ${machine} cannot run a job: ${oneLine(reason)}`);
    this.release();
  }

  release(): void {
    const call = this.job.kind === 'agent' && this.#holder?.callOf(this.job.job.transcript);
    if (call) this.lostCalls.push(call);
    if (this.#holder) this.#lastHeldAt = Date.now();
    this.#holder = undefined;
  }

  #handTo(call: Call): void {
    this.#lose();
    if (this.lost.length < MOST_LOSSES) this.#holder = new Holder(call);
  }

  #lose(): void {
    if (!this.#holder) return;
    const { machine, hasBegun } = this.#holder;
    if (hasBegun) this.lost.push(machine);
    this.#warn(`The worker ${machine} stopped answering while it had ${describeJob(this.job)}.`);
    this.release();
  }

  #leave(machine: string, reason: string | undefined): void {
    if (reason) this.#warn(`A job waits, or goes to another worker than ${machine}: ${oneLine(reason)}`);
    this.release();
  }

  #takeProgress(holder: Holder, { doing, warning, usage, log }: Request & { type: 'progress' }): void {
    const { control, logFolder, emit } = this.#parts;
    if (doing) control.onProgress?.(`${oneLine(doing, 200)} (on ${holder.machine})`);
    if (warning)
      emit({ type: 'warning', message: `On the worker ${holder.machine}: ${oneLine(warning)}`, lasting: true });
    if (log) holder.append(logFolder, log);
    holder.usage = usage ?? holder.usage;
  }

  #warn(message: string): void {
    this.#parts.emit({ type: 'warning', message });
  }
}
