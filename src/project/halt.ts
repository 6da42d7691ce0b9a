import { setMaxListeners } from 'node:events';
import type { End } from '../state/events.ts';
import { readStop } from './requests.ts';

/** A request to end the run, from the owner, a signal or a worker that cannot go on. */
export class Halt {
  readonly #soon = new AbortController();
  readonly #now = new AbortController();
  #end: End | undefined;

  constructor() {
    setMaxListeners(0, this.#soon.signal, this.#now.signal);
  }

  /** Gives `work` a halt that follows `outer`, and whose own requests end nothing else. */
  static async under<T>(outer: Halt, work: (halt: Halt) => Promise<T>): Promise<T> {
    const halt = new Halt();
    const follow = () => outer.end && halt.request(outer.end, outer.now.aborted ? 'now' : 'after-iteration');
    const over = new AbortController();
    for (const signal of [outer.soon, outer.now]) signal.addEventListener('abort', follow, { signal: over.signal });
    follow();
    return work(halt).finally(() => over.abort());
  }

  /** The first request names the run's status. */
  request(end: End, when: 'after-iteration' | 'now'): void {
    this.#end ??= end;
    this.#soon.abort();
    if (when === 'now') this.#now.abort();
  }

  obeyKillSwitch(root: string): void {
    const when = readStop(root);
    if (when) this.request({ status: 'killed', reason: 'it met the kill switch' }, when);
  }

  get end(): End | undefined {
    return this.#end;
  }

  /** Aborts when nothing new may start. */
  get soon(): AbortSignal {
    return this.#soon.signal;
  }

  /** Aborts when what is running has to end too. */
  get now(): AbortSignal {
    return this.#now.signal;
  }
}
