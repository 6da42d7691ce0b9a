import { cleanId, editBacklog, freeId } from '../../../backlog/edit.ts';
import { isError, lintBacklog } from '../../../backlog/lint.ts';
import { parseBacklog } from '../../../backlog/parse.ts';
import type { Phase } from '../../../backlog/roadmap.ts';
import { crossFindings, parseRoadmap } from '../../../backlog/roadmap.ts';
import type { Finding, NewTask, Task } from '../../../backlog/task.ts';
import { detached } from '../../../backlog/task.ts';
import { PATHS } from '../../../config/paths.ts';
import type { View } from '../../../report/view.ts';
import { scrub } from '../../../secrets/secrets.ts';
import { asset } from '../../../util/assets.ts';
import { MB, readUntrusted } from '../../../util/files.ts';
import { normalised, plain } from '../../../util/text.ts';

export interface Draft {
  tasks: NewTask[];
  roadmap: string;
  phases: string[];
  /** What lint has against it, one entry for each finding. */
  problems: string[];
}

/** What a planning agent has added to the backlog and the roadmap. Its edits to existing tasks are dropped. */
export function readDraft(worktree: string, { backlog: given, planFile }: View, oldRoadmap: string): Draft {
  const left = parseBacklog(scrub(readUntrusted(worktree, planFile) ?? ''));
  const roadmap = scrub(plain(readUntrusted(worktree, PATHS.roadmap, MB) ?? ''));
  const titles = new Set(given.tasks.map(({ title }) => title));
  const isRewording = ({ id, by, status }: Task) =>
    given.byId.get(id)?.by === by && given.byId.get(id)?.status === status && left.byId.get(id)?.by === by;
  const fresh = left.tasks.filter(
    (task) => !titles.has(task.title) && !(isRewording(task) && left.byId.get(task.id) === task),
  );
  const ids = new Map<string, string>();
  const taken = new Set(given.byId.keys());
  const tasks = fresh.map((task): NewTask => {
    const id = freeId(cleanId(task.id), (other) => taken.has(other));
    taken.add(id);
    ids.set(task.id, id);
    return {
      ...detached(task),
      id,
      status: 'proposed',
      by: 'kelix',
      parent: undefined,
      notes: { ...task.notes, diagnosis: undefined },
    };
  });
  for (const task of tasks) task.deps = task.deps.map((dep) => ids.get(dep) ?? dep);

  const merged = parseBacklog(editBacklog(given, [], tasks));
  const { phases, findings } = parseRoadmap(roadmap);
  const idsOf = (list: Phase[]) => list.flatMap(({ id, requirements }) => [id, ...requirements.map((one) => one.id)]);
  const old = idsOf(parseRoadmap(oldRoadmap).phases);
  const linesOf = (text: string) =>
    plain(normalised(text))
      .split('\n')
      .map((line) => line.trim());
  // A roadmap may still hold the example that `init` once wrote.
  const kept = new Set([...linesOf(roadmap), ...linesOf(asset('assets/example-roadmap.md'))]);
  const cross = crossFindings({ phases, findings }, merged);
  const isNew = ({ task = '' }: Finding) => taken.has(task) && !given.byId.has(task);
  const unreadable = left.findings.filter(
    (finding) => finding.rule !== 'duplicate_id' && isError(finding) && ids.has(finding.task ?? ''),
  );
  const all = [
    ...unreadable,
    ...[...lintBacklog(merged), ...cross.backlog].filter(isNew),
    ...findings,
    ...cross.roadmap.filter(({ message }) => !old.some((id) => message.endsWith(` ${id}`))),
  ];
  const problems = [
    ...(tasks.length ? [] : [`no_tasks: no task was added to ${planFile}`]),
    ...(phases.some(({ requirements }) => requirements.length)
      ? []
      : [`roadmap_empty: ${PATHS.roadmap} has no phase with a requirement`]),
    ...linesOf(oldRoadmap)
      .filter((line) => !kept.has(line))
      .map((line) => `roadmap_dropped: this line of the roadmap has to stay as it was: ${line}`),
    ...all.map(({ task, rule, message, fix }) => `${task ? `${task}: ` : ''}${rule}: ${message}; ${fix}`),
  ];
  return { tasks, roadmap, problems, phases: phases.map(({ id }) => id).filter((id) => !old.includes(id)) };
}
