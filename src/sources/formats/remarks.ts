import type { Incoming, State } from '../incoming.ts';
import type { Box } from './outline.ts';
import { CANCELLED, stateOf } from './states.ts';

// Markdown has no fields, so people write a task's state and needs into its text.

const HELD = 'blocked|deferred|postponed|on[ -]hold|paused|parked|skipped|out of scope';
const DROPPED = "cancell?ed|declined|rejected|obsolete|won['’]?t (?:do|fix)";

/** The word stands apart, as in "(blocked by legal)" or "Deferred: …", and not as in "show blocked users". */
const REMARK = new RegExp(
  `(?:^|(?:^|\\s)[([]|\\s[-–—|]\\s|\\*\\*|\\p{Extended_Pictographic})[\\s*_\\uFE0F]{0,6}(?:${HELD}|${DROPPED})` +
    '(?:[*_]*\\s*(?:$|[)\\]:,;.(–—]|- )|\\*\\*[\\s*]*(?![a-z])| (?:by|on|until|to|for|in|pending)\\b)',
  'iu',
);

const HELD_SECTION = new RegExp(
  `^\\P{L}*(?:${HELD}|${DROPPED}|later|someday|icebox|waiting|future)` +
    '(?: (?:tasks|items|features|work|ideas|enhancements|development))?\\s*(?:$|[(/&:*–—]|- )',
  'iu',
);
const DROPPED_SECTION = new RegExp(`^\\W*(?:${DROPPED})\\W*$`, 'i');
const STATUS_LINE = /^[-*+ ]{0,6}Status[*]{0,2}:[* ]*([^\d\s*][^*(]*)/i;

export const isStruck = (text: string): boolean =>
  /^(~~(?:(?!~~).)+~~|<(s|del|strike)>.*<\/\2>)\s*([-–—(:.].*)?$/.test(text);

/** What the box, the title, the lines below it and the headings above it say of a task. */
export function stateOfBox({ text, done, mark, lines, headings }: Omit<Box, 'depth' | 'wrapped' | 'optional'>): State {
  if (done) return { status: 'done' };
  if (isStruck(text) || headings.some((heading) => DROPPED_SECTION.test(heading))) return CANCELLED;
  const stated = lines.slice(0, 5).flatMap((line) => STATUS_LINE.exec(line)?.[1] ?? []);
  // A remark could be a part of the title, so it holds a task back and never drops it.
  const isHeld =
    /[>!?]/.test(mark) ||
    [text, ...headings].some((one) => REMARK.test(one)) ||
    headings.some((heading) => HELD_SECTION.test(heading)) ||
    lines.some((line) =>
      /^[-*+_> ]*(blocked|deferred|on hold)( (by|on|until))?[*_]*:(?![*_ ]*(none|no|n\/a)\b)/i.test(line),
    ) ||
    stated.some((word) => stateOf(word).status !== 'ready');
  return { status: isHeld ? 'proposed' : 'ready' };
}

const NEEDS =
  /\b(?:depends(?: on)?|dependencies|deps|blocked by|requires|prerequisites?|needs|after)[*_: ]+((?:(?:tasks?|story|stories|and|T?\d+(?:\.\d+)*[a-z]?)\b[,&+ ]*)+)/gi;

/** Makes each item wait for the earlier ones that its text names, as in "depends on T003". */
export function waitForNamed(items: (Incoming & { name: string })[]): Incoming[] {
  const earlier = new Map<string, Incoming>();
  for (const item of items) {
    const lists = [...[item.title, ...item.details].join('\n').matchAll(NEEDS)].map(([, list = '']) => list);
    // "After 3 tries" names no task.
    const names = lists.flatMap((list) => (/^\d+ /.test(list) ? [] : (list.match(/T?\d+(?:\.\d+)*[a-z]?/g) ?? [])));
    item.after = [...item.after, ...names.flatMap((name) => earlier.get(name) ?? [])];
    earlier.set(item.name, item);
  }
  return items;
}
