import { ADAPTER_NAMES, AGENT } from '../config/schema.ts';
import { nearest, oneLine } from '../util/text.ts';
import { type NewTask, STATUSES, type Status } from './task.ts';

/** Any bullet or none, then a box. A link such as [x](url) is not one. */
export const BOX = /^(\s*(?:(?:[-*+•–—·]|\d{1,9}[.)])\s*)?\[)(\s{0,3}[^\s\]]?\s{0,3})\](?![([])(.*)$/s;

export const FIELDS = ['priority', 'status', 'by', 'deps', 'phase', 'req', 'parent', 'agent', 'model'];
const NO_VALUE = /^(none|-|—|n\/a)$/i;
const PREFIX_AND_TITLE = /^(\*\*|`|)([^\s*`|]{1,200}?)(?:\1 ?:|:\1)(?:\s+|(?<=\d:)(?=\p{L}))(\S.*)$/su;
const DEFAULT_PRIORITY = 50;

type Fields = Map<string, string>;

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

/** As Markdown's character references: a bar that could start a field, a comment's start, and these references themselves. */
export const escapeLine = (text: string): string =>
  oneLine(text.replaceAll('\u200b', ''), text.length).replace(
    /\|(?= ?[a-z][\w -]{0,31}:)|<(?=!--)|&(?=#(?:124|60|38);)/gi,
    (character) => `&#${character.charCodeAt(0)};`,
  );

const unescaped = (text: string): string =>
  text.replace(/&#(124|60|38);/g, (_, code: string) => String.fromCharCode(Number(code)));

export const listIn = (value = ''): string[] => value.split(/[,;\s]+/).filter((item) => item && !NO_VALUE.test(item));

/** Reads one line of the backlog. Undefined if it has no checkbox. */
export function parseTaskLine(line: string): TaskLine | undefined {
  const [, bullet, box, rest] = BOX.exec(line) ?? [];
  if (box === undefined || rest === undefined) return undefined;
  const mark = box.trim().toLowerCase();
  if (isFootnote(bullet, mark)) return undefined;
  const { head, fields } = splitFields(rest.replace(/[\u00a0\u202f]/g, ' ').replaceAll('\u200b', ''));
  const status = readStatus(mark, fields);
  const priority = readPriority(fields);
  const [, , prefix, title] = PREFIX_AND_TITLE.exec(head) ?? [];
  const list = (key: string) => listIn(fields.get(key));
  return {
    head,
    prefix,
    title: title ?? head,
    hasFields: fields.size > 0,
    status: status.value,
    priority: priority.value,
    by: list('by')[0]?.toLowerCase() ?? 'owner',
    deps: list('deps'),
    req: list('req'),
    phase: fields.get('phase') || undefined,
    parent: list('parent')[0],
    agent: list('agent')[0],
    model: list('model')[0],
    problems: [
      ...checkBox(box, mark),
      ...checkFieldNames(fields),
      ...checkAgent(list('agent')[0]),
      ...status.problems,
      ...priority.problems,
    ],
  };
}

/** Footnotes and link definitions: "[1] Smith", "- [2] Jones", "[a]: url". */
const isFootnote = (bullet: string | undefined, mark: string): boolean =>
  !/^x?$/.test(mark) && (bullet?.trim() === '[' || /\d/.test(mark));

const error = (rule: string, message: string, fix: string): Problem => ({ level: 'error', rule, message, fix });

const checkBox = (box: string, mark: string): Problem[] =>
  /^[x✓✔]?$/.test(mark) ? [] : [error('unknown_box', `unknown checkbox [${box}]`, 'use [ ] or [x]')];

const checkAgent = (agent: string | undefined): Problem[] =>
  !agent || AGENT.test(agent)
    ? []
    : [
        {
          level: 'warning',
          rule: 'unknown_agent',
          message: `there is no agent "${agent}"`,
          fix: `use one of ${ADAPTER_NAMES.join(', ')}`,
        },
      ];

function checkFieldNames(fields: Fields): Problem[] {
  const unknown = [...fields.keys()].filter((key) => !FIELDS.includes(key));
  return unknown.map((key) => {
    const guess = key.startsWith('depend') ? 'deps' : nearest(key, FIELDS);
    const fix = guess ? `did you mean ${guess}?` : `the fields are ${FIELDS.join(', ')}`;
    return { level: 'warning', rule: 'unknown_field', message: `the field "${key}" is ignored`, fix };
  });
}

function readStatus(mark: string, fields: Fields): { value: Status; problems: Problem[] } {
  const written = fields.get('status')?.toLowerCase() || 'ready';
  const value = /[x✓✔]/.test(mark) ? 'done' : STATUSES.find((known) => known === written);
  if (value) return { value, problems: [] };
  const problem = error('unknown_status', `unknown status "${written}"`, `use one of ${STATUSES.join(', ')}`);
  return { value: 'blocked', problems: [problem] };
}

function readPriority(fields: Fields): { value: number; problems: Problem[] } {
  const written = fields.get('priority');
  const value = Number(written || DEFAULT_PRIORITY);
  if (Number.isFinite(value)) return { value, problems: [] };
  const problem = error('bad_priority', `the priority "${written}" is not a number`, 'use 1 to 100; higher goes first');
  return { value: DEFAULT_PRIORITY, problems: [problem] };
}

/** A bar belongs to the title until a field follows it. */
function splitFields(text: string): { head: string; fields: Fields } {
  const parts = text.split('|');
  const pairs = parts.map((part) => /^\s*([a-z][\w -]{0,30}?)\s*:(.*)$/is.exec(part));
  const keyAt = (index: number) => pairs[index]?.[1]?.toLowerCase() ?? '';
  const isField = (index: number) =>
    FIELDS.includes(keyAt(index)) ||
    keyAt(index).startsWith('depend') ||
    (keyAt(index).length > 3 && nearest(keyAt(index), FIELDS));
  let first = parts.findIndex((_, index) => index > 0 && isField(index));
  if (first < 0) first = parts.length;
  const fields = new Map<string, string>();
  for (let index = first; index < parts.length; index++) {
    if (parts[index]?.trim()) fields.set(keyAt(index) || (parts[index] ?? '').trim(), pairs[index]?.[2]?.trim() ?? '');
  }
  return { head: unescaped(parts.slice(0, first).join('|').replace(/\s+/g, ' ').trim()), fields };
}
