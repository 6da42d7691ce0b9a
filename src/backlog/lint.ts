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

function unknownReferences({ tasks, byId }: Backlog): Finding[] {
  const findings: Finding[] = [];
  for (const task of tasks.filter(({ status }) => status !== 'done')) {
    for (const id of [...task.deps, task.parent]) {
      if (!id || byId.has(id)) continue;
      const ids = findings.length < 20 ? [...byId.keys()].filter((other) => other !== task.id) : [];
      const guess =
        ids.find((other) => other.toLowerCase() === id.toLowerCase()) ?? (id.length > 3 ? nearest(id, ids) : undefined);
      findings.push(
        error(
          task,
          'dangling_dep',
          `no task has the id ${id}`,
          guess ? `did you mean ${guess}?` : 'add that task, or remove the reference',
        ),
      );
    }
  }
  return findings;
}

/** Peels off every task that could run, then walks what is left. No recursion: chains can be very long. */
function cycles({ tasks, byId }: Backlog): Finding[] {
  const needs = new Map([...byId.values()].map((task) => [task.id, new Set(task.deps.filter((dep) => byId.has(dep)))]));
  for (const { id, parent } of tasks) if (parent) needs.get(parent)?.add(id);
  const neededBy = new Map<string, string[]>([...needs.keys()].map((id) => [id, []]));
  for (const [id, deps] of needs) for (const dep of deps) neededBy.get(dep)?.push(id);
  const free = [...needs.keys()].filter((id) => needs.get(id)?.size === 0);
  for (const id of free) {
    needs.delete(id);
    for (const other of neededBy.get(id) ?? [])
      if (needs.get(other)?.delete(id) && needs.get(other)?.size === 0) free.push(other);
  }
  const path = new Set<string>();
  let [at] = needs.keys();
  while (at !== undefined && !path.has(at)) {
    path.add(at);
    [at] = needs.get(at) ?? [];
  }
  const task = byId.get(at ?? '');
  if (!task) return [];
  const ring = [...path].slice([...path].indexOf(task.id));
  return [
    error(
      task,
      'cyclic_deps',
      `a cycle of dependencies: ${some(ring, 8)}, then ${task.id} again`,
      'remove one of these dependencies',
    ),
  ];
}

/** What would stop a run. */
export const errorsIn = (backlog: Backlog): Finding[] => structureFindings(backlog).filter(isError);
