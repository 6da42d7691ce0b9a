import { oneLine } from '../util/text.ts';
import { BOX, escapeLine } from './line.ts';
import { indentOf } from './markdown.ts';
import { noteLines } from './notes.ts';
import { type Backlog, type NewTask, NOTE_KEYS, type Status, type Task } from './task.ts';

export interface Edit {
  task: Task;
  status?: Status;
  /** Replaces the task's diagnosis; an empty one removes it. */
  diagnosis?: string;
  /** Added to its notes. An empty `revise` removes those that it has. */
  details?: string;
  revise?: string;
  allow?: string;
  proof?: string;
  /** New tasks to put right below it. */
  after?: NewTask[];
}

/** Changes only the lines of the edited tasks, and keeps every other byte. */
export function editBacklog(backlog: Backlog, edits: Edit[], appended: NewTask[] = [], heading?: string): string {
  const lines = [...backlog.lines];
  const eol = /\r\n|\r|\n/.exec(backlog.text)?.[0] ?? '\n';
  for (const edit of edits) {
    const { task, status } = edit;
    if (status) setStatus(lines, task, status);
    for (const line of linesToRemove(edit)) lines[line] = '';
    const last = lastKeptLine(lines, task);
    lines[last] = appendRows(lines[last] ?? '', rowsToAdd(backlog, edit), eol);
  }
  const title = heading && appended.length ? ['', `## ${escapeComments(oneLine(heading))}`, ''] : [];
  return appendRows(lines.join(''), [...title, ...appended.flatMap(taskLines)], eol);
}

const linesToRemove = ({ task, diagnosis, revise }: Edit): number[] =>
  task.noteLines
    .filter(({ key }) => (key === 'diagnosis' && diagnosis !== undefined) || (key === 'revise' && revise === ''))
    .map(({ line }) => line);

function setStatus(lines: string[], task: Task, status: Status): void {
  lines[task.line] = withStatus(lines[task.line] ?? '', task, status);
  // The box alone says done, so that unticking it opens the task.
  for (const line of task.statusLines)
    lines[line] = (lines[line] ?? '').replace(/(:[*\s]*)\w+/, `$1${status === 'done' ? 'ready' : status}`);
}

/** The task may have ended with a diagnosis that was just removed. */
function lastKeptLine(lines: string[], task: Task): number {
  let last = task.end - 1;
  while (!lines[last]) last--;
  return last;
}

function rowsToAdd({ lines }: Backlog, edit: Edit): string[] {
  const { task, after = [] } = edit;
  const indent = ' '.repeat(indentOf(lines[task.line] ?? ''));
  const notes = (['details', 'diagnosis', 'revise', 'allow', 'proof'] as const).flatMap((key) =>
    noteLines(key, edit[key]),
  );
  const rows = [...notes, ...after.flatMap(taskLines)];
  return rows.map((row) => row && indent + row);
}

function appendRows(text: string, rows: string[], eol: string): string {
  if (rows.length === 0) return text;
  const ended = /^$|[\r\n]$/.test(text) ? text : text + eol;
  return ended + rows.join(eol) + eol;
}

function withStatus(line: string, task: Task, status: Status): string {
  const text = line.trimEnd();
  const [, start = '', , rest = ''] = BOX.exec(text) ?? [];
  const field = /(\|\s*status\s*:\s*)[^|\s]*/gi;
  let body = rest.replace(field, `$1${status}`);
  if (!field.test(rest) && task.statusLines.length === 0 && (status === 'blocked' || status === 'proposed')) {
    // With a field on the line, a prefix such as "docs:" would turn into the id. Writing the id keeps the task itself.
    const prefixed = /^\S+ ?:\s/.test(task.title) && !rest.includes(task.id);
    body = `${prefixed ? ` ${task.id}:` : ''}${rest} | status: ${status}`;
  }
  return `${start}${status === 'done' ? 'x' : ' '}]${body}${line.slice(text.length)}`;
}

/** A task as backlog lines. No text of it can become a field, a note, a task or a comment. */
function taskLines(task: NewTask): string[] {
  const fields = {
    priority: task.priority,
    status: task.status,
    by: task.by,
    deps: task.deps.join(','),
    phase: task.phase,
    req: task.req.join(','),
    parent: task.parent,
    agent: task.agent,
    model: task.model,
  };
  const written = Object.entries(fields).flatMap(([key, value]) =>
    value || value === 0 ? [` | ${key}: ${escapeLine(String(value).replaceAll('|', '/'))}`] : [],
  );
  return [
    `- [${task.status === 'done' ? 'x' : ' '}] ${cleanId(task.id)}: ${escapeLine(task.title)}${written.join('')}`,
    ...NOTE_KEYS.flatMap((key) => noteLines(key, task.notes[key])),
  ];
}

const escapeComments = (text: string): string => text.replaceAll('<!--', '<! --');

/** For a title that is not the owner's own. */
export const cleanTitle = (title: string): string =>
  escapeComments(oneLine(title.replaceAll('\u200b', ''), 200)).replaceAll('|', '/');

export const cleanId = (id: string): string =>
  id
    .replace(/[^\p{L}\p{N}_.#/-]+/gu, '-')
    .replace(/^-+|-+$/g, '')
    .slice(0, 80) || 'task';

/** The id itself if it is free, else with the first free number after it. */
export function freeId(id: string, isTaken: (id: string) => boolean): string {
  let free = id;
  for (let n = 2; isTaken(free); n++) free = `${id}-${n}`;
  return free;
}
