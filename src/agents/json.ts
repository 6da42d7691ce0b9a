import { createTail } from '../process/log.ts';
import { parseJson } from '../util/files.ts';
import { lastLines, plain } from '../util/text.ts';
import { classify } from './failures.ts';
import type { AgentEvent, Failure, Reader } from './types.ts';

/** A value from another program's stream. Reading it never throws, whatever shape it turns out to have. */
export class Json {
  readonly value: unknown;

  constructor(value: unknown) {
    this.value = value;
  }

  at(path: string): Json {
    return new Json(
      path
        .split('.')
        .reduce<unknown>((value, key) => (value as Record<string, unknown> | null | undefined)?.[key], this.value),
    );
  }

  text(path: string): string {
    const { value } = this.at(path);
    return typeof value === 'string' ? value : '';
  }

  number(path: string): number | null {
    const { value } = this.at(path);
    return typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : null;
  }

  is(path: string): boolean {
    return this.at(path).value === true;
  }

  /** The items of a list, or the values of an object, with their keys. */
  entries(path: string): [string, Json][] {
    const { value } = this.at(path);
    return typeof value === 'object' && value !== null
      ? Object.entries(value).map(([key, item]) => [key, new Json(item)])
      : [];
  }

  items(path: string): Json[] {
    return this.entries(path).map(([, item]) => item);
  }
}

/** For agents that print one JSON event a line. Lines that are not JSON go to the transcript as they are. */
export function jsonReader(
  read: (event: Json) => AgentEvent[],
  statusOf: (exitCode: number) => number | undefined = () => undefined,
): Reader {
  const prose = createTail(8 * 1024);
  let failed: Failure | undefined;
  return {
    structured: true,
    lines(text, stream) {
      const events = text.split('\n').flatMap((line): AgentEvent[] => {
        const value = stream === 'stdout' && line.startsWith('{') ? parseJson(line) : undefined;
        if (value) return read(new Json(value));
        if (!line.trim() || line.startsWith('{"')) return [];
        prose.push(`${line}\n`);
        return [{ type: 'aside', text: line }];
      });
      for (const event of events) {
        if (event.type === 'failure') failed = event.failure;
        else if (event.type === 'final') failed = undefined;
      }
      return events;
    },
    end(exitCode) {
      const said = plain(prose.text());
      if (!failed) return exitCode ? [failure(classify(lastLines(said, 6), statusOf(exitCode)))] : [];
      // Some say when a limit ends only beside the stream.
      const until = failed.kind === 'limit' && !failed.until && classify(said, 429).until;
      return until ? [failure({ ...failed, until })] : [];
    },
  };
}

export const failure = (what: Failure, hopeless = false): AgentEvent => ({ type: 'failure', failure: what, hopeless });

/** A tool call, told by its most telling argument. */
export function toolCall(name: string, input: Json): AgentEvent {
  const command = input.text('command');
  if (command) return { type: 'tool', name: 'shell', detail: command };
  const detail = ['file_path', 'filePath', 'path', 'pattern', 'url', 'query', 'description']
    .map((key) => input.text(key))
    .find(Boolean);
  return { type: 'tool', name, detail: detail ?? '' };
}

const PATIENT_TRIES = 5;
const PATIENT_MS = 60_000;

/** A CLI's own short retries keep its context. Long or endless ones are for the runner, which can say that it waits. */
export function retrying(cause: Failure, attempt: number, delayMs: number): AgentEvent[] {
  const long = delayMs > PATIENT_MS;
  if (cause.kind === 'auth' || cause.kind === 'billing') return [failure(cause, true)];
  if (!long && attempt < PATIENT_TRIES) return [{ type: 'aside', text: `retry ${attempt}: ${cause.message}` }];
  return [
    failure(
      {
        ...cause,
        kind: cause.kind === 'other' ? 'outage' : cause.kind,
        until: long ? Date.now() + delayMs : cause.until,
      },
      true,
    ),
  ];
}
