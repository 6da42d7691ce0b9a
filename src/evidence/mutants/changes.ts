import { diffArrays } from 'diff';
import type { Node } from './syntax.ts';

/** Lines by their number, from 1. */
export type Lines = Map<number, string>;

const MAX_EDITS = 2000;

export function changedLines(before: string, after: string): { removed: Lines; added: Lines } {
  const [old, now] = [splitLines(before), splitLines(after)];
  const changes = diffArrays(old, now, { maxEditLength: MAX_EDITS });
  // A diff of a rewrite would take minutes.
  if (!changes) return { removed: missingFrom(now, old), added: missingFrom(old, now) };
  const numbered = (side: 'added' | 'removed', other: 'added' | 'removed'): Lines =>
    new Map(
      changes
        .filter((change) => !change[other])
        .flatMap((change) => change.value.map((text) => (change[side] ? text : undefined)))
        .flatMap((text, index) => (text === undefined ? [] : [[index + 1, text] as const])),
    );
  return { removed: numbered('removed', 'added'), added: numbered('added', 'removed') };
}

export function touches(node: Node, lines: Lines): boolean {
  for (let line = node.line; line <= node.lastLine; line++) if (lines.has(line)) return true;
  return false;
}

function splitLines(text: string): string[] {
  return text === '' ? [] : text.split(/\r?\n/);
}

function missingFrom(others: string[], lines: string[]): Lines {
  const known = new Set(others);
  return new Map(lines.flatMap((text, index) => (known.has(text) ? [] : [[index + 1, text] as const])));
}
