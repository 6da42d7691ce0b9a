import { basename, dirname } from 'node:path';
import { slug } from '../../util/text.ts';
import type { Reading } from '../incoming.ts';
import { inOrder } from '../incoming.ts';
import { listsWork, type Outlined, partsByParent, settle, withSteps } from './family.ts';
import type { Box } from './outline.ts';
import { asCriterion, bare } from './outline.ts';
import { stateOfBox, waitForNamed } from './remarks.ts';

export const KIRO_NUMBER = /^(\*\*)?(\d+(?:\.\d+)+|\d+(?=\.))\.?(\\?\*(?!\*))?\s+(.*)/;

/** A Kiro spec's tasks.md. `guides` are the spec's other documents, which each task points at. */
export function readKiro(boxes: Box[], file: string, guides: string[]): Reading {
  const nodes = nodesIn(boxes);
  for (const node of nodes) Object.assign(node, withSteps(node, node.steps));
  settle(nodes, ({ parents }) => parents);
  const parts = partsByParent(nodes, ({ parents }) => parents);
  const isHeading = (node: Outlined) => parts.has(node) && node.status === 'done';
  const items = nodes.filter((node) => !isHeading(node));
  waitForNamed(inOrder(items));
  const described = items.map((node) => [
    ...(guides.length ? [`Follow ${guides.join(' and ')}.`] : []),
    ...node.details,
    ...(parts.get(node) ?? []).map(({ title }) => `A task of its own, so leave it: ${title}`),
    ...node.parents.toReversed().flatMap(({ title, details }) => [`Part of: ${title}`, ...details]),
  ]);
  for (const [at, item] of items.entries()) item.details = described[at] ?? [];
  return {
    format: 'a Kiro spec',
    prefix: slug(basename(dirname(file)), 40) || 'spec',
    items,
    skipped: nodes.filter(isHeading).map(({ skip }) => skip ?? 'already done'),
    guides,
  };
}

function nodesIn(boxes: Box[]): Outlined[] {
  const nodes: Outlined[] = [];
  for (const box of boxes) {
    const [, bold = '', name = '', star, rest = box.text] = KIRO_NUMBER.exec(box.text) ?? [];
    const last = nodes.at(-1);
    if (!name && last?.name && box.depth >= last.box.depth + 2) {
      last.details.push(...asCriterion(box));
      last.steps.push(box);
      continue;
    }
    // Children are indented, or flush left and known only by their number.
    const parents = (last ? [last, ...last.parents] : []).filter(
      (other) =>
        other.box.headings === box.headings &&
        (box.depth >= other.box.depth + 2 || (other.name !== '' && name.startsWith(`${other.name}.`))),
    );
    const title = bare(bold + rest);
    const state = stateOfBox({ ...box, text: title });
    const isOptional = state.status === 'ready' && (box.optional || star !== undefined);
    nodes.push({
      ...(isOptional ? { status: 'proposed' } : state),
      name,
      title,
      details: [...box.lines],
      after: [],
      box,
      parents,
      steps: [],
      isGroup: !listsWork(box.lines),
    });
  }
  return nodes;
}
