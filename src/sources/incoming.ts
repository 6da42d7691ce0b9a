import { cleanId, cleanTitle, freeId } from '../backlog/edit.ts';
import type { Backlog, NewTask } from '../backlog/task.ts';
import { IMPORTED, newTask } from '../backlog/task.ts';
import { scrub } from '../secrets/secrets.ts';
import { clip, count, hash, oneLine, some } from '../util/text.ts';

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
  /** What it is known by in its file, if its title does not tell. */
  mark?: string;
  /** Where its text is in its file, if its reference does not tell. */
  section?: string;
  /** Why it is left out, if not because it is done. */
  skip?: string;
  /** Where it counts as coming from, and where its text is, if not in what is being imported. */
  source?: string;
  file?: string;
  /** The marks of the tasks that an earlier release made of the same text. */
  formerly?: string[];
  /** Where its agent finds the documents that are in no commit. */
  copies?: { name: string; copy: string }[];
}

export type State = Pick<Incoming, 'status' | 'skip'>;

export interface Reading {
  format: string;
  /** Starts the ids of numbered tasks. */
  prefix: string;
  items: Incoming[];
  /** One reason for each thing that looked like a task and is none. */
  skipped: string[];
  /** The documents that every task is to follow. */
  guides?: string[];
  /** Anyone may have written its text, as in a tracker. */
  isByOthers?: boolean;
  /** What the owner should know about how it was read. */
  caveat?: string;
}

export interface Placed {
  tasks: NewTask[];
  /** The ids of those whose details did not fit. */
  cut: string[];
  skipped: { why: string; name?: string }[];
}

const LONGEST_DETAILS = 6000;

/** The items that the backlog does not hold yet, as tasks. */
export function place(backlog: Backlog, source: string, by: string, reading: Reading): Placed {
  const findInBacklog = createFinder(backlog);
  const takeId = createIdTaker(backlog, reading.prefix);
  const ids = new Map<Incoming, string>();
  const added = new Map<string, { item: Incoming; task: NewTask }>();
  const { cut, skipped }: Omit<Placed, 'tasks'> = { cut: [], skipped: reading.skipped.map((why) => ({ why })) };
  for (const identified of identify(reading.items, source)) {
    const { item, title, rationale } = identified;
    const existing = findInBacklog(identified) ?? added.get(rationale)?.task.id;
    if (existing) {
      ids.set(item, existing);
      skipped.push({ why: 'already in the backlog', name: existing });
    } else if (item.status === 'done') skipped.push({ why: item.skip ?? 'already done', name: nameOf(item, title) });
    else {
      const id = takeId(item.id);
      const details = detailsOf(item, item.file ?? source);
      const priority = item.priority ?? Math.max(70, 89 - added.size);
      const task = newTask({ id, title, by, notes: { rationale, details }, status: item.status, priority });
      if (isTooLong(item)) cut.push(id);
      ids.set(item, id);
      added.set(rationale, { item, task });
    }
  }
  const tasks = [...added.values()].map(({ item, task }) => ({
    ...task,
    deps: depsOf(item, ids).filter((id) => id !== task.id),
  }));
  return { tasks, skipped, cut };
}

const nameOf = ({ id }: Incoming, title: string): string => (id ? cleanId(id) : `"${oneLine(title, 30)}"`);

/** Gives the id of the task that an item already is. */
function createFinder({ tasks, byId }: Backlog): (identified: Identified) => string | undefined {
  const isImported = ({ notes }: NewTask) => notes.rationale?.startsWith(IMPORTED);
  const byRationale = new Map(tasks.map(({ notes, id }) => [notes.rationale?.split('\n')[0], id]));
  const byTitle = new Map(tasks.filter((task) => !isImported(task)).map(({ title, id }) => [title, id]));
  return ({ item, title, rationale, former, matchesByTitle }) => {
    const marked = [...former, rationale].flatMap((mark) => byRationale.get(mark) ?? []).at(-1);
    // A tracker's export and a sync bring the same issue under different marks.
    const twin = item.reference ? byId.get(item.id ?? '') : undefined;
    if (!marked && twin?.title === title && isImported(twin)) return twin.id;
    return marked ?? (matchesByTitle ? byTitle.get(title) : undefined);
  };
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
  const titles = new Set<string>();
  return items.map((item) => {
    const own = mark(item.title);
    const title = oneLine(scrub(item.title).replaceAll('\u200b', ''), 200) || 'Untitled';
    const isFirst = !titles.has(title);
    titles.add(title);
    const rationaleOf = (name: string) => oneLine(`${IMPORTED}${item.source ?? source} (${name})`, 2000);
    return {
      item,
      title,
      rationale: rationaleOf(item.reference ?? item.mark ?? own),
      former: (item.formerly ?? []).map(rationaleOf),
      matchesByTitle: isFirst && !item.reference,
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

const textOf = ({ title, details }: Incoming): string =>
  scrub([...(oneLine(title, 200).endsWith('…') || details.length === 0 ? [title] : []), ...details].join('\n'));

export const isTooLong = (item: Incoming): boolean => textOf(item).length > LONGEST_DETAILS;

function detailsOf(item: Incoming, source: string): string {
  const section = item.section ?? item.reference;
  return [
    clip(textOf(item), LONGEST_DETAILS),
    ...(isTooLong(item) ? [`[Cut here. Read the rest in ${source}${section ? `, under ${section}` : ''}]`] : []),
    ...(item.copies ?? []).map(({ name, copy }) => `If ${name} is not there, read ${copy}`),
  ].join('\n');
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
export function inOrder<T extends Incoming>(items: T[]): T[] {
  let last: Incoming[] = [];
  for (const item of items) {
    item.after = last;
    if (item.status !== 'proposed') last = [item];
  }
  return items;
}

export function describePlaced({ tasks, skipped, cut }: Placed, dryRun = false): string {
  const proposed = tasks.filter(({ status }) => status === 'proposed').length;
  const reasons = [...new Set(skipped.map(({ why }) => why))].map((why) => {
    const alike = skipped.filter((one) => one.why === why);
    const names = alike.flatMap(({ name }) => name ?? []);
    return `${why}: ${alike.length}${names.length ? ` (${some(names, dryRun ? 50 : 4)})` : ''}`;
  });
  const ids = tasks.map(({ id }) => id);
  return [
    `${dryRun ? 'would take' : 'took'} ${count(tasks.length, 'task')}${proposed ? ` (${proposed} as proposed)` : ''} and skipped ${skipped.length}.`,
    ...reasons,
    ...(cut.length ? [`Details that did not fit point to their source: ${some(cut, 6)}`] : []),
    ...(ids.length && !dryRun ? [`New in the backlog: ${some(ids, 6)}`] : []),
  ].join('\n  ');
}
