import { basename, dirname } from 'node:path';
import { slug } from '../../util/text.ts';
import type { Incoming, Reading } from '../incoming.ts';
import type { Box } from './outline.ts';
import { asCriterion, bare } from './outline.ts';

export const T_NUMBER = /^(?:\*\*)?\[?(T\d{2,}[a-z]?)\]?:?(?:\*\*)?:?\s+((?:\[[\w ,-]{1,20}\](?!\()\s*)*)(.*)/;

/** spec-kit's tasks.md. Consecutive tasks marked [P] wait for the same tasks, and not for each other. */
export function readSpecKit(boxes: Box[], file: string, guides: string[]): Reading {
  const prefix = slug(basename(dirname(file)), 40) || 'spec';
  const byNumber = new Map<string, Incoming>();
  const items: Incoming[] = [];
  const skipped: string[] = [];
  let [before, group]: [Incoming[], Incoming[]] = [[], []];
  let last: { box: Box; parallel: boolean } | undefined;
  for (const box of boxes) {
    const [, number, tags = '', title = ''] = T_NUMBER.exec(box.text) ?? [];
    const inSameSection = last?.box.headings === box.headings;
    if (!number) {
      if (inSameSection) items.at(-1)?.details.push(...asCriterion(box));
      else skipped.push('without a T-number, so a criterion');
      continue;
    }
    const parallel = tags.includes('[P]');
    const joinsGroup = parallel && last?.parallel && inSameSection;
    if (!joinsGroup) [before, group] = [group, []];
    const item: Incoming = {
      id: `${prefix}-${number}`,
      title: bare(title),
      details: [...describeContext(box, tags, guides), ...box.lines],
      status: box.done ? 'done' : 'ready',
      after: [...before, ...namedDependencies(title).flatMap((other) => byNumber.get(other) ?? [])],
    };
    items.push(item);
    group.push(item);
    byNumber.set(number, item);
    last = { box, parallel };
  }
  return { format: 'a spec-kit task list', prefix, items, skipped };
}

function describeContext({ headings }: Box, tags: string, guides: string[]): string[] {
  const story = /\[(US\d+)\]/.exec(tags)?.[1];
  return [
    guides.length ? `Follow ${guides.join(' and ')}.` : '',
    headings.findLast((heading) => /^phase/i.test(heading)) ?? '',
    story ? `User story ${story}` : '',
  ].filter(Boolean);
}

const namedDependencies = (title: string): string[] =>
  /depends on ([^)]*)/i.exec(title)?.[1]?.match(/T\d+[a-z]?/g) ?? [];
