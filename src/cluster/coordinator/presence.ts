import type { NatsConnection } from '@nats-io/transport-node';
import type { RunEvent } from '../../state/events.ts';
import { oneLine } from '../../util/text.ts';
import { SUBJECTS } from '../protocol.ts';

const GONE_AFTER_SECONDS = 5;
/** Every machine has given its name by then. */
export const ROLL_CALL_SECONDS = 2;

/** Which machines are connected. The journal is told of each change. */
export class Presence {
  /** For how long the server has not answered. */
  outageSeconds = 0;
  readonly #lastHeard = new Map<string, number>();
  readonly #url: string;
  readonly #emit: (event: RunEvent) => void;
  /** Stands still while the server is down. */
  #second = 0;
  #told: string | undefined;

  constructor(connection: NatsConnection, url: string, emit: (event: RunEvent) => void) {
    this.#url = url;
    this.#emit = emit;
    connection.subscribe(SUBJECTS.present, {
      callback: (error, message) => void (error ?? this.#lastHeard.set(oneLine(message.string(), 100), this.#second)),
    });
  }

  /** Undefined while it is too early to tell. */
  get machines(): string[] | undefined {
    if (this.#second < ROLL_CALL_SECONDS) return undefined;
    const isHere = (heard: number) => this.#second - heard <= GONE_AFTER_SECONDS;
    return [...this.#lastHeard].flatMap(([name, heard]) => (isHere(heard) ? name : [])).sort();
  }

  /** Once a second. */
  count(isServerUp: boolean): void {
    this.outageSeconds = isServerUp ? 0 : this.outageSeconds + 1;
    if (isServerUp) this.#second++;
    const names = isServerUp ? this.machines : [];
    if (!names) return;
    const event = { type: 'machines_changed', url: this.#url, names, isServerUp } as const;
    if (JSON.stringify(event) !== this.#told) this.#emit(event);
    this.#told = JSON.stringify(event);
  }
}
