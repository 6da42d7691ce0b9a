import { cleanId, cleanTitle, freeId } from '../../backlog/edit.ts';
import type { Backlog, NewTask } from '../../backlog/task.ts';
import { IMPORTED, newTask } from '../../backlog/task.ts';
import { scrub } from '../../secrets/secrets.ts';
import { clip, count, hash, oneLine, some } from '../../util/text.ts';

/** A task from another tool, before it has a place in the backlog. */
export interface Incoming {
  /** Tried first as its id. Without one it is numbered. */
  id?: string;
  title: string;
  details: string[];
  status: 'ready' | 'proposed' | 'done';
  after: Incoming[];
  priority?: number;
  /** What it is known by in a tracker, where titles change. */
  reference?: string;
  /** Why it is left out, if not because it is done. */
  skip?: string;
  /** Where it counts as coming from, and where its text is, if not in what is being imported. */
  source?: string;
  file?: string;
  /** The marks of the tasks that an earlier release made of the same text. */
  formerly?: string[];
}

export interface Reading {
  format: string;
  /** Starts the ids of numbered tasks. */
  prefix: string;
  items: Incoming[];
  /** One reason for each thing that looked like a task and is none. */
  skipped: string[];
}

export interface Placed {
  tasks: NewTask[];
  /** The ids of those whose details did not fit. */
  cut: string[];
  skipped: string[];
}

const LONGEST_DETAILS = 6000;
const CUT = '[Cut here. Read the rest in ';

/** The items that the backlog does not hold yet, as tasks. */
export function place(backlog: Backlog, source: string, by: string, { prefix, items, skipped }: Reading): Placed {
  const byRationale = new Map(backlog.tasks.map((task) => [task.notes.rationale?.split('\n')[0], task.id]));
  const known = new Map(byRationale);
  const notImported = backlog.tasks.filter(({ notes }) => !notes.rationale?.startsWith(IMPORTED));
  const byTitle = new Map(notImported.map(({ title, id }) => [title, id]));
  const takeId = createIdTaker(backlog, prefix);
  const ids = new Map<Incoming, string>();
  const added = new Map<Incoming, NewTask>();
  const reasons = [...skipped];
  for (const { item, title, rationale, former, matchesByTitle } of identify(items, source)) {
    const earlier = [...former, rationale].flatMap((mark) => known.get(mark) ?? []).at(-1);
    const existing = earlier ?? byRationale.get(rationale) ?? (matchesByTitle ? byTitle.get(title) : undefined);
    if (existing) {
      ids.set(item, existing);
      reasons.push('already in the backlog');
    } else if (item.status === 'done') reasons.push(item.skip ?? 'already done');
    else {
      const id = takeId(item.id);
      const notes = { rationale, details: detailsOf(item, title, item.file ?? source) };
      const priority = item.priority ?? Math.max(70, 89 - added.size);
      ids.set(item, id);
      byRationale.set(rationale, id);
      added.set(item, newTask({ id, title, by, notes, status: item.status, priority }));
    }
  }
  const tasks = [...added].map(([item, task]) => ({ ...task, deps: depsOf(item, ids).filter((id) => id !== task.id) }));
  return { tasks, skipped: reasons, cut: tasks.flatMap(({ id, notes }) => (notes.details?.includes(CUT) ? id : [])) };
}

interface Identified {
  item: Incoming;
  title: string;
  /** Finds the task again after the owner has reworded it. */
  rationale: string;
  former: string[];
  /** Whether a task that the owner wrote with the same title counts as this one. */
  matchesByTitle: boolean;
}

/** Marks each title of a file in turn, so that two which are alike stay apart. */
export function createMarker(): (title: string) => string {
  const timesSeen = new Map<string, number>();
  return (given) => {
    const title = cleanTitle(scrub(given)) || 'Untitled';
    const nth = (timesSeen.get(title) ?? 0) + 1;
    timesSeen.set(title, nth);
    return hash(`${nth} ${title}`, 8);
  };
}

function identify(items: Incoming[], source: string): Identified[] {
  const mark = createMarker();
  return items.map((item) => {
    const own = mark(item.title);
    const rationaleOf = (name: string) => oneLine(`${IMPORTED}${item.source ?? source} (${name})`, 2000);
    return {
      item,
      title: oneLine(scrub(item.title).replaceAll('\u200b', ''), 200) || 'Untitled',
      rationale: rationaleOf(item.reference ?? own),
      former: (item.formerly ?? []).map(rationaleOf),
      matchesByTitle: own === createMarker()(item.title) && !item.reference,
    };
  });
}

/** Each call returns an unused id: from the wanted one if there is one, else from the next free number. */
function createIdTaker(backlog: Backlog, prefix: string): (wanted: string | undefined) => string {
  const taken = new Set(backlog.byId.keys());
  let number = 1;
  return (wanted) => {
    while (taken.has(cleanId(`${prefix}-${number}`))) number++;
    const id = freeId(cleanId(wanted ?? `${prefix}-${number}`), (other) => taken.has(other));
    taken.add(id);
    return id;
  };
}

function detailsOf(item: Incoming, title: string, source: string): string {
  const wholeTitle = title.endsWith('…') || item.details.length === 0 ? [item.title] : [];
  const text = scrub([...wholeTitle, ...item.details].join('\n'));
  const place = item.reference ? `${source}, under ${item.reference}` : source;
  return text.length > LONGEST_DETAILS ? `${clip(text, LONGEST_DETAILS)}\n${CUT}${place}]` : text;
}

/** An item that was done before it could be imported has no id, so its own dependencies are used instead. */
function depsOf(item: Incoming, ids: Map<Incoming, string>): string[] {
  const [reached, deps] = [new Set(item.after), new Set<string>()];
  for (const other of reached) {
    const id = ids.get(other);
    if (id) deps.add(id);
    else for (const earlier of other.after) reached.add(earlier);
  }
  return [...deps];
}

/** Makes each item wait for the one before. Nothing waits for an optional one. */
export function inOrder(items: Incoming[]): Incoming[] {
  let last: Incoming[] = [];
  for (const item of items) {
    item.after = last;
    if (item.status !== 'proposed') last = [item];
  }
  return items;
}

export function describePlaced({ tasks, skipped, cut }: Placed, dryRun = false): string {
  const proposed = tasks.filter(({ status }) => status === 'proposed').length;
  const reasons = [...new Set(skipped)].map((why) => `\n  ${why}: ${skipped.filter((other) => other === why).length}`);
  const long = cut.length ? `\n  Details that did not fit point to their source: ${some(cut, 6)}` : '';
  const ids =
    tasks.length && !dryRun
      ? `\n  New in the backlog: ${some(
          tasks.map(({ id }) => id),
          6,
        )}`
      : '';
  return `${dryRun ? 'would take' : 'took'} ${count(tasks.length, 'task')}${proposed ? ` (${proposed} as proposed)` : ''} and skipped ${skipped.length}.${reasons.join('')}${long}${ids}`;
}
