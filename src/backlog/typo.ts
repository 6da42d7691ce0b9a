import { distance } from 'fastest-levenshtein';
import type { NewTask } from './task.ts';

type Named = Pick<NewTask, 'id' | 'title'>;

const MOST_SLIPS = 2;
/** A word that stands twice in a row counts once. */
const wordsOf = (title: string): string[] =>
  (title.toLowerCase().match(/[^\s.,:;!?'"`-]+/g) ?? []).filter((word, at, all) => word !== all[at - 1]);
const codeIn = (title: string): string => (title.match(/`[^`]*`/g) ?? []).join();
/** A task without an id has a hash of its title for one. */
const idOf = ({ id }: Named): string => id.replace(/^t-[0-9a-f]{6}$/, '');

/** Whether this is the same task with a typo mended. In doubt it is not, since a task that is skipped is worse. */
export function isMended(before: Named, now: Named): boolean {
  if (idOf(before) !== idOf(now) || codeIn(before.title) !== codeIn(now.title)) return false;
  const [old, words] = [wordsOf(before.title), wordsOf(now.title)];
  if (old.length !== words.length) return old.join('') === words.join('') && !/\d/.test(now.title);
  const changed = old.map((word, at) => [word, words[at] ?? ''] as const).filter(([a, b]) => a !== b);
  return changed.length <= MOST_SLIPS && changed.every(([a, b]) => isSlip(a, b));
}

/** Two letters swapped, or one that is wrong, missing or extra. So not "get" for "set", "https" for "http" or "v1" for "v2". */
function isSlip(a: string, b: string): boolean {
  if (/\d$/.test(a) && a.at(-1) === b.at(-1)) return isSlip(a.slice(0, -1), b.slice(0, -1));
  if (!/^\p{L}{3,}$/u.test(a) || !/^\p{L}{3,}$/u.test(b)) return /^(\p{L})(\p{L})\2$/u.test(b) && b.slice(0, 2) === a;
  const at = [...a].findIndex((letter, index) => letter !== b[index]);
  if (at >= 0 && `${a.slice(0, at)}${a[at + 1]}${a[at]}${a.slice(at + 2)}` === b) return true;
  return (
    distance(a, b) === 1 &&
    a[0] === b[0] &&
    a.at(-1) === b.at(-1) &&
    Math.max(a.length, b.length) > (a.length === b.length ? 4 : 3)
  );
}
