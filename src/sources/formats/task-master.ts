import { dirname, join } from 'node:path';
import { parseJson, readIfThere } from '../../util/files.ts';
import { slug } from '../../util/text.ts';
import { createMarker, type Reading } from '../incoming.ts';
import { labelled, lacking } from './fields.ts';
import { type Entry, entriesIn, field, fieldsIn, isEntry } from './json.ts';
import { linked, standingIn, type Ticket } from './tickets.ts';

/** Task Master's tasks.json, of whose tags only the current one is read. Undefined for other JSON. */
export function readTaskMaster(data: unknown, file: string): Reading | undefined {
  if (!isEntry(data)) return undefined;
  const tags = Object.entries(Array.isArray(data.tasks) ? { master: data } : data)
    .map(([name, tag]) => ({ name, tasks: entriesIn(isEntry(tag) && tag.tasks) }))
    .filter(({ tasks }) => tasks.length);
  const isOwn = tags.some(({ tasks }) => tasks.some((task) => 'testStrategy' in task || 'subtasks' in task));
  const current = parseJson<Entry>(readIfThere(join(dirname(file), '../state.json')))?.currentTag;
  const [tag = tags[0]] = [current, 'master'].flatMap((wanted) => tags.filter(({ name }) => name === wanted));
  if (!tag || !(isOwn || 'master' in data || file.includes('/.taskmaster/'))) return undefined;
  if (!tag.tasks.some((task) => field(task, 'title', 'description').length))
    throw lacking('key', 'the title of a task', '"title"', tag.tasks.flatMap(Object.keys));
  const prefix = tag.name === 'master' ? 'tm' : slug(tag.name, 30);
  const mark = createMarker();
  const tickets = tag.tasks.flatMap((task) => {
    const whole = ticketOf(task, prefix);
    // Task Master renumbers its tasks, so they are known by their titles.
    const own = mark(tag.name === 'master' ? whole.title : `${tag.name} ${whole.title}`);
    const parts = subtasksOf(task, whole, prefix);
    return [
      ...parts.map((part) => ({ ...part, mark: mark(`${own} ${part.title}`), formerly: [own] })),
      { ...whole, mark: own },
    ];
  });
  return {
    format: `Task Master's tasks${tags.length > 1 ? ` of the tag ${tag.name}` : ''}`,
    prefix,
    items: linked(tickets),
    skipped: tags.flatMap((other) => (other === tag ? [] : other.tasks.map(() => `in the tag ${other.name}`))),
  };
}

function ticketOf(task: Entry, prefix: string, name = field(task, 'id')[0] ?? ''): Ticket {
  return {
    name,
    id: name ? `${prefix}-${name}` : undefined,
    section: `task ${name}`,
    title: field(task, 'title', 'description')[0] ?? '',
    details: [...field(task, 'description', 'details'), ...labelled('Test strategy', field(task, 'testStrategy'))],
    ...standingIn(fieldsIn(task)),
    parent: undefined,
    // Its subtasks are made by splitting its text.
    isGroup: entriesIn(task.subtasks).length > 0,
  };
}

/** A subtask names a sibling by its bare id. It is no readier than its task. */
function subtasksOf(task: Entry, { name, status, skip, urgency }: Ticket, prefix: string): Ticket[] {
  const subtasks = entriesIn(task.subtasks);
  const siblings = new Set(subtasks.flatMap((one) => field(one, 'id')));
  return subtasks.map((subtask, at) => {
    const own = ticketOf(subtask, prefix, `${name}.${field(subtask, 'id')[0] ?? at + 1}`);
    const needs = own.needs.map((need) => (siblings.has(need) ? `${name}.${need}` : need));
    const state = status === 'ready' || own.status === 'done' ? {} : { status, skip };
    return { ...own, ...state, needs, parent: name, urgency };
  });
}
