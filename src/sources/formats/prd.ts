import { inOrder, type Reading } from '../incoming.ts';
import { withSteps } from './family.ts';
import { lacking } from './fields.ts';
import { type Entry, entriesIn, fieldsIn, isEntry } from './json.ts';
import { stateIn } from './states.ts';
import { linked, rankOf, standingIn, type Ticket } from './tickets.ts';

const LISTS = ['userStories', 'user_stories', 'stories', 'tasks', 'features'];

const listIn = (entry: Entry, keys: string[]): unknown[] | undefined =>
  keys.map((key) => entry[key]).find(Array.isArray);

/** A prd.json. Without any dependencies in it, the order of priority is the order of work. */
export function readPrd(data: unknown): Reading {
  const stories = storiesIn(data);
  const rank = ({ urgency }: Ticket) => rankOf(urgency, Number.MAX_SAFE_INTEGER);
  const tickets = entriesIn(stories)
    .flatMap(ticketOf)
    .sort((a, b) => rank(a) - rank(b));
  if (stories.length && !tickets.length)
    throw lacking('key', 'the title of a story', '"title"', entriesIn(stories).flatMap(Object.keys));
  const parents = new Set(tickets.map(({ parent }) => parent));
  const items = linked(
    tickets.map((ticket) => ({
      ...ticket,
      urgency: undefined,
      isGroup: ticket.isGroup || (parents.has(ticket.name) && ticket.details.length === 0),
    })),
  );
  return {
    format: 'a list of stories',
    prefix: 'prd',
    items: items.some(({ needs }) => needs.length) ? items : inOrder(items),
    skipped: Array.from({ length: stories.length - items.length }, () => 'without a title or a description'),
  };
}

function storiesIn(data: unknown): unknown[] {
  if (Array.isArray(data)) return data;
  const top = isEntry(data) ? data : {};
  const stories = listIn(top, LISTS);
  if (stories) return stories;
  if (isEntry(top.prd)) return storiesIn(top.prd);
  if (!Array.isArray(top.epics)) throw lacking('key', 'a list of tasks', '"userStories"', Object.keys(top));
  return entriesIn(top.epics).flatMap((epic) => {
    const [parent] = fieldsIn(epic)('id', 'title', 'name');
    const own = Object.fromEntries(Object.entries(epic).filter(([key]) => !LISTS.includes(key)));
    return [{ ...own, type: 'epic' }, ...entriesIn(listIn(epic, LISTS)).map((story) => ({ ...story, parent }))];
  });
}

function ticketOf(story: Entry): Ticket | [] {
  const fields = fieldsIn(story);
  const descriptions = fields('description', 'story');
  const [title] = [...fields('title', 'name'), ...descriptions];
  if (!title) return [];
  const [id] = fields('id');
  const steps = entriesIn(listIn(story, ['subtasks', 'children', ...LISTS]))
    .map(fieldsIn)
    .map((step) => ({ text: step('title', 'name', 'description').join(': '), done: stateIn(step).status === 'done' }));
  const criteria = [
    ...fields('acceptance criteria', 'acceptance', 'steps'),
    ...steps.map(({ text, done }) => `${text}${done ? ' (done)' : ''}`),
  ];
  const standing = standingIn(fields);
  return {
    name: id ?? title,
    id: id && /^\d+$/.test(id) ? `prd-${id}` : id,
    title,
    details: [
      ...descriptions.filter((line) => line !== title),
      ...criteria.map((line) => `- ${line}`),
      ...fields('notes'),
    ],
    ...standing,
    ...withSteps(standing, steps),
  };
}
