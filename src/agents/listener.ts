import { outsideCode } from '../policy/quoted-code.ts';
import { createTail } from '../process/log.ts';
import { scrub } from '../secrets/secrets.ts';
import { tokensOf, UNKNOWN_USAGE } from '../state/ledger.ts';
import { oneLine, plain } from '../util/text.ts';
import type { Answer } from './answer.ts';
import type { AgentEvent } from './types.ts';

export interface Limits {
  /** Both are 0 for none. */
  timeoutSeconds: number;
  idleSeconds: number;
  maxCostUsd?: number;
  maxTokens?: number;
}

/** How long a process may stay after its last word. */
const LINGER_MS = 15_000;

/** Follows one agent's events: keeps what its answer needs, and says when its process should be ended. */
export class Listener {
  readonly heard: Pick<Answer, 'final' | 'rationale' | 'failure' | 'usage' | 'model' | 'warning'> = {
    final: '',
    usage: UNKNOWN_USAGE,
  };
  /** The end of its transcript. */
  readonly said = createTail(16_000);
  /** A code fence may open in one piece of the output and go on in the next. */
  readonly #words = createTail(64_000);
  readonly #stop = new AbortController();
  readonly #limits: Limits;
  readonly #write: (event: AgentEvent) => string;
  readonly #onTool: ((description: string) => void) | undefined;
  #linger: NodeJS.Timeout | undefined;

  constructor(limits: Limits, write: (event: AgentEvent) => string, onTool?: (description: string) => void) {
    this.#limits = limits;
    this.#write = write;
    this.#onTool = onTool;
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  readonly stop = (): void => {
    clearTimeout(this.#linger);
    this.#stop.abort();
  };

  hear(event: AgentEvent): void {
    const { heard } = this;
    this.said.push(this.#write(event));
    if (event.type === 'text' || event.type === 'tool' || event.type === 'final') {
      clearTimeout(this.#linger);
      this.#linger = undefined;
    }
    switch (event.type) {
      case 'text':
        this.#words.push(`${event.text}\n`);
        if (event.text.includes('RATIONALE:')) heard.rationale ??= rationaleIn(this.#words.text());
        break;
      case 'tool':
        this.#hearTool(event.name, event.detail);
        break;
      case 'usage':
        heard.usage = event.usage;
        break;
      case 'model':
        heard.model = event.model;
        break;
      case 'warning':
        heard.warning = event.message;
        break;
      case 'final':
        Object.assign(heard, { final: event.text, failure: undefined });
        this.#linger = setTimeout(this.stop, LINGER_MS);
        break;
      case 'over':
        this.stop();
        break;
      case 'failure':
        heard.failure = event.failure;
        if (event.hopeless) this.stop();
        else this.#linger ??= setTimeout(this.stop, LINGER_MS);
    }
  }

  #hearTool(name: string, detail: string): void {
    this.#onTool?.(oneLine(`${name === 'shell' ? '$' : name} ${scrub(detail.slice(0, 2000))}`, 200));
    const { maxCostUsd = Number.POSITIVE_INFINITY, maxTokens = Number.POSITIVE_INFINITY } = this.#limits;
    const { usage } = this.heard;
    if ((usage.costUsd ?? 0) >= maxCostUsd || (tokensOf(usage) ?? 0) >= maxTokens)
      this.hear({ type: 'failure', failure: { kind: 'budget', message: 'the budget is spent' }, hopeless: true });
  }
}

function rationaleIn(text: string): string | undefined {
  const line = /^[*\s]{0,4}RATIONALE:\**(?! <task id>)(.+)/m.exec(outsideCode(plain(text)))?.[1];
  return line && oneLine(scrub(line), 300);
}
