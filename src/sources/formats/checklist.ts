import { basename, extname } from 'node:path';
import { slug } from '../../util/text.ts';
import { createMarker, type Incoming, type Reading } from '../incoming.ts';
import { withSteps } from './family.ts';
import { asCriterion, type Box, nested, titleOf } from './outline.ts';
import { isStruck, stateOfBox } from './remarks.ts';
import { CANCELLED } from './states.ts';

const WRAPS_FROM = 60;

/** Any Markdown checklist. A box below another is one of its criteria. */
export function readChecklist(boxes: Box[], file: string): Reading {
  const mark = createMarker();
  const items = nested(boxes).map(({ box, below }): Incoming => {
    const section = box.headings.length > 1 ? [`Section: ${box.headings.at(-1)}`] : [];
    const { title, rest } = unwrapped(box);
    const steps = below.filter(({ mark, text }) => mark !== '-' && !isStruck(text));
    const state = box.mark === '-' ? CANCELLED : stateOfBox({ ...box, text: title });
    return {
      title,
      details: [...section, ...rest, ...steps.flatMap(asCriterion)],
      ...withSteps(state, steps),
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

/** A short line, or a whole sentence, before a capital letter is a title with its details below. */
function unwrapped({ text, lines, wrapped }: Box): { title: string; rest: string[] } {
  const all = [text, ...lines];
  const isCut = (line: string) => line.length >= WRAPS_FROM && !/[.:!?]$/.test(line);
  let end = 1;
  while (end <= wrapped && (/^\p{Ll}/u.test(all[end] ?? '') || isCut(all[end - 1] ?? ''))) end++;
  return { title: titleOf(all.slice(0, end).join(' ')), rest: all.slice(end) };
}
