import { fenceFor, plain } from '../util/text.ts';
import { NOTE_KEYS, type NoteKey } from './task.ts';

// How the text of a note stands in the file, and is read from it.

/** A fence with this word only delimits its text. Any other fence is part of the text. */
const VERBATIM = 'verbatim';
const INDENT = '    ';
/** In the other notes a blank line parts one entry from the next. */
const PROSE: NoteKey[] = ['details', 'rationale', 'revise', 'diagnosis'];
const HAS_MEANING = new RegExp(
  `^(\\s|$|\`{3}|~{3}|[-*+\\s]*(${NOTE_KEYS.join('|')})\\**\\s*:)|^[^\\[]*\\[.*\\||<!--|\\s$`,
  'i',
);

/** No text can become a field, a note, a task or a comment, and none is changed to that end. */
export function noteLines(key: NoteKey, given = ''): string[] {
  const text = plain(given)
    .replace(/^\s*\n/, '')
    .trimEnd();
  if (!text) return [];
  const lines = text.split('\n').filter((line) => PROSE.includes(key) || line.trim());
  const indented = (line: string) => line && INDENT + line;
  if (!lines.some((line) => HAS_MEANING.test(line))) return [`  ${key}: ${lines[0]}`, ...lines.slice(1).map(indented)];
  const fence = fenceFor(text);
  return [`  ${key}:`, ...[fence + VERBATIM, ...lines, fence].map(indented)];
}

/** A note as it stands in the file. */
export interface WrittenNote {
  key: NoteKey;
  /** What follows its key. */
  first: string;
  /** Its further lines that are not blank, without their comments. */
  rest: { index: number; content: string }[];
}

export function noteText({ key, first, rest }: WrittenNote, lines: string[]): string {
  const [start] = rest;
  if (!start) return first;
  const marginOf = (index: number) => /^\s*/.exec(lines[index] ?? '')?.[0] ?? '';
  const fence = new RegExp(`^(\`{3,})${VERBATIM}$`).exec(start.content)?.[1];
  const close = first ? undefined : rest.find(({ content }) => content === fence);
  if (close) {
    const inside = lines.slice(start.index + 1, close.index).map((line) => line.replace(/[\r\n]+$/, ''));
    const margin = marginOf(start.index);
    const after = rest.slice(rest.indexOf(close) + 1).map(({ content }) => content);
    return [...inside.map((line) => (line.startsWith(margin) ? line.slice(margin.length) : line)), ...after].join('\n');
  }
  const margin = rest.reduce((least, { index }) => Math.min(least, marginOf(index).length), Number.POSITIVE_INFINITY);
  const asTyped = ({ index, content }: WrittenNote['rest'][0]) =>
    `${lines[index - 1]?.trim() ? '' : '\n'}${marginOf(index).slice(margin)}${content}`;
  const below = rest.map((line) => (PROSE.includes(key) ? asTyped(line) : line.content));
  return [first, ...below].join('\n').replace(/^\n+/, '');
}
