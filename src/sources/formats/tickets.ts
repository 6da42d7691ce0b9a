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
  [/^(cancel|won.?t|duplicate|rejected|declined|obsolete|tombstone)/i, { status: 'done', skip: 'cancelled' }],
  [/^archived/i, { status: 'done', skip: 'archived' }],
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

type Linked = Ticket & Incoming;
type Lookup = (name?: string) => Linked | undefined;

/** By urgency. A ticket waits for its children, for what it needs, and for what its parents need. */
export function linked(given: Ticket[]): Incoming[] {
  const tickets = given
    .toSorted((a, b) => rankOf(a.urgency) - rankOf(b.urgency))
    .map((ticket): Linked => ({ ...ticket, after: [] }));
  const byName = new Map(tickets.map((ticket) => [ticket.name.toLowerCase(), ticket]));
  const named: Lookup = (name) => (name ? byName.get(name.toLowerCase()) : undefined);
  const open = tickets.filter(({ status }) => status !== 'done');
  for (const ticket of open) {
    ticket.after.push(...needsOf(ticket, named));
    named(ticket.parent)?.after.push(ticket);
  }
  // All are worked out before any is changed, since a child repeats its parents' own text.
  const changes = open.map((ticket) => inContext(ticket, named));
  for (const [at, ticket] of open.entries()) Object.assign(ticket, changes[at]);
  for (const group of open.flatMap(({ parent }) => named(parent) ?? []))
    if (group.isGroup && group.status !== 'done')
      Object.assign(group, { status: 'done', skip: 'only a heading for other tasks' });
  return tickets;
}

function parentsOf(ticket: Ticket, named: Lookup): Linked[] {
  const parents = [];
  for (let next = named(ticket.parent); next && parents.length < MOST_LEVELS; next = named(next.parent))
    parents.push(next);
  return parents;
}

function needsOf(ticket: Linked, named: Lookup): Linked[] {
  const known = ({ needs }: Ticket) => needs.flatMap((name) => named(name) ?? []);
  const parents = parentsOf(ticket, named);
  const inherited = parents.flatMap((parent) =>
    known(parent).filter((need) => !parentsOf(need, named).includes(parent)),
  );
  return [...known(ticket), ...inherited].filter((need) => need !== ticket && !parents.includes(need));
}

/** What is put off with its parent is not ready either. */
function inContext(ticket: Linked, named: Lookup): Pick<Incoming, 'details' | 'status'> {
  const parents = parentsOf(ticket, named);
  return {
    status: parents.some(({ status }) => status === 'proposed') ? 'proposed' : ticket.status,
    details: [
      ...ticket.details,
      ...ticket.needs.filter((name) => !named(name)).map((name) => `Needs: ${name}`),
      ...parents.flatMap(({ title, details }) => [`\nPart of: ${title}`, ...details]),
    ],
  };
}
