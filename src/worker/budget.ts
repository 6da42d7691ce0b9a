import type { Agent } from '../agents/types.ts';
import type { Config } from '../config/schema.ts';
import type { End } from '../state/events.ts';
import { dollars, tokensOf, type Usage } from '../state/ledger.ts';
import { KelixError } from '../util/errors.ts';
import { grouped } from '../util/text.ts';
import { nextClockTime, parseDuration } from '../util/time.ts';

export interface BudgetOptions {
  maxCost?: number;
  maxTokens?: number;
  maxTime?: string;
  until?: string;
}

/** What one invocation may use. */
export interface Budget {
  cost?: number;
  tokens?: number;
  /** In epoch milliseconds, so that it also passes while a laptop sleeps. */
  deadline?: number;
}

export function planBudget({ budget: config }: Config, options: BudgetOptions, agents: Agent[]): Budget {
  const span = options.maxTime ?? config.max_time;
  const until = options.until ?? config.until;
  const [length, clock] = [parseDuration(String(span)), nextClockTime(until ?? '')];
  if (span !== undefined && !length)
    throw new KelixError(`"${span}" is not a length of time. Give --max-time as 8h, 90m or 1h30m.`);
  if (until !== undefined && !clock) throw new KelixError(`"${until}" is not a time of day. Give --until as 07:00.`);
  const deadlines = [length && Date.now() + length, clock].filter((time) => time !== undefined);
  const budget = {
    cost: options.maxCost ?? config.max_cost,
    tokens: options.maxTokens ?? config.max_tokens,
    deadline: deadlines.length ? Math.min(...deadlines) : undefined,
  };
  for (const what of ['cost', 'tokens'] as const) {
    const silent = budget[what] === undefined ? undefined : agents.find(({ reports }) => !reports?.includes(what));
    if (!silent) continue;
    const instead = silent.reports?.includes('tokens') ? '--max-tokens, ' : '';
    throw new KelixError(
      `the ${silent.name} agent does not report its ${what}, so --max-${what} (budget.max_${what}) could not be kept. Use ${instead}--max-time or --max-iterations.`,
    );
  }
  return budget;
}

export function spentBudget({ cost, tokens, deadline }: Budget, used: Usage): End | undefined {
  const end = (what: string): End => ({ status: 'budget', reason: `the budget of ${what} is spent` });
  if (cost !== undefined && (used.costUsd ?? 0) >= cost) return end(dollars(cost));
  if (tokens !== undefined && (tokensOf(used) ?? 0) >= tokens) return end(`${grouped(tokens)} tokens`);
  return deadline !== undefined && Date.now() >= deadline ? { status: 'budget', reason: 'its time is up' } : undefined;
}
