import { basename, extname } from 'node:path';
import { slug } from '../../util/text.ts';
import type { Incoming, Reading } from './incoming.ts';
import { inOrder } from './incoming.ts';
import type { Box } from './outline.ts';
import { asCriterion, bare } from './outline.ts';

/** Any Markdown checklist. A box below another is one of its criteria. */
export function readChecklist(boxes: Box[], file: string): Reading {
  const items: Incoming[] = [];
  let top: Box | undefined;
  for (const box of boxes) {
    if (top?.headings === box.headings && box.depth >= top.depth + 2) {
      items.at(-1)?.details.push(...asCriterion(box));
      continue;
    }
    top = box;
    const section = box.headings.length > 1 ? [`Section: ${box.headings.at(-1)}`] : [];
    items.push({
      title: bare(box.text.replace(/^\d+[.)]\s+/, '')),
      details: [...section, ...box.lines],
      status: box.done ? 'done' : 'ready',
      after: [],
    });
  }
  return {
    format: 'a Markdown checklist',
    prefix: slug(basename(file, extname(file)), 30) || 'task',
    items: inOrder(items),
    skipped: [],
  };
}
