import MiniSearch from 'minisearch';
import { stemmer } from 'stemmer';

export interface Item {
  /** As a prompt shows it. */
  text: string;
  source: string;
  /** What it is found by, if that is not its text. */
  words?: string;
  /** The skill that it stands for. */
  skill?: string;
}

export interface Ranked extends Item {
  score: number | null;
  why: string;
}

const STOP_WORDS = new Set(
  'a an and are as at be but by do for from has have how if in into is it its no not of on or so that the their then there this to was we when which will with'.split(
    ' ',
  ),
);
const tokenize = (text: string) =>
  text.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').match(/\p{sc=Han}|[\p{L}\p{M}\p{N}]+/gu) ?? [];
const stems = new Map<string, string | null>();

function processTerm(word: string): string | null {
  if (!stems.has(word)) {
    if (stems.size > 50_000) stems.clear();
    const lower = word.toLowerCase();
    stems.set(word, STOP_WORDS.has(lower) ? null : stemmer(lower));
  }
  return stems.get(word) ?? null;
}

export const termsOf = (text: string): Set<string> =>
  new Set(tokenize(text).flatMap((word) => processTerm(word) ?? []));

/** Ranks items against a query. Between calls it indexes only what has changed. */
export class SearchIndex {
  readonly #index = new MiniSearch<{ id: string }>({ fields: ['id'], tokenize, processTerm });
  #held = new Set<string>();

  /** `items` come oldest first. Those that match lead, best first, and the rest follow, newest first. */
  rank<T extends Item>(items: T[], query: string): (T & Ranked)[] {
    const wordsOf = (item: T) => item.words ?? item.text;
    const wanted = new Set(items.map(wordsOf));
    for (const id of this.#held) if (!wanted.has(id)) this.#index.remove({ id });
    for (const id of wanted) if (!this.#held.has(id)) this.#index.add({ id });
    this.#held = wanted;
    const hits = new Map(this.#index.search(query).map((hit) => [hit.id as string, hit]));
    const ranked = items.toReversed().map((item) => {
      const hit = hits.get(wordsOf(item));
      return {
        ...item,
        score: hit ? Math.round(hit.score * 1000) / 1000 : null,
        why: hit ? `matches ${hit.terms.slice(0, 6).join(', ')}` : 'recent, and there was room',
      };
    });
    return ranked.sort((a, b) => (b.score ?? 0) - (a.score ?? 0));
  }
}
