import type { Incoming } from '../incoming.ts';

// What the formats with ids, states and links have in common.

export interface Ticket extends Omit<Incoming, 'after'> {
  /** What the others call it. */
  name: string;
  needs: string[];
  parent?: string;
  /** It only groups its children, if it has any that are open. */
  isGroup?: boolean;
  urgency?: string;
}

const STATES: [RegExp, Pick<Incoming, 'status' | 'skip'>][] = [
  [/^(done|completed?|closed|resolved|fixed|finished|released|shipped|merged)\b/i, { status: 'done' }],
  [/^(ready.for.|in.|code.)?review$/i, { status: 'done', skip: 'waiting for review' }],
  [/^(cancel|won.?t|duplicate|rejected|declined|archived|obsolete|tombstone)/i, { status: 'done', skip: 'cancelled' }],
  [
    /^(|to.?do|open|new|pending|ready(.for.dev\w*)?|approved|backlog|selected.*|reopened|in.?progress|doing)$/i,
    { status: 'ready' },
  ],
];

/** Any other state, such as deferred, blocked or draft, is for the owner to decide. */
export const stateOf = (word = ''): Pick<Incoming, 'status' | 'skip'> =>
  STATES.find(([pattern]) => pattern.test(word.replace(/^[^\p{L}]+/u, '').trim()))?.[1] ?? { status: 'proposed' };

const RANKS = [
  'blocker critical urgent highest',
  'must high major',
  'should medium normal',
  'could low minor',
  'lowest trivial',
];

/** Lower goes first. */
export function rankOf(word = '', otherwise = 2): number {
  const rank = RANKS.findIndex((words) => words.split(' ').includes(word.toLowerCase()));
  return /^p?\d+(\.\d+)?$/i.test(word) ? Number(word.replace(/p/i, '')) : rank < 0 ? otherwise : rank;
}

const MOST_LEVELS = 10;

/** By urgency. A ticket waits for its children, for what it needs, and for what its parents need. */
export function linked(given: Ticket[]): Incoming[] {
  const tickets = given
    .toSorted((a, b) => rankOf(a.urgency) - rankOf(b.urgency))
    .map((ticket) => ({ ...ticket, details: [...ticket.details], after: [] as Incoming[] }));
  const byName = new Map(tickets.map((ticket) => [ticket.name.toLowerCase(), ticket]));
  const named = (name = '') => (name ? byName.get(name.toLowerCase()) : undefined);
  const parentsOf = (ticket: Ticket) => {
    const parents = [];
    for (let next = named(ticket.parent); next && parents.length < MOST_LEVELS; next = named(next.parent))
      parents.push(next);
    return parents;
  };
  const own = new Map<Ticket, string[]>(tickets.map((ticket) => [ticket, [...ticket.details]]));
  for (const ticket of tickets.filter(({ status }) => status !== 'done')) {
    const parents = parentsOf(ticket);
    const inherited = parents.flatMap((parent) =>
      parent.needs.flatMap((name) => named(name) ?? []).filter((need) => !parentsOf(need).includes(parent)),
    );
    const needs = [...ticket.needs.flatMap((name) => named(name) ?? []), ...inherited];
    ticket.after.push(...needs.filter((need) => need !== ticket && !parents.includes(need)));
    ticket.details.push(
      ...ticket.needs.filter((name) => !named(name)).map((name) => `Needs: ${name}`),
      ...parents.flatMap((parent) => [`\nPart of: ${parent.title}`, ...(own.get(parent) ?? [])]),
    );
    parents[0]?.after.push(ticket);
  }
  const groups = new Set(tickets.filter(({ status }) => status !== 'done').map(({ parent }) => named(parent)));
  for (const group of groups)
    if (group?.isGroup && group.status !== 'done')
      Object.assign(group, { status: 'done', skip: 'only a heading for other tasks' });
  return tickets;
}
