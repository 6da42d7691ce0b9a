import { basename, dirname } from 'node:path';
import { slug } from '../../util/text.ts';
import type { Incoming, Reading } from '../incoming.ts';
import { inOrder } from '../incoming.ts';
import type { Box } from './outline.ts';
import { asCriterion, bare } from './outline.ts';

export const KIRO_NUMBER = /^(\*\*)?(\d+(?:\.\d+)+|\d+(?=\.))\.?(\\?\*(?!\*))?\s+(.*)/;

/** A Kiro spec's tasks.md. `guides` are the spec's other documents, which each task points at. */
export function readKiro(boxes: Box[], file: string, guides: string[]): Reading {
  const nodes: (Box & { number: string; parents: Box[] })[] = [];
  const groups = new Set<Box>();
  let above: typeof nodes = [];
  for (const box of boxes) {
    const [, bold = '', number = '', star, rest = box.text] = KIRO_NUMBER.exec(box.text) ?? [];
    const last = nodes.at(-1);
    if (!number && last?.number && box.depth >= last.depth + 2) {
      last.lines.push(...asCriterion(box));
      continue;
    }
    // Children are indented, or flush left and known only by their number.
    above = above.filter(
      (other) =>
        other.headings === box.headings &&
        (box.depth >= other.depth + 2 || (other.number !== '' && number.startsWith(`${other.number}.`))),
    );
    const node = {
      ...box,
      number,
      text: bare(bold + rest),
      optional: box.optional || star !== undefined,
      parents: above,
    };
    for (const parent of above) groups.add(parent);
    nodes.push(node);
    above = [...above, node];
  }
  const items = nodes
    .filter((node) => !groups.has(node))
    .map((node): Incoming => {
      const context = node.parents.flatMap(({ text, lines }) => [`Part of: ${text}`, ...lines]);
      const optional = [node, ...node.parents].some((one) => one.optional);
      return {
        title: node.text,
        details: [...(guides.length ? [`Follow ${guides.join(' and ')}.`] : []), ...node.lines, ...context],
        status: node.done ? 'done' : optional ? 'proposed' : 'ready',
        after: [],
      };
    });
  return {
    format: 'a Kiro spec',
    prefix: slug(basename(dirname(file)), 40) || 'spec',
    items: inOrder(items),
    skipped: [...groups].map(() => 'only a heading for other tasks'),
  };
}
