import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { LostCall } from '../../call/job.ts';
import { UNKNOWN_USAGE, type Usage } from '../../state/ledger.ts';
import type { Call, LogPart } from '../protocol.ts';

/** One machine's turn at a job, and what has come from it so far. */
export class Holder {
  readonly id: string;
  readonly machine: string;
  /** Counted only while the server can be reached, so that its outage is no machine's fault. */
  silentSeconds = 0;
  /** Until then the job waits for others on the machine, and cannot be what kills it. */
  hasBegun = false;
  usage: Usage = UNKNOWN_USAGE;
  readonly #since = Date.now();
  /** How much of each log has arrived. */
  readonly #logs = new Map<string, number>();

  constructor({ holder, machine }: Call) {
    this.id = holder;
    this.machine = machine;
  }

  /** A part whose reply was lost comes again, perhaps with more at its end. */
  append(folder: string, { name, offset, base64 }: LogPart): void {
    const arrived = this.#logs.get(name) ?? 0;
    const fresh = Buffer.from(base64, 'base64').subarray(arrived - offset);
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    if (arrived === 0 && !name.endsWith('.raw.log')) appendFileSync(path, `[on the worker ${this.machine}]\n`);
    appendFileSync(path, fresh);
    this.#logs.set(name, arrived + fresh.length);
  }

  /** Undefined if it has started no agent. A transcript begins with the agent's process. */
  callOf(transcript: string): LostCall | undefined {
    return this.#logs.has(`${transcript}.log`)
      ? { usage: this.usage, durationMs: Date.now() - this.#since }
      : undefined;
  }
}
