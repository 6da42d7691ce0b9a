import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Control } from '../../checks/workspace.ts';
import type { RunEvent } from '../../state/events.ts';
import { totalOf, UNKNOWN_USAGE, type Usage } from '../../state/ledger.ts';
import { oneLine } from '../../util/text.ts';
import type { LostCall } from '../../worker/job.ts';
import type { Call, LogPart, RemoteJob, Reply, Request } from '../protocol.ts';

interface Parts {
  job: RemoteJob;
  control: Control;
  logFolder: string;
  emit: (event: RunEvent) => void;
}

interface Holder {
  id: string;
  machine: string;
  /** Counted only while the server can be reached, so that its outage is no machine's fault. */
  silentSeconds: number;
  since: number;
  usage: Usage;
  /** How much of each log has arrived. */
  logs: Map<string, number>;
}

/** For so long a holder keeps its job, although the server has delivered it again, as it may after a restart. */
const ALIVE_SECONDS = 2;
const MOST_LOSSES = 3;

/** One job while it is out: which machine holds it, and what came of those before. Only the holder is listened to. */
export class Offer {
  readonly job: RemoteJob;
  /** Why it cannot run, by machine. */
  readonly declined = new Map<string, string>();
  /** The agents that its earlier holders had started. */
  readonly lostCalls: LostCall[] = [];
  readonly #parts: Parts;
  readonly #lost: string[] = [];
  #holder: Holder | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.job = parts.job;
  }

  get isHeld(): boolean {
    return this.#holder !== undefined && this.#holder.silentSeconds < ALIVE_SECONDS;
  }

  get #isFree(): boolean {
    return !this.isHeld && this.#lost.length < MOST_LOSSES;
  }

  get isNewIteration(): boolean {
    return this.job.kind === 'agent' && this.job.job.env.KELIX_PURPOSE === 'iteration';
  }

  isHeldBy({ holder }: Call): boolean {
    return this.#holder?.id === holder;
  }

  hear(call: Call): Reply {
    const { request, machine } = call;
    const { signal } = this.#parts.control;
    if (request.type === 'take' && this.#isFree && !this.isHeldBy(call)) this.#handTo(call);
    if (request.type === 'decline') this.#noteDecline(machine, request.reason);
    const holder = this.#holder;
    if (!holder || !this.isHeldBy(call)) return { order: 'drop' };
    holder.silentSeconds = 0;
    if (request.type === 'progress') this.#takeProgress(holder, request);
    if (request.type === 'decline' || request.type === 'leave') this.release();
    return { order: signal.aborted ? 'stop' : 'go', spent: totalOf(this.lostCalls) };
  }

  /** Once a second. Gives the machines that were lost over it, once they are too many. */
  countSilence(lostAfterMs: number): string[] | undefined {
    const holder = this.#holder;
    const isLost = holder && 1000 * holder.silentSeconds++ > lostAfterMs;
    const lost = isLost ? [...this.#lost, holder.machine] : this.#lost;
    return lost.length >= MOST_LOSSES ? lost : undefined;
  }

  #handTo({ holder: id, machine }: Call): void {
    const lost = this.#holder?.machine;
    this.release();
    if (lost && this.#lost.push(lost) >= MOST_LOSSES) return;
    if (lost)
      this.#parts.emit({
        type: 'warning',
        message: `The worker ${lost} stopped answering, so ${machine} takes its job.`,
      });
    this.#holder = { id, machine, silentSeconds: 0, since: Date.now(), usage: UNKNOWN_USAGE, logs: new Map() };
  }

  release(): void {
    const { since = 0, usage, logs } = this.#holder ?? {};
    // A transcript begins with the agent's process.
    const hasBegun = this.job.kind === 'agent' && logs?.has(`${this.job.job.transcript}.log`);
    if (hasBegun && usage) this.lostCalls.push({ usage, durationMs: Date.now() - since });
    this.#holder = undefined;
  }

  #noteDecline(machine: string, reason: string): void {
    this.declined.set(machine, reason);
    this.#parts.emit({ type: 'warning', message: `The worker ${machine} cannot run a job: ${oneLine(reason)}` });
  }

  #takeProgress(holder: Holder, { doing, warning, usage, log }: Request & { type: 'progress' }): void {
    const { control, emit } = this.#parts;
    if (doing) control.onProgress?.(`${oneLine(doing, 200)} (on ${holder.machine})`);
    if (warning)
      emit({ type: 'warning', message: `On the worker ${holder.machine}: ${oneLine(warning)}`, lasting: true });
    if (log) this.#append(holder, log);
    holder.usage = usage ?? holder.usage;
  }

  /** A part whose reply was lost comes again, perhaps with more at its end. */
  #append({ logs }: Holder, { name, offset, base64 }: LogPart): void {
    const arrived = logs.get(name) ?? 0;
    const fresh = Buffer.from(base64, 'base64').subarray(arrived - offset);
    const path = join(this.#parts.logFolder, name);
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, fresh);
    logs.set(name, arrived + fresh.length);
  }
}
