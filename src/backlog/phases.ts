import type { Phase, Roadmap } from './roadmap.ts';
import type { Backlog } from './task.ts';

export interface Position {
  milestone: string;
  phase: string;
  requirements: { id: string; text: string; coverage: 'covered' | 'in-progress' | 'uncovered' }[];
}

/** The phase that a STATE.md names. */
export const phaseIn = (state: string | undefined): string | undefined =>
  /^[\s\uFEFF]*[-*+][ \t]*phase[ \t]*:[ \t]*(?!\(none\))(\S.*?)\s*$/im.exec(state ?? '')?.[1];

/** Where the work stands: the first phase, from `start` on, that done tasks do not cover. The last phase stays. */
export function positionOf({ phases }: Roadmap, { tasks }: Backlog, start: string | undefined): Position | undefined {
  if (phases.length === 0) return start ? { milestone: '', phase: start, requirements: [] } : undefined;
  const named = new Set(tasks.flatMap(({ req }) => req));
  const met = new Set(tasks.flatMap(({ req, status }) => (status === 'done' ? req : [])));
  const isOpen = ({ id, requirements }: Phase) =>
    requirements.length
      ? requirements.some((one) => !met.has(one.id))
      : tasks.some(({ phase, status }) => phase === id && status !== 'done');
  const ahead = phases.slice(
    Math.max(
      0,
      phases.findIndex(({ id }) => id === start),
    ),
  );
  const { id, milestone, requirements } = (ahead.find(isOpen) ?? phases.at(-1)) as Phase;
  const coverageOf = (name: string) => (met.has(name) ? 'covered' : named.has(name) ? 'in-progress' : 'uncovered');
  return {
    milestone,
    phase: id,
    requirements: requirements.map((one) => ({ id: one.id, text: one.text, coverage: coverageOf(one.id) })),
  };
}

/** STATE.md. */
export function describeState(
  position: Position | undefined,
  backlog: Backlog,
  last: { task?: string; commit?: string },
): string {
  const { tasks } = backlog;
  const fields = {
    milestone: position?.milestone,
    phase: position?.phase,
    current_task: 'selecting',
    last_task: last.task,
    last_verified_commit: last.commit,
    done: tasks.filter(({ status }) => status === 'done').length,
    total: tasks.length,
  };
  const blockers = [
    ...(position?.requirements ?? [])
      .filter(({ coverage }) => coverage === 'uncovered')
      .map(({ id }) => `${id}: uncovered`),
    ...tasks.filter(({ status }) => status === 'blocked').map(({ id }) => `${id}: blocked`),
  ];
  const rows = Object.entries(fields).map(([key, value]) => `- ${key}: ${value ?? ''}`.trimEnd());
  return [
    '# Kelix state',
    '',
    ...rows,
    '- blockers:',
    ...(blockers.length ? blockers : ['(none)']).map((text) => `  - ${text}`),
    '',
  ].join('\n');
}
