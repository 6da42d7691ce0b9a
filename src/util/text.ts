import { createHash } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { closest, distance } from 'fastest-levenshtein';

/** Text that cannot drive a terminal or reorder itself on screen. Newlines and tabs stay. */
export const plain = (text: string): string =>
  stripVTControlCharacters(text)
    .replace(/\r\n?|[\u2028\u2029]/g, '\n')
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu, '');

/** Without a byte order mark, and with plain line ends. */
export const normalised = (text: string): string => text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');

export const oneLine = (text: string, max = 500): string => clip(plain(text).replace(/\s+/g, ' ').trim(), max);

export const clip = (text: string, max: number): string =>
  text.length <= max ? text : `${text.slice(0, Math.max(0, max - 1)).replace(/[\ud800-\udbff]$/, '')}…`;

/** The end of a text, from a line start where there is one. */
export function tail(text: string, max: number): string {
  if (text.length <= max) return text;
  const end = text.slice(-max);
  const start = end.indexOf('\n');
  return start >= 0 && start < end.length / 2 ? end.slice(start + 1) : end;
}

export const lastLines = (text: string, lines: number): string => text.trimEnd().split('\n').slice(-lines).join('\n');

export const indent = (text: string, by = '  '): string => text.replace(/^(?=.)/gm, by);

export const grouped = (n: number): string => n.toLocaleString('en-US');

export const count = (n: number, noun: string, plural = `${noun}s`): string =>
  `${grouped(n)} ${n === 1 ? noun : plural}`;

export const hash = (text: string, length = 8): string =>
  createHash('sha256').update(text).digest('hex').slice(0, length);

export const short = (commit: string): string => commit.slice(0, 7);

/** A list for a sentence: the first few, and how many more. */
export const some = (items: readonly string[], most = 3): string =>
  items.slice(0, most).join(', ') + (items.length > most ? ` and ${items.length - most} more` : '');

/** The known word that a mistyped one is close to. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined;
  const lower = word.toLowerCase();
  const best = closest(lower, known);
  if (distance(lower, best) <= Math.max(2, word.length / 3)) return best;
  return known.find((name) => lower.length > 2 && (name.includes(lower) || lower.includes(name)));
}

export const shellQuote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** Any name as part of a file's or a branch's name. Different names stay different. */
export const fileName = (name: string): string =>
  /^[a-z0-9][a-z0-9_-]{0,39}$/.test(name) ? name : `${name.replace(/\W+/g, '-').slice(0, 30)}-${hash(name, 6)}`;

export const slug = (text: string, max = 60): string =>
  text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-/, '')
    .slice(0, max)
    .replace(/-$/, '');

export const percent = (part: number, whole: number): string => (whole ? `${Math.round((100 * part) / whole)}%` : '-');

/** A text's first line, without the marks of a heading. */
export const titleOf = (text: string, max: number): string =>
  oneLine(text.trim().split('\n')[0]?.replace(/^#+ /, '') ?? '', max);

/** A code fence that nothing in the text can close. */
export const fenceFor = (text: string): string =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2) + 1);
