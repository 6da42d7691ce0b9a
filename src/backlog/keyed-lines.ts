import { nearest } from '../util/text.ts';
import { FIELDS, listIn } from './line.ts';
import { type Finding, NOTE_KEYS, STATUSES, type Task } from './task.ts';

// A line below a task that starts with a key which is no note's: a field, a slip, or prose.

export interface Keyed {
  key: string;
  value: string;
}

export function readKeyed(content: string): Keyed | undefined {
  const [, key, value = ''] =
    /^(?:[-*+]\s+)?\**([a-z]{2,12}(?: on)?)\** ?:\**(?:\s+|(?=\w))(.*)$/is.exec(content) ?? [];
  return key ? { key: key.toLowerCase(), value } : undefined;
}

/** False if the line is no field. `by`, `agent`, `model` and `parent` start ordinary prose too often to count here. */
export function applyField(task: Task, { key, value }: Keyed, line: number): boolean {
  const status = STATUSES.find((known) => known === value.toLowerCase());
  if (key === 'status' && status) {
    if (task.status === 'ready') task.status = status;
    task.statusLines.push(line);
  } else if (key === 'priority' && /^-?\d+(\.\d+)?$/.test(value)) task.priority = Number(value);
  else if (key === 'deps' && /^([^\s,;]+([,;] ?|$))*$/.test(value) && !/[,;]$/.test(value))
    task.deps = [...new Set([...task.deps, ...listIn(value)])];
  else if (key === 'req' && listIn(value).every((id) => /\d/.test(id))) task.req = [...task.req, ...listIn(value)];
  else if (key === 'phase' && /^\S+$/.test(value)) task.phase = value;
  else return false;
  return true;
}

export const isMeantAsKey = ({ key }: Keyed): boolean => fixFor(key) !== undefined;

export function checkKey({ key }: Keyed, line: number): Finding[] {
  const fix = fixFor(key);
  const message = `"${key}:" means nothing here, and is read as part of the text`;
  return fix ? [{ level: 'warning', rule: 'unknown_key', line: line + 1, message, fix }] : [];
}

function fixFor(key: string): string | undefined {
  if (key === 'status') return `use one of ${STATUSES.join(', ')}`;
  if (key === 'deps') return 'list the ids on this one line, with commas between them';
  if (key === 'priority') return 'use a number';
  if (FIELDS.includes(key)) return `for a field, put \`| ${key}: …\` on the task's line`;
  const alike = [...NOTE_KEYS, ...FIELDS].filter((known) => known[0] === key[0] && known.length > 3);
  const guess = key.startsWith('depend') ? 'deps' : key.length > 3 && nearest(key, alike);
  return guess ? `did you mean ${guess}?` : undefined;
}
