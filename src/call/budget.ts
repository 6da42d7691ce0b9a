import type { Answer } from '../agents/answer.ts';
import type { Agent } from '../agents/types.ts';
import type { Config } from '../config/schema.ts';
import type { End } from '../state/events.ts';
import { addUsage, dollars, tokensOf, UNKNOWN_USAGE, type Usage } from '../state/ledger.ts';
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

export function budgetOf({ budget: config }: Config, options: BudgetOptions): Budget {
  const span = options.maxTime ?? config.max_time;
  const until = options.until ?? config.until;
  const [length, clock] = [parseDuration(String(span)), nextClockTime(until ?? '')];
  if (span !== undefined && !length)
    throw new KelixError(`"${span}" is not a length of time. Give --max-time as 8h, 90m or 1h30m.`);
  if (until !== undefined && !clock) throw new KelixError(`"${until}" is not a time of day. Give --until as 07:00.`);
  const deadlines = [length && Date.now() + length, clock].filter((time) => time !== undefined);
  return {
    cost: options.maxCost ?? config.max_cost,
    tokens: options.maxTokens ?? config.max_tokens,
    deadline: deadlines.length ? Math.min(...deadlines) : undefined,
  };
}

/** For `kelix auto` the time is that of each day's work, and only `until` ends it. */
export function dailyBudget(config: Config, options: BudgetOptions): { budget: Budget; dailyMs: number | undefined } {
  const untimed = { ...config, budget: { ...config.budget, max_time: undefined } };
  return {
    budget: budgetOf(untimed, { ...options, maxTime: undefined }),
    dailyMs: parseDuration(String(options.maxTime ?? config.budget.max_time)),
  };
}

const CAPS = ['cost', 'tokens'] as const;

const cannotKeep = (name: string, what: string, hasTokens = false) =>
  `the ${name} agent does not report its ${what}, so --max-${what} (budget.max_${what}) could not be kept. Use ${hasTokens ? '--max-tokens, ' : ''}--max-time or --max-iterations.`;

/** Throws if an agent does not report what the budget caps. */
export function requireReports(budget: Budget, agents: Agent[]): void {
  for (const what of CAPS) {
    const silent = budget[what] === undefined ? undefined : agents.find(({ reports }) => !reports?.includes(what));
    if (silent) throw new KelixError(cannotKeep(silent.name, what, silent.reports?.includes('tokens')));
  }
}

const LEAST_USD = 0.0001;

/** What an invocation has spent, and what the calls under way may still spend. */
export class Spending {
  readonly budget: Budget;
  #used: Usage;
  #unkept: End | undefined;
  readonly #reserved = new Set<{ maxCostUsd?: number }>();

  constructor(budget: Budget, used = UNKNOWN_USAGE) {
    this.#used = used;
    this.budget = budget;
  }

  /** Set once a cap is reached, or cannot be kept. */
  get end(): End | undefined {
    const { cost, tokens } = this.budget;
    const spent = (what: string): End => ({ status: 'budget', reason: `the budget of ${what} is spent` });
    if (cost !== undefined && (this.#used.costUsd ?? 0) >= cost) return spent(dollars(cost));
    if (tokens !== undefined && (tokensOf(this.#used) ?? 0) >= tokens) return spent(`${grouped(tokens)} tokens`);
    return this.#unkept ?? this.late;
  }

  get unkept(): End | undefined {
    return this.#unkept;
  }

  /** Set once the time is up. */
  get late(): End | undefined {
    const { deadline = Number.POSITIVE_INFINITY } = this.budget;
    return Date.now() >= deadline ? { status: 'budget', reason: 'its time is up' } : undefined;
  }

  /** The rest of the money is held by calls under way, which may not need it all. */
  get isAllReserved(): boolean {
    return this.#reserved.size > 0 && (this.#unreserved ?? 1) < LEAST_USD;
  }

  /** Gives a call its share, so that `calls` at once stay within the cap together. */
  reserve(calls: number): { maxCostUsd?: number; maxTokens?: number } {
    const left = this.#unreserved;
    const { tokens } = this.budget;
    const share = {
      maxCostUsd: left && left / Math.max(1, calls - this.#reserved.size),
      maxTokens: tokens && tokens - (tokensOf(this.#used) ?? 0),
    };
    this.#reserved.add(share);
    return share;
  }

  release(share: { maxCostUsd?: number }, used: Usage): void {
    this.#reserved.delete(share);
    this.#used = addUsage(this.#used, used);
  }

  /** An agent that finishes a call without a figure that is capped gets no other. Returns a warning. */
  noteSilence({ name }: Agent, { how, failure, usage }: Answer): string | undefined {
    const figures = { cost: usage.costUsd, tokens: tokensOf(usage) };
    const what = CAPS.find((one) => this.budget[one] !== undefined && figures[one] === null);
    if (!what || how === 'aborted' || (failure && failure.kind !== 'other')) return undefined;
    if (how !== 'exit' || failure)
      return `A call of the ${name} agent broke off before it reported its ${what}, so --max-${what} does not count that call.`;
    this.#unkept = { status: 'budget', reason: cannotKeep(name, what, figures.tokens !== null) };
    return `No further call is made: ${this.#unkept.reason}`;
  }

  get #unreserved(): number | undefined {
    const { cost } = this.budget;
    const reserved = [...this.#reserved].reduce((sum, { maxCostUsd = 0 }) => sum + maxCostUsd, 0);
    return cost && cost - (this.#used.costUsd ?? 0) - reserved;
  }
}
