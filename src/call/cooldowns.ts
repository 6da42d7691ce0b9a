import type { Agent, Failure } from '../agents/types.ts';

export interface Cooldown {
  until: number;
  failure: Failure;
}

/** Until when each agent is not to be called, and why. Workers with the same agent and model share its limit. */
export class Cooldowns {
  readonly #byLabel = new Map<string, Cooldown>();

  start({ label }: Agent, cooldown: Cooldown): void {
    this.#byLabel.set(label, cooldown);
  }

  /** The first agent that can be called now, or else the cooldown that ends soonest. */
  pick(agents: Agent[]): { agent: Agent } | Cooldown {
    const now = Date.now();
    const agent = agents.find(({ label }) => (this.#byLabel.get(label)?.until ?? 0) <= now);
    if (agent) return { agent };
    return agents.flatMap(({ label }) => this.#byLabel.get(label) ?? []).reduce((a, b) => (b.until < a.until ? b : a));
  }
}

/** How long to leave a provider alone after it has refused this many times before. */
export function cooldownMs({ kind, until }: Failure, tries: number, now: number): number {
  const stated = until && until > now ? until - now : undefined;
  if (stated) return stated + Math.min(stated / 10, 30_000);
  return kind === 'limit' ? Math.min(5000 * 3 ** tries, 1_800_000) : Math.min(2000 * 3 ** tries, 600_000);
}
