import { type Edit, editBacklog, freeId } from './edit.ts';
import { parseBacklog } from './parse.ts';
import { type Backlog, detached, hasWording, keyOf, type NewTask, type Task, wordingOf } from './task.ts';
import { isMended } from './typo.ts';

/** What a run did to one task. */
export type TaskChange =
  | { kind: 'done'; key: string }
  | { kind: 'blocked'; key: string; diagnosis: string; wording: string }
  | { kind: 'reopened'; key: string; note?: string }
  /** Open again, although the owner's file has its tick. */
  | { kind: 'unticked'; key: string }
  | { kind: 'filed'; task: NewTask };

export interface Outcomes {
  ended: Map<string, Extract<TaskChange, { kind: 'done' | 'blocked' | 'unticked' }>>;
  filed: NewTask[];
  /** What each task that the run has had to do with was called, by its key. */
  names: Map<string, Pick<NewTask, 'id' | 'title'> | undefined>;
}

export const noOutcomes = (): Outcomes => ({ ended: new Map(), filed: [], names: new Map() });

export function applyChange(outcomes: Outcomes, change: TaskChange): void {
  if (change.kind === 'reopened' && !outcomes.names.has(change.key)) outcomes.names.set(change.key, undefined);
  if (change.kind === 'filed') outcomes.filed.push(change.task);
  else if (change.kind === 'reopened') outcomes.ended.delete(change.key);
  else outcomes.ended.set(change.key, change);
}

/** The owner's backlog with a run's outcomes laid over it. Steering, resuming, status and merging all use this. */
export function overlay(owners: Backlog, { ended, filed, names }: Outcomes, more: TaskChange[] = []): Backlog {
  if (more.length) {
    const outcomes = { ended: new Map(ended), filed: [...filed], names: new Map(names) };
    for (const change of more) applyChange(outcomes, change);
    return overlay(owners, outcomes);
  }
  const backlog = withFiled(owners, filed);
  const keys = new Set(backlog.tasks.map(keyOf));
  const gone = [...names].filter(([key]) => !keys.has(key) && ended.get(key)?.kind === 'done');
  const formerKey = (task: Task) =>
    names.has(keyOf(task)) ? undefined : gone.find(([, name]) => name && isMended(name, task))?.[0];
  const edits = backlog.tasks.flatMap((task): Edit[] => {
    const outcome = ended.get(keyOf(task)) ?? ended.get(formerKey(task) ?? '');
    if (outcome?.kind === 'unticked') return task.status === 'done' ? [{ task, status: 'ready' }] : [];
    if (!outcome || task.status === 'done' || task.broken) return [];
    if (outcome.kind === 'done') return [{ task, status: 'done' }];
    // An owner who rewrites a blocked task has answered it.
    return hasWording(task, outcome.wording) ? [{ task, status: 'blocked', diagnosis: outcome.diagnosis }] : [];
  });
  return edits.length ? parseBacklog(editBacklog(backlog, edits)) : backlog;
}

function withFiled(backlog: Backlog, filed: NewTask[]): Backlog {
  if (filed.length === 0) return backlog;
  const ids = new Set(backlog.byId.keys());
  const renamed = new Map<string, string>();
  const edits = new Map<Task, NewTask[]>();
  const appended: NewTask[] = [];
  for (const task of new Map(filed.map((one) => [keyOf(one), one])).values()) {
    if (backlog.byId.get(task.id)?.title === task.title) continue;
    const parentId = task.parent && (renamed.get(task.parent) ?? task.parent);
    if (parentId && !ids.has(parentId)) continue;
    // The owner may since have used the id, or removed a dependency.
    const id = freeId(task.id, (taken) => ids.has(taken));
    const deps = task.deps.map((dep) => renamed.get(dep) ?? dep).filter((dep) => ids.has(dep));
    const placed = { ...task, id, deps, parent: parentId };
    ids.add(id);
    renamed.set(task.id, id);
    const parent = backlog.byId.get(parentId ?? '');
    if (parent) edits.set(parent, [...(edits.get(parent) ?? []), placed]);
    else
      putBelowParent([...edits.values()].find((list) => list.some((one) => one.id === parentId)) ?? appended, placed);
  }
  return parseBacklog(
    editBacklog(
      backlog,
      [...edits].map(([task, after]) => ({ task, after })),
      appended,
    ),
  );
}

/** The order in the file is the order of work, so a subtask's parts go before its siblings. */
function putBelowParent(list: NewTask[], task: NewTask): void {
  const last = task.parent ? list.findLastIndex(({ id, parent }) => id === task.parent || parent === task.parent) : -1;
  list.splice(last < 0 ? list.length : last + 1, 0, task);
}

/** What the owner did to the backlog in one commit on the run branch. */
export function changesBetween(before: Backlog, after: Backlog): TaskChange[] {
  const old = new Map(before.tasks.map((task) => [keyOf(task), task]));
  return after.tasks.flatMap((task): TaskChange[] => {
    const key = keyOf(task);
    const was = old.get(key);
    if (!was) return [{ kind: 'filed', task: detached(task) }];
    if (was.status === task.status) return [];
    if (task.status === 'done') return [{ kind: 'done', key }];
    return task.status === 'blocked' ? [block(task, task.notes.diagnosis ?? '')] : [{ kind: 'reopened', key }];
  });
}

/** The ids of the tasks that were removed or reworded, which no change can express. */
export function rewordedBetween(before: Backlog, after: Backlog): string[] {
  const wordings = new Map(after.tasks.map((task) => [keyOf(task), wordingOf(task)]));
  return before.tasks.filter((task) => wordings.get(keyOf(task)) !== wordingOf(task)).map(({ id }) => id);
}

export const block = (task: NewTask, diagnosis: string): TaskChange => ({
  kind: 'blocked',
  key: keyOf(task),
  diagnosis,
  wording: wordingOf(task),
});
