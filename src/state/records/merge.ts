import { diff3Merge } from 'node-diff3';
import { PATHS } from '../../config/paths.ts';
import { decode, encode } from '../../util/files.ts';
import { normalised } from '../../util/text.ts';
import type { FileEdit } from './edits.ts';

/**
 * Makes an edit to a file that may have changed since. Where both changed the same lines, project memory keeps both
 * versions, and any other file keeps what it has. The file's encoding and line ends stay.
 */
export function applyEdit(current: Buffer | undefined, { path, before, after }: FileEdit): Buffer | undefined {
  if (isSame(current, before)) return after;
  if (!current || !after || isSame(current, after)) return current ?? after;
  const own = decode(current);
  const [base, edited] = [before ? decode(before).text : '', decode(after).text];
  if ([own.text, base, edited].some((text) => text.includes('\0'))) return current;
  const lines = diff3Merge(linesOf(own.text), linesOf(base), linesOf(edited)).flatMap(({ ok, conflict }) => {
    if (!conflict) return ok ?? [];
    if (path !== PATHS.memory) return conflict.a;
    const isNew = (line: string) => !conflict.a.includes(line) && !conflict.o.includes(line);
    return [...conflict.a, ...conflict.b.filter(isNew)];
  });
  const mark = own.text.startsWith('\uFEFF') ? '\uFEFF' : '';
  const lineEnd = /\r\n?|\n/.exec(own.text)?.[0] ?? '\n';
  return encode({ text: mark + lines.map((line) => line + lineEnd).join(''), encoding: own.encoding });
}

const isSame = (a: Buffer | undefined, b: Buffer | undefined) => (a && b ? a.equals(b) : a === b);

const linesOf = (text: string): string[] => (text ? normalised(text).replace(/\n$/, '').split('\n') : []);
