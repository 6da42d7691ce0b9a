import { tokensOf, UNKNOWN_USAGE, type Usage } from '../state/ledger.ts';
import type { Json } from './json.ts';

export const LAST_RESPONSE_ONLY =
  'Over ACP, OpenCode reports only the tokens of a call\'s last response, so totals and --max-tokens miss the rest. Its cost is whole. For all tokens, set adapter = "opencode".';

/** The tokens in a prompt's answer. */
export function tokensIn(answer: Json): Usage {
  const count = (name: string) => answer.number(`usage.${name}Tokens`);
  const [input, output, cacheRead] = [count('input') ?? 0, count('output') ?? 0, count('cachedRead')];
  // Gemini's input includes what was read from the cache, and OpenCode's does not.
  const counted = count('total') === input + output ? (cacheRead ?? 0) : 0;
  const usage = {
    input: Math.max(0, input - counted),
    output: output + (count('thought') ?? 0),
    cacheRead,
    cacheWrite: count('cachedWrite'),
    costUsd: null,
  };
  // No turn is free, so zeros only fill the fields.
  return tokensOf(usage) ? usage : UNKNOWN_USAGE;
}
