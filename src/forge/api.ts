import * as z from 'zod';
import { pause } from '../util/async.ts';
import { KelixError } from '../util/errors.ts';
import { parseJson } from '../util/files.ts';
import { oneLine } from '../util/text.ts';
import { clockTime } from '../util/time.ts';

export interface Answer {
  status: number;
  headers: Headers;
  text: string;
}

export interface Transport {
  /** Names the forge in a message. */
  place: string;
  /** What the token needs. */
  advice: string;
  /** The query for a page, and how many items a page has unless it is the last, if that is certain. */
  paging: { query: string; size?: number };
  send(method: string, path: string, body?: object): Promise<Answer>;
}

/** The forge understood, and said no. */
export class Refused extends KelixError {
  readonly status: number;
  readonly reason: string;

  constructor(message: string, status: number, reason: string) {
    super(message, 1);
    this.status = status;
    this.reason = reason;
  }
}

export class RateLimited extends KelixError {
  readonly until: number;

  constructor(place: string, until: number) {
    super(`${place} has reached its rate limit, until ${clockTime(until)}.`, 1);
    this.until = until;
  }
}

/** For `catch`: these statuses mean that there is no such thing. */
export const unless =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!(error instanceof Refused && statuses.includes(error.status))) throw error;
  };

const TRIES = 3;
const MINUTE_MS = 60_000;

/** A forge's REST API. Every answer is held to the shape that Kelix reads. */
export class Api {
  readonly #transport: Transport;
  readonly #signal: AbortSignal | undefined;

  constructor(transport: Transport, signal?: AbortSignal) {
    this.#transport = transport;
    this.#signal = signal;
  }

  get<T>(shape: z.ZodType<T>, path: string): Promise<T> {
    return this.call(shape, 'GET', path);
  }

  async call<T>(shape: z.ZodType<T>, method: string, path: string, body?: object): Promise<T> {
    const text = await this.text(method, path, body);
    const { data, error } = shape.safeParse(text.trim() === 'null' ? null : parseJson(text));
    if (!error) return data;
    const at = error.issues[0]?.path.join('.');
    throw new KelixError(
      `${this.#transport.place} answered ${method} ${path} with something that is not its API's${at ? ` (at ${at})` : ''}.`,
      1,
    );
  }

  /** Gitea gives null for an empty page, and the same again where it knows no pages. */
  async all<T extends { id: number }>(item: z.ZodType<T>, path: string, key?: string): Promise<T[]> {
    const { query, size = 1 } = this.#transport.paging;
    const list = z.array(item).nullable();
    const shape = key ? z.object({ [key]: list }).transform((page) => page[key]) : list;
    const found = new Map<number, T>();
    for (let page = 1; ; page++) {
      const items = (await this.get(shape, `${path}${path.includes('?') ? '&' : '?'}${query}&page=${page}`)) ?? [];
      const before = found.size;
      for (const one of items) found.set(one.id, one);
      if (items.length < size || found.size === before) return [...found.values()];
    }
  }

  /** Only a request that a rate limit has turned away is sent again: any other may have had its effect. */
  async text(method: string, path: string, body?: object): Promise<string> {
    const { place, advice, send } = this.#transport;
    for (let tries = 1; ; tries++) {
      const answer = await send(method, path, body);
      const { status, text } = answer;
      if (status < 300) return text;
      const wait = limitIn(answer);
      if (wait === undefined) {
        const reason = reasonIn(text);
        const more = status === 401 || status === 403 ? ` ${advice}` : '';
        const verb = status >= 500 ? 'failed at' : 'refused';
        throw new Refused(`${place} ${verb} ${method} ${path} with ${status}: ${reason}.${more}`, status, reason);
      }
      if (tries === TRIES || wait > MINUTE_MS || this.#signal?.aborted) throw new RateLimited(place, Date.now() + wait);
      await pause(wait, this.#signal);
    }
  }
}

/** How long to wait, if the answer is a rate limit. GitHub has one for new pull requests that comes as a 422. */
function limitIn({ status, headers, text }: Answer): number | undefined {
  const isLimit = status === 429 || ([403, 422].includes(status) && /rate limit|submitted too quickly/i.test(text));
  if (!isLimit) return undefined;
  const reset = headers.get('x-ratelimit-remaining') === '0' && Number(headers.get('x-ratelimit-reset'));
  return 1000 * Number(headers.get('retry-after')) || (reset ? Math.max(1000, 1000 * reset - Date.now()) : MINUTE_MS);
}

function reasonIn(text: string): string {
  const { message, errors } = parseJson<{ message?: string; errors?: { message?: string }[] }>(text) ?? {};
  const said = [message, Array.isArray(errors) && errors[0]?.message].filter(Boolean).join(': ');
  return oneLine(said || 'it gave no reason', 300).replace(/\.$/, '');
}
