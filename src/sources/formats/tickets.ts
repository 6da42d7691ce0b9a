import type { Incoming } from '../incoming.ts';
import { areItsTests, type Member, partsByParent, settle } from './family.ts';
import type { Fields } from './fields.ts';
import { stateIn } from './states.ts';

// What the formats with ids, states and links have in common.

export interface Ticket extends Omit<Incoming, 'after'>, Member {
  /** What the others call it. */
  name: string;
  needs: string[];
  /** The names of those that need it. */
  blocks?: string[];
  parent?: string;
  urgency?: string;
}

const NEEDS = 'dependencies deps dependsOn depends blockedBy requires prerequisites needs after'.split(' ');
const PARENT = 'parentKey parentId parentTaskId parent parentIssue epicLink epicId epic'.split(' ');

type Standing = Pick<Ticket, 'status' | 'skip' | 'needs' | 'blocks' | 'parent' | 'urgency' | 'isGroup'>;

/** A ticket's state and links, under whichever of the usual keys they stand. */
export const standingIn = (fields: Fields): Standing => ({
  ...stateIn(fields),
  needs: fields(...NEEDS),
  blocks: fields('blocks'),
  parent: fields(...PARENT)[0],
  urgency: fields('priority')[0],
  isGroup: /^[ée](pic[ao]?|pop[ée]e)$/i.test(fields('issue type', 'work item type', 'type')[0] ?? ''),
});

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
export function linked(given: Ticket[]): Linked[] {
  const tickets = given
    .toSorted((a, b) => rankOf(a.urgency) - rankOf(b.urgency))
    .map((ticket): Linked => ({ ...ticket, after: [] }));
  const byName = new Map(
    (['title', 'name'] as const).flatMap((key) => tickets.map((one) => [one[key].toLowerCase(), one])),
  );
  const named: Lookup = (name) => (name ? byName.get(name.toLowerCase()) : undefined);
  for (const ticket of tickets) ticket.needs = ticket.needs.flatMap((text) => namesIn(text, named));
  for (const { name, title, blocks = [] } of tickets)
    for (const other of blocks.flatMap((text) => namesIn(text, named))) named(other)?.needs.push(name || title);
  const open = tickets.filter(({ status }) => status !== 'done');
  for (const ticket of open) ticket.after.push(...needsOf(ticket, named));
  const parts = partsByParent(tickets, (ticket) => parentsOf(ticket, named));
  for (const [parent, own] of parts) orderFamily(parent, own);
  // All are worked out before any is changed, since a child repeats its parents' own text.
  const details = open.map((ticket) => inContext(ticket, named));
  for (const [at, ticket] of open.entries()) ticket.details = details[at] ?? [];
  settle(tickets, (ticket) => parentsOf(ticket, named));
  // An export of what is open lacks the children of a finished epic.
  for (const ticket of open) if (ticket.isGroup && !parts.has(ticket)) ticket.status = 'proposed';
  return tickets;
}

/** One text may list several names. Amid prose a bare number is none. */
function namesIn(text: string, named: Lookup): string[] {
  if (named(text)) return [text];
  const words = text.split(/[,;:\s#]+/).filter(Boolean);
  return words.every((word) => /\d/.test(word) || named(word))
    ? words
    : [...words.filter((word) => /\D/.test(word) && named(word)?.name === word), text];
}

function waitsFor(item: Incoming, others: Incoming[]): boolean {
  const reached = new Set(item.after);
  for (const { after } of reached) for (const earlier of after) reached.add(earlier);
  return others.some((other) => reached.has(other));
}

/** Tests come after what they test, unless the file says otherwise. */
function orderFamily(parent: Linked, parts: Linked[]): void {
  const open = parts.filter(({ status }) => status !== 'done');
  const isFirst = areItsTests(parent, parts) && !waitsFor(parent, parts);
  if (isFirst) for (const part of open) part.after.push(parent);
  else parent.after.push(...open);
}

function parentsOf(ticket: Ticket, named: Lookup): Linked[] {
  const parents = [];
  for (
    let next = named(ticket.parent);
    next && next !== ticket && parents.length < MOST_LEVELS;
    next = named(next.parent)
  )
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

const inContext = (ticket: Linked, named: Lookup): string[] => [
  ...ticket.details,
  ...ticket.needs.filter((name) => !named(name)).map((name) => `Needs: ${name}`),
  ...parentsOf(ticket, named).flatMap(({ title, details }) => [`\nPart of: ${title}`, ...details]),
];
