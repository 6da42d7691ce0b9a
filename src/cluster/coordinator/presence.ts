import type { NatsConnection } from '@nats-io/transport-node';
import type { RunEvent } from '../../state/events.ts';
import { oneLine } from '../../util/text.ts';
import { SUBJECTS } from '../protocol.ts';

const GONE_AFTER_SECONDS = 5;
/** Every machine has given its name by then. */
const ROLL_CALL_SECONDS = 2;

/** Which machines are connected. The journal is told of each change. */
export class Presence {
  readonly #lastHeard = new Map<string, number>();
  readonly #url: string;
  readonly #emit: (event: RunEvent) => void;
  #second = 0;
  #told: string | undefined;

  constructor(connection: NatsConnection, url: string, emit: (event: RunEvent) => void) {
    this.#url = url;
    this.#emit = emit;
    connection.subscribe(SUBJECTS.present, {
      callback: (error, message) => void (error ?? this.#lastHeard.set(oneLine(message.string(), 100), this.#second)),
    });
  }

  /** Once a second. Undefined while it is too early to tell. */
  count(isServerUp: boolean): string[] | undefined {
    if (++this.#second < ROLL_CALL_SECONDS) return undefined;
    const isHere = (heard: number) => this.#second - heard <= GONE_AFTER_SECONDS;
    const names = [...this.#lastHeard].flatMap(([name, heard]) => (isHere(heard) ? name : [])).sort();
    const event = {
      type: 'machines_changed',
      url: this.#url,
      names,
      isServerUp: isServerUp || names.length > 0,
    } as const;
    if (JSON.stringify(event) !== this.#told) this.#emit(event);
    this.#told = JSON.stringify(event);
    return names;
  }
}
