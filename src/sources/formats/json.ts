import stripJsonComments from 'strip-json-comments';
import { KelixError, messageOf } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import { type Fields, fieldsOf } from './fields.ts';

export type Entry = Record<string, unknown>;

const DEEPEST = 64;

export const isEntry = (value: unknown): value is Entry =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const entriesIn = (value: unknown): Entry[] => (Array.isArray(value) ? value.filter(isEntry) : []);

function texts(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(texts);
  if (isEntry(value))
    return [
      Object.values(value)
        .filter((part) => typeof part === 'string')
        .join(': '),
    ];
  const isText = (typeof value === 'string' && value.trim()) || typeof value === 'number' || value === true;
  return isText ? [String(value).trim()] : [];
}

/** A key may hold one text or a list. */
export const fieldsIn = (entry: Entry): Fields =>
  fieldsOf(Object.entries(entry).map(([key, value]) => [key, texts(value)]));

export const field = (entry: Entry, ...keys: string[]): string[] => keys.flatMap((key) => texts(entry[key]));

/** JSON as people save it. `line` is where the text starts in its file. */
export function readJson(text: string, line = 1): unknown {
  let data: unknown;
  try {
    data = JSON.parse(stripJsonComments(text.replace(/^[ \t]*```\w*$/gm, ''), { trailingCommas: true }));
  } catch (error) {
    const at = /position (\d+)/.exec(messageOf(error))?.[1];
    const isPlaced = at !== undefined || !text.trim().includes('\n');
    const place = isPlaced ? ` on line ${line + text.slice(0, Number(at)).split('\n').length - 1}` : '';
    throw new KelixError(
      `its JSON is broken${place} (${oneLine(messageOf(error), 120)}). Mend that, and import it again.`,
    );
  }
  for (let [level, depth] = [[data], 0]; level.length; depth++) {
    if (depth > DEEPEST) throw new KelixError(`its JSON is nested over ${DEEPEST} levels deep. Flatten it.`);
    level = level.flatMap((value) => (typeof value === 'object' && value ? Object.values(value) : []));
  }
  return data;
}
