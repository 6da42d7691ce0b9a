import { basename, dirname } from 'node:path';
import { slug } from '../../util/text.ts';
import type { Reading } from '../incoming.ts';
import { listsWork, type Outlined, settle, withSteps } from './family.ts';
import type { Box } from './outline.ts';
import { asCriterion, bare } from './outline.ts';
import { stateOfBox, waitForNamed } from './remarks.ts';

export const T_NUMBER = /^(?:\*\*)?\[?(T\d{2,}[a-z]?)\]?:?(?:\*\*)?:?\s+((?:\[[\w ,-]{1,20}\](?!\()\s*)*)(.*)/;

/** spec-kit's tasks.md. */
export function readSpecKit(boxes: Box[], file: string, guides: string[]): Reading {
  const prefix = slug(basename(dirname(file)), 40) || 'spec';
  const items: Outlined[] = [];
  const skipped: string[] = [];
  for (const box of boxes) {
    const [, name, tags = '', title = ''] = T_NUMBER.exec(box.text) ?? [];
    const last = items.at(-1);
    const above = last?.box.headings === box.headings ? [last, ...last.parents] : [];
    const parents = above.filter((other) => box.depth >= other.box.depth + 2);
    if (!name) {
      above[0]?.details.push(...asCriterion(box));
      parents[0]?.steps.push(box);
      if (above.length === 0) skipped.push('without a T-number, so a criterion');
      continue;
    }
    // Here a dash may mean begun or dropped.
    const mark = box.mark === '-' ? '?' : box.mark;
    items.push({
      id: `${prefix}-${name}`,
      name,
      title: bare(title),
      details: [
        ...describeContext(box, tags, guides),
        ...box.lines,
        ...parents.map(({ title }) => `Part of: ${title}`),
      ],
      ...stateOfBox({ ...box, mark, text: title, headings: [...box.headings, ...tags.split(/(?=\[)/)] }),
      after: [],
      box,
      parents,
      steps: [],
      isGroup: !listsWork(box.lines),
    });
  }
  for (const item of items) Object.assign(item, withSteps(item, item.steps));
  settle(items, ({ parents }) => parents);
  return { format: 'a spec-kit task list', prefix, items: waitForNamed(inGroups(items)), skipped, guides };
}

/** Consecutive tasks marked [P] wait for the same tasks, and not for each other. Nothing waits for a proposed one. */
function inGroups(items: Outlined[]): Outlined[] {
  const isParallel = ({ box }: Outlined) => T_NUMBER.exec(box.text)?.[2]?.includes('[P]');
  let [before, group]: [Outlined[], Outlined[]] = [[], []];
  for (const [at, item] of items.entries()) {
    const last = items[at - 1];
    const joinsGroup = last && isParallel(item) && isParallel(last) && last.box.headings === item.box.headings;
    if (!joinsGroup && group.length) [before, group] = [group, []];
    item.after = before;
    if (item.status !== 'proposed') group.push(item);
  }
  return items;
}

function describeContext({ headings }: Box, tags: string, guides: string[]): string[] {
  const story = /\[(US\d+)\]/.exec(tags)?.[1];
  return [
    guides.length ? `Follow ${guides.join(' and ')}.` : '',
    headings.findLast((heading) => /^phase/i.test(heading)) ?? '',
    story ? `User story ${story}` : '',
  ].filter(Boolean);
}
