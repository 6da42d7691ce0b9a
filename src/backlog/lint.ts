import { nearest, some } from '../util/text.ts';
import type { Backlog, Finding, Task } from './task.ts';
import { wordingFindings } from './wording.ts';

/** Errors and advice, in file order. */
export function lintBacklog(backlog: Backlog): Finding[] {
  const advice = backlog.tasks.filter(({ status }) => status !== 'done').flatMap(wordingFindings);
  return [...structureFindings(backlog), ...advice].sort((a, b) => a.line - b.line);
}

/** What is wrong with the file itself, leaving wording aside. */
export const structureFindings = (backlog: Backlog): Finding[] => [
  ...backlog.findings,
  ...unknownReferences(backlog),
  ...cycles(backlog),
];

export const isError = ({ level }: Finding): boolean => level === 'error';

export const describeFinding = (file: string, { line, task, rule, message, fix }: Finding): string =>
  `${file}:${line}: ${task ? `${task}: ` : ''}${rule}: ${message}\n  fix: ${fix}`;

const error = (task: Task, rule: string, message: string, fix: string): Finding => ({
  level: 'error',
  rule,
  line: task.line + 1,
  task: task.id,
  message,
  fix,
});

/** A guess is compared with every id, so only the first findings get one. */
const MOST_GUESSES = 20;

function unknownReferences({ tasks, byId }: Backlog): Finding[] {
  const unknown = tasks
    .filter(({ status }) => status !== 'done')
    .flatMap((task) => [...task.deps, task.parent].flatMap((id) => (id && !byId.has(id) ? [{ task, id }] : [])));
  return unknown.map(({ task, id }, index) => {
    const others = index < MOST_GUESSES ? [...byId.keys()].filter((other) => other !== task.id) : [];
    const guess = guessId(id, others);
    const fix = guess ? `did you mean ${guess}?` : 'add that task, or remove the reference';
    return error(task, 'dangling_dep', `no task has the id ${id}`, fix);
  });
}

const guessId = (id: string, ids: string[]): string | undefined =>
  ids.find((other) => other.toLowerCase() === id.toLowerCase()) ?? (id.length > 3 ? nearest(id, ids) : undefined);

/** For each id, the ids that it waits for. */
type Needs = Map<string, Set<string>>;

/** No step uses recursion, since a list of dependencies can be very long. */
function cycles(backlog: Backlog): Finding[] {
  const needs = collectNeeds(backlog);
  removeRunnable(needs);
  const cycle = findCycle(needs);
  const task = backlog.byId.get(cycle[0] ?? '');
  if (!task) return [];
  const message = `a cycle of dependencies: ${some(cycle, 8)}, then ${task.id} again`;
  return [error(task, 'cyclic_deps', message, 'remove one of these dependencies')];
}

function collectNeeds({ tasks, byId }: Backlog): Needs {
  const needs = new Map([...byId.values()].map((task) => [task.id, new Set(task.deps.filter((dep) => byId.has(dep)))]));
  for (const { id, parent } of tasks) if (parent) needs.get(parent)?.add(id);
  return needs;
}

/** Leaves only the tasks that are in a cycle or wait for one. */
function removeRunnable(needs: Needs): void {
  const neededBy = new Map<string, string[]>([...needs.keys()].map((id) => [id, []]));
  for (const [id, deps] of needs) for (const dep of deps) neededBy.get(dep)?.push(id);
  const runnable = [...needs.keys()].filter((id) => needs.get(id)?.size === 0);
  for (const id of runnable) {
    needs.delete(id);
    for (const other of neededBy.get(id) ?? [])
      if (needs.get(other)?.delete(id) && needs.get(other)?.size === 0) runnable.push(other);
  }
}

/** Follows the first dependency of each task until an id repeats. */
function findCycle(needs: Needs): string[] {
  const visited = new Set<string>();
  let [at] = needs.keys();
  while (at !== undefined && !visited.has(at)) {
    visited.add(at);
    [at] = needs.get(at) ?? [];
  }
  const ids = [...visited];
  return at === undefined ? [] : ids.slice(ids.indexOf(at));
}

/** What would stop a run. */
export const errorsIn = (backlog: Backlog): Finding[] => structureFindings(backlog).filter(isError);
