import { basename, extname } from 'node:path';
import { slug } from '../../util/text.ts';
import { createMarker, type Incoming, type Reading } from '../incoming.ts';
import { asCriterion, type Box, nested, titleOf } from './outline.ts';

const DECLINED = /^\W*(declined|rejected|cancell?ed|won.?t (do|fix))\W*$/i;
const WRAPS_FROM = 60;

/** Any Markdown checklist. A box below another is one of its criteria. */
export function readChecklist(boxes: Box[], file: string): Reading {
  const mark = createMarker();
  const items = nested(boxes).map(({ box, below }): Incoming => {
    const section = box.headings.length > 1 ? [`Section: ${box.headings.at(-1)}`] : [];
    const { title, rest } = unwrapped(box);
    const isDeclined = isStruck(box.mark, title) || box.headings.some((heading) => DECLINED.test(heading));
    return {
      title,
      details: [...section, ...rest, ...below.filter(({ mark, text }) => !isStruck(mark, text)).flatMap(asCriterion)],
      status: box.done || isDeclined ? 'done' : 'ready',
      skip: isDeclined && !box.done ? 'cancelled' : undefined,
      after: [],
      formerly: [mark(titleOf(box.text))],
    };
  });
  return {
    format: 'a Markdown checklist',
    prefix: slug(basename(file, extname(file)), 30) || 'task',
    items,
    skipped: [],
  };
}

const isStruck = (mark: string, text: string): boolean =>
  mark === '-' || /^(~~(?:(?!~~).)+~~|<(s|del|strike)>.*<\/\2>)\s*([-–—(:.].*)?$/.test(text);

/** A short line, or a whole sentence, before a capital letter is a title with its details below. */
function unwrapped({ text, lines, wrapped }: Box): { title: string; rest: string[] } {
  const all = [text, ...lines];
  const isCut = (line: string) => line.length >= WRAPS_FROM && !/[.:!?]$/.test(line);
  let end = 1;
  while (end <= wrapped && (/^\p{Ll}/u.test(all[end] ?? '') || isCut(all[end - 1] ?? ''))) end++;
  return { title: titleOf(all.slice(0, end).join(' ')), rest: all.slice(end) };
}
