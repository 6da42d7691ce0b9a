import { nearest } from '../util/text.ts';
import type { NewTask } from './task.ts';
import { STATUSES } from './task.ts';

/** Any bullet or none, then a box. A link such as [x](url) is not one. */
export const BOX = /^(\s*(?:(?:[-*+•–—·]|\d{1,9}[.)])\s*)?\[)(\s{0,3}[^\s\]]?\s{0,3})\](?![([])(.*)$/s;

const FIELDS = ['priority', 'status', 'by', 'deps', 'phase', 'req', 'parent'];
const NO_VALUE = /^(none|-|—|n\/a)$/i;

interface Problem {
  level: 'error' | 'warning';
  rule: string;
  message: string;
  fix: string;
}

export interface TaskLine extends Omit<NewTask, 'id' | 'notes'> {
  /** The title with its prefix, where it has one. */
  head: string;
  /** What stands before the first colon, if that could be an id. */
  prefix?: string;
  hasFields: boolean;
  problems: Problem[];
}

/** Reads one line of the backlog. Undefined if it has no checkbox. */
export function parseTaskLine(line: string): TaskLine | undefined {
  const [, bullet, box, rest] = BOX.exec(line) ?? [];
  if (box === undefined || rest === undefined) return undefined;
  const mark = box.trim().toLowerCase();
  // Footnotes and link definitions: "[1] Smith", "- [2] Jones", "[a]: url".
  if (!/^x?$/.test(mark) && (bullet?.trim() === '[' || /\d/.test(mark))) return undefined;
  const problems: Problem[] = [];
  const report = (level: Problem['level'], rule: string, message: string, fix: string) =>
    problems.push({ level, rule, message, fix });
  if (!/^[x✓✔]?$/.test(mark)) report('error', 'unknown_box', `unknown checkbox [${box}]`, 'use [ ] or [x]');

  const { head, fields } = splitFields(rest.replace(/[\u00a0\u202f]/g, ' ').replaceAll('\u200b', ''));
  for (const key of fields.keys()) {
    const guess = FIELDS.includes(key) ? key : nearest(key, FIELDS);
    if (guess !== key)
      report(
        'warning',
        'unknown_field',
        `the field "${key}" is ignored`,
        guess ? `did you mean ${guess}?` : `the fields are ${FIELDS.join(', ')}`,
      );
  }
  const written = fields.get('status')?.toLowerCase() || 'ready';
  const status = /[x✓✔]/.test(mark) ? 'done' : STATUSES.find((known) => known === written);
  if (!status) report('error', 'unknown_status', `unknown status "${written}"`, `use one of ${STATUSES.join(', ')}`);
  const priority = Number(fields.get('priority') || 50);
  if (!Number.isFinite(priority))
    report(
      'error',
      'bad_priority',
      `the priority "${fields.get('priority')}" is not a number`,
      'use 1 to 100; higher goes first',
    );

  const [, , prefix, title] =
    /^(\*\*|`|)([^\s*`|]{1,200}?)(?:\1 ?:|:\1)(?:\s+|(?<=\d:)(?=\p{L}))(\S.*)$/su.exec(head) ?? [];
  const list = (key: string) => (fields.get(key) ?? '').split(/[,;\s]+/).filter((item) => item && !NO_VALUE.test(item));
  return {
    head,
    prefix,
    title: title ?? head,
    hasFields: fields.size > 0,
    status: status ?? 'blocked',
    priority: Number.isFinite(priority) ? priority : 50,
    by: list('by')[0]?.toLowerCase() ?? 'owner',
    deps: list('deps'),
    req: list('req'),
    phase: fields.get('phase') || undefined,
    parent: list('parent')[0],
    problems,
  };
}

/** A bar belongs to the title until a field follows it. */
function splitFields(text: string): { head: string; fields: Map<string, string> } {
  const parts = text.split('|');
  const pairs = parts.map((part) => /^\s*([a-z][\w -]{0,30}?)\s*:(.*)$/is.exec(part));
  const keyAt = (index: number) => pairs[index]?.[1]?.toLowerCase() ?? '';
  const isField = (index: number) =>
    FIELDS.includes(keyAt(index)) || (keyAt(index).length > 3 && nearest(keyAt(index), FIELDS));
  let first = parts.findIndex((_, index) => index > 0 && isField(index));
  if (first < 0) first = parts.length;
  const fields = new Map<string, string>();
  for (let index = first; index < parts.length; index++) {
    if (parts[index]?.trim()) fields.set(keyAt(index) || (parts[index] ?? '').trim(), pairs[index]?.[2]?.trim() ?? '');
  }
  return { head: parts.slice(0, first).join('|').replace(/\s+/g, ' ').trim(), fields };
}
