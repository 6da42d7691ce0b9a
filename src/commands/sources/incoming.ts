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
  skipped: string[];
}

const LONGEST_DETAILS = 6000;

/** The items that the backlog does not hold yet, as tasks. */
export function place(backlog: Backlog, source: string, by: string, { prefix, items, skipped }: Reading): Placed {
  const known = new Map(backlog.tasks.map((task) => [task.notes.rationale?.split('\n')[0], task.id]));
  const typed = new Map(
    backlog.tasks.flatMap(({ id, title, notes }) =>
      notes.rationale?.startsWith(IMPORTED) ? [] : [[title, id] as const],
    ),
  );
  const [taken, seen] = [new Set(backlog.byId.keys()), new Map<string, number>()];
  const ids = new Map<Incoming, string>();
  const fresh = new Map<Incoming, NewTask>();
  const reasons = [...skipped];
  let number = 0;
  for (const item of items) {
    const title = cleanTitle(scrub(item.title)) || 'Untitled';
    const nth = (seen.get(title) ?? 0) + 1;
    seen.set(title, nth);
    // The mark finds the task again after the owner has reworded it.
    const rationale = oneLine(`${IMPORTED}${source} (${item.reference ?? hash(`${nth} ${title}`, 8)})`, 2000);
    const old = known.get(rationale) ?? (nth === 1 && !item.reference ? typed.get(title) : undefined);
    if (old) ids.set(item, old);
    if (old || item.status === 'done') {
      reasons.push(old ? 'already in the backlog' : 'already done');
      continue;
    }
    while (taken.has(cleanId(`${prefix}-${number + 1}`))) number++;
    const id = freeId(cleanId(item.id ?? `${prefix}-${number + 1}`), (other) => taken.has(other));
    const whole = title.endsWith('…') || item.details.length === 0 ? [item.title] : [];
    const notes = { rationale, details: clip(scrub([...whole, ...item.details].join('\n')), LONGEST_DETAILS) };
    taken.add(id);
    ids.set(item, id);
    known.set(rationale, id);
    fresh.set(
      item,
      newTask({ id, title, by, notes, status: item.status, priority: item.priority ?? Math.max(70, 89 - fresh.size) }),
    );
  }
  // What was done before it could be imported hands its own dependencies on.
  const depsOf = (item: Incoming) => {
    const [reached, deps] = [new Set(item.after), new Set<string>()];
    for (const other of reached) {
      const id = ids.get(other);
      if (id) deps.add(id);
      else for (const earlier of other.after) reached.add(earlier);
    }
    return [...deps];
  };
  return { tasks: [...fresh].map(([item, task]) => ({ ...task, deps: depsOf(item) })), skipped: reasons };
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

export function describePlaced({ tasks, skipped }: Placed): string {
  const proposed = tasks.filter(({ status }) => status === 'proposed').length;
  const reasons = [...new Set(skipped)].map((why) => `\n  ${why}: ${skipped.filter((other) => other === why).length}`);
  const ids = tasks.length
    ? `\n  New in the backlog: ${some(
        tasks.map(({ id }) => id),
        6,
      )}`
    : '';
  return `took ${count(tasks.length, 'task')}${proposed ? ` (${proposed} as proposed)` : ''} and skipped ${skipped.length}.${reasons.join('')}${ids}`;
}
