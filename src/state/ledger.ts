import * as z from 'zod';

/** Null is "not reported", which is never the same as zero. */
const figure = z.number().nullable();

export const usageSchema = z.object({
  input: figure,
  output: figure,
  cacheRead: figure,
  cacheWrite: figure,
  costUsd: figure,
});

export type Usage = z.infer<typeof usageSchema>;

export const UNKNOWN_USAGE: Usage = { input: null, output: null, cacheRead: null, cacheWrite: null, costUsd: null };

const add = (a: number | null, b: number | null) => (a === null ? b : a + (b ?? 0));

export const addUsage = (a: Usage, b: Usage): Usage => ({
  input: add(a.input, b.input),
  output: add(a.output, b.output),
  cacheRead: add(a.cacheRead, b.cacheRead),
  cacheWrite: add(a.cacheWrite, b.cacheWrite),
  costUsd: add(a.costUsd, b.costUsd),
});

export const tokensOf = ({ input, output, cacheRead, cacheWrite }: Usage): number | null =>
  [input, output, cacheRead, cacheWrite].reduce(add);

export interface Total extends Usage {
  calls: number;
  /** Calls that reported no cost. If there are any, `costUsd` is a lower bound. */
  unpriced: number;
}

export const totalOf = (calls: { usage: Usage }[]): Total => ({
  ...calls.map(({ usage }) => usage).reduce(addUsage, UNKNOWN_USAGE),
  calls: calls.length,
  unpriced: calls.filter(({ usage }) => usage.costUsd === null).length,
});

export const dollars = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;

export const describeCost = ({ costUsd, unpriced }: Total): string =>
  costUsd === null ? 'unknown' : `${unpriced ? 'at least ' : ''}${dollars(costUsd)}`;

export function describeSpend(total: Total): string {
  const tokens = tokensOf(total);
  const amount =
    tokens === null
      ? 'unknown'
      : new Intl.NumberFormat('en-US', { notation: 'compact', maximumFractionDigits: 1 }).format(tokens);
  return `cost ${describeCost(total)}, tokens ${amount}`;
}

/** A fork's own part of a figure that also counts its base. */
export function ownShare(all: Usage, inherited: Usage | undefined): Usage {
  const less = (key: keyof Usage) => (all[key] === null ? null : Math.max(0, all[key] - (inherited?.[key] ?? 0)));
  return {
    input: less('input'),
    output: less('output'),
    cacheRead: less('cacheRead'),
    cacheWrite: less('cacheWrite'),
    costUsd: less('costUsd'),
  };
}

/** How long providers keep a cached prompt, unless they say otherwise. */
export const CACHE_MS = 300_000;
