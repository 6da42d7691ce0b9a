import { createTail } from '../process/log.ts';
import { lastLines, plain } from '../util/text.ts';
import { classify } from './failures.ts';
import type { Reader } from './types.ts';

/** For agents that print prose. Their final message is the end of their standard output. */
export function plainReader(tidy: (text: string) => string = (text) => text): Reader {
  const stdout = createTail(128 * 1024);
  const both = createTail(8 * 1024);
  return {
    structured: false,
    lines(raw, stream) {
      const text = tidy(raw);
      both.push(text);
      if (stream === 'stdout') stdout.push(text);
      return [{ type: 'text', text }];
    },
    end(exitCode) {
      const final = { type: 'final', text: plain(stdout.text()) } as const;
      // A successful answer may well talk about rate limits and bad keys.
      if (!exitCode) return [final];
      return [final, { type: 'failure', failure: classify(lastLines(plain(both.text()), 6)) }];
    },
  };
}
