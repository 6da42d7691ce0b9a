import { basename, dirname } from 'node:path';
import { slug } from '../../util/text.ts';
import type { Incoming, Reading } from './incoming.ts';
import type { Box } from './outline.ts';
import { asCriterion, bare } from './outline.ts';

export const T_NUMBER = /^(?:\*\*)?\[?(T\d{2,}[a-z]?)\]?:?(?:\*\*)?:?\s+((?:\[[\w ,-]{1,20}\](?!\()\s*)*)(.*)/;

/** spec-kit's tasks.md. Neighbours marked [P] wait for the same tasks, and not for each other. */
export function readSpecKit(boxes: Box[], file: string, guides: string[]): Reading {
  const prefix = slug(basename(dirname(file)), 40) || 'spec';
  const byNumber = new Map<string, Incoming>();
  const items: Incoming[] = [];
  const skipped: string[] = [];
  let [before, group]: [Incoming[], Incoming[]] = [[], []];
  let last: { box: Box; parallel: boolean } | undefined;
  for (const box of boxes) {
    const [, number, tags = '', title = ''] = T_NUMBER.exec(box.text) ?? [];
    const isBeside = last?.box.headings === box.headings;
    if (!number) {
      if (isBeside) items.at(-1)?.details.push(...asCriterion(box));
      else skipped.push('without a T-number, so a criterion');
      continue;
    }
    const parallel = tags.includes('[P]');
    if (!(parallel && last?.parallel && isBeside)) [before, group] = [group, []];
    const named = /depends on ([^)]*)/i.exec(title)?.[1]?.match(/T\d+[a-z]?/g) ?? [];
    const story = /\[(US\d+)\]/.exec(tags)?.[1];
    const context = [
      guides.length ? `Follow ${guides.join(' and ')}.` : '',
      box.headings.findLast((heading) => /^phase/i.test(heading)) ?? '',
      story ? `User story ${story}` : '',
    ];
    const item: Incoming = {
      id: `${prefix}-${number}`,
      title: bare(title),
      details: [...context.filter(Boolean), ...box.lines],
      status: box.done ? 'done' : 'ready',
      after: [...before, ...named.flatMap((other) => byNumber.get(other) ?? [])],
    };
    for (const list of [items, group]) list.push(item);
    byNumber.set(number, item);
    last = { box, parallel };
  }
  return { format: 'a spec-kit task list', prefix, items, skipped };
}
