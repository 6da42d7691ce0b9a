import type { Session } from '../state/events.ts';
import type { Usage } from '../state/ledger.ts';
import { addUsage, CACHE_MS, UNKNOWN_USAGE } from '../state/ledger.ts';
import type { AgentEvent, SessionUse } from './types.ts';

/** The tools and the system prompt are cached even when the base is not, so a hit has to cover most of the base. */
const HIT_SHARE = 0.75;

/** Follows what a call does with a conversation that it forks or keeps. */
export function watchConversation(use: SessionUse | undefined) {
  const responses: Extract<AgentEvent, { type: 'cache' }>[] = [];
  let id = '';
  let hasAnswered = false;
  return {
    hear(event: AgentEvent): void {
      if (event.type === 'session') id = event.id;
      else if (event.type === 'cache') responses[responses.length ? 1 : 0] = event;
      hasAnswered ||= event.type === 'text' || event.type === 'tool';
    },
    outcome(usage: Usage): { session?: Session; cacheHit?: boolean | null; isGone: boolean } {
      const [first, last = first] = responses;
      const from = use?.from;
      const cached = { cachedTokens: (last?.read ?? 0) + (last?.written ?? 0), cacheMs: last?.keptMs ?? CACHE_MS };
      return {
        session: use?.keep && id ? { id, usage: addUsage(from?.usage ?? UNKNOWN_USAGE, usage), ...cached } : undefined,
        cacheHit: from && (first ? first.read > 0 && first.read >= HIT_SHARE * from.cachedTokens : null),
        // Each CLI has its own words for a lost conversation, but none gets as far as an answer.
        isGone: from !== undefined && !hasAnswered,
      };
    },
  };
}
