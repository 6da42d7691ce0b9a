import { diff3Merge } from 'node-diff3';
import { PATHS } from '../config/paths.ts';
import { decode, encode } from '../util/files.ts';
import { normalised } from '../util/text.ts';
import type { FileEdit } from './edits.ts';

/**
 * Makes an edit to a file that may have changed since. Where both added lines to a note or a skill, both stay. Where
 * both changed the same lines, project memory keeps both versions, and any other file keeps what it has. The file's
 * encoding and line ends stay.
 */
export function applyEdit(current: Buffer | undefined, { path, before, after }: FileEdit): Buffer | undefined {
  if (isSame(current, before)) return after;
  if (!current || !after || isSame(current, after)) return current ?? after;
  const own = decode(current);
  const [base, edited] = [before ? decode(before).text : '', decode(after).text];
  if ([own.text, base, edited].some((text) => text.includes('\0'))) return current;
  const lines = diff3Merge(linesOf(own.text), linesOf(base), linesOf(edited)).flatMap(({ ok, conflict }) => {
    if (!conflict) return ok ?? [];
    const bothAdded = conflict.o.length === 0 && before !== undefined && path.endsWith('.md');
    return bothAdded || path === PATHS.memory ? [...conflict.a, ...newLines(conflict)] : conflict.a;
  });
  const mark = own.text.startsWith('\uFEFF') ? '\uFEFF' : '';
  const lineEnd = /\r\n?|\n/.exec(own.text)?.[0] ?? '\n';
  return encode({ text: mark + lines.map((line) => line + lineEnd).join(''), encoding: own.encoding });
}

/** What `b` adds. A bullet is a note of its own, and any other line, such as a fence, belongs to its block. */
function newLines({ a, o, b }: Record<'a' | 'o' | 'b', string[]>): string[] {
  const isKnown = (line: string) => a.includes(line) || o.includes(line);
  if (b.every(isKnown)) return [];
  const added = a.every((line, at) => line === b[at]) ? b.slice(a.length) : b;
  return added.filter((line) => !(isKnown(line) && /^(#+|[-*]) /.test(line)));
}

const isSame = (a: Buffer | undefined, b: Buffer | undefined) => (a && b ? a.equals(b) : a === b);

const linesOf = (text: string): string[] => (text ? normalised(text).replace(/\n$/, '').split('\n') : []);
