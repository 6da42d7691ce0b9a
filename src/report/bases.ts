import { PATHS } from '../config/paths.ts';
import { eventsOf } from '../state/events.ts';
import { dollars, totalOf } from '../state/ledger.ts';
import { count, duration, percent } from '../util/text.ts';
import type { RunView } from './view.ts';

export interface BaseReport {
  agent: string;
  /** `notes` when iterations get the notes in their prompt instead of forking. */
  state: 'warm' | 'cold' | 'notes';
  warm_for_s: number;
  forks: number;
  hits: number;
  /** Forks of which the CLI does not say whether they hit. */
  unknown: number;
  notes: string;
  cost_usd: number | null;
}

export function baseReports({ state, events }: RunView): BaseReport[] {
  const all = eventsOf(events, 'agent_called');
  return [...state.bases].map(([agent, { session, notes }]) => {
    const calls = all.filter((call) => call.agent === agent);
    const primings = calls.filter(({ purpose }) => purpose === 'prime');
    const forks = calls.filter(({ purpose, cacheHit }) => purpose === 'iteration' && cacheHit !== undefined);
    // A fork is known to have read the base when it began, and no later.
    const lastUse = Math.max(0, ...primings.map(({ at }) => at), ...forks.map(({ at, durationMs }) => at - durationMs));
    const left = session ? Math.max(0, lastUse + session.cacheMs - Date.now()) : 0;
    return {
      agent,
      state: !session ? 'notes' : left ? 'warm' : 'cold',
      warm_for_s: Math.round(left / 1000),
      forks: forks.length,
      hits: forks.filter(({ cacheHit }) => cacheHit).length,
      unknown: forks.filter(({ cacheHit }) => cacheHit === null).length,
      notes: `${PATHS.runs}/${state.id}/${notes}`,
      cost_usd: totalOf(primings).costUsd,
    };
  });
}

export function describeBase({ agent, state, warm_for_s, forks, hits, unknown, cost_usd }: BaseReport): string {
  const warmth = { warm: `warm for ${duration(warm_for_s * 1000)}`, cold: 'cold', notes: 'notes only' }[state];
  const known = forks - unknown;
  const rate = known
    ? `, ${hits} of ${count(known, 'fork')} hit the cache (${percent(hits, known)})`
    : forks
      ? `, ${count(forks, 'fork')}, cache hits unknown`
      : '';
  return `Base of ${agent}: ${warmth}${rate}, cost ${cost_usd === null ? 'unknown' : dollars(cost_usd)}`;
}
