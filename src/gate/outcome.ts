import { freeId } from '../backlog/edit.ts';
import { block, type TaskChange } from '../backlog/overlay.ts';
import type { AgentEdits } from '../backlog/reconcile.ts';
import { type Backlog, keyOf, type NewTask } from '../backlog/task.ts';
import type { Config } from '../config/schema.ts';
import { type IterationEnded, isCutShort } from '../state/events.ts';
import { costsAnAttempt, type RunState, workOn } from '../state/state.ts';
import { gist } from '../util/excerpt.ts';
import { count, lastLines, oneLine } from '../util/text.ts';

// What an iteration does to the backlog.

export interface Situation {
  task: NewTask;
  edits: AgentEdits;
  backlog: Backlog;
  state: RunState;
  loop: Config['loop'];
}

/** `finishes` are the keys of the tasks that its commit finishes. */
export function changesOnLanding({ task, edits, backlog, state, loop }: Situation, finishes: string[]): TaskChange[] {
  const filed = fileTasks(backlog, [...edits.subtasks, ...edits.proposed]);
  const landed = [...filed, ...finishes.map((key) => ({ kind: 'done' as const, key }))];
  if (edits.claimed) return landed;
  const steps = workOn(state, keyOf(task)).steps + 1;
  const isEndless = !state.goal && edits.subtasks.length === 0 && steps >= loop.max_steps_per_task;
  const endless = `${count(steps, 'step')} landed, but the agent never ticked the task. Tick it if it is done, or split it.`;
  const diagnosis = edits.blocked ?? (isEndless ? endless : undefined);
  return diagnosis ? [...landed, block(task, diagnosis)] : landed;
}

type Failure = Pick<IterationEnded, 'outcome' | 'reason' | 'output' | 'needs' | 'sentBack'>;

/** An iteration that landed nothing may still propose tasks or block its own. Only a split files subtasks. */
export function changesWithoutLanding(situation: Situation, failure: Failure): TaskChange[] {
  const { task, edits, backlog } = situation;
  if (isCutShort(failure.outcome)) return [];
  const filed = fileTasks(backlog, [...(failure.outcome === 'split' ? edits.subtasks : []), ...edits.proposed]);
  const diagnosis = edits.blocked ?? diagnoseLastAttempt(situation, failure);
  return diagnosis ? [...filed, block(task, diagnosis)] : filed;
}

/** Undefined while the task has attempts left. */
function diagnoseLastAttempt({ task, state, loop }: Situation, failure: Failure): string | undefined {
  const work = workOn(state, keyOf(task));
  if (state.goal || !costsAnAttempt(work, failure) || work.attempts + 1 < loop.max_attempts) return undefined;
  // An empty retry says less about the obstacle than the refusal before it.
  const earlier =
    failure.outcome === 'empty' ? work.failures.findLast(({ outcome }) => outcome === 'refused') : undefined;
  const { outcome, reason, output } = earlier ?? failure;
  const said =
    outcome === 'refused'
      ? gist(output ?? '', 3).replace(/^(FAILED .*)(?:\n( .*))?[\s\S]*/, '$1$2')
      : `it said: ${lastLines(output ?? '', 3)}`;
  const detail = output && outcome !== 'conflict' ? ` (${oneLine(said, 200)})` : '';
  return `${count(work.attempts + 1, 'attempt')} failed: ${reason}${detail}`;
}

/** Another worker, or an earlier attempt, may have filed the same task or used the same id. */
function fileTasks(backlog: Backlog, tasks: NewTask[]): TaskChange[] {
  const ids = new Map<string, string>();
  const isFiled = (task: NewTask) =>
    backlog.tasks.some(
      ({ title, parent, status }) => title === task.title && parent === task.parent && status !== 'done',
    );
  return tasks
    .filter((task) => !isFiled(task))
    .map((task) => {
      const id = freeId(task.id, (taken) => backlog.byId.has(taken) || [...ids.values()].includes(taken));
      const deps = task.deps.map((dep) => ids.get(dep) ?? dep);
      const parent = task.parent && (ids.get(task.parent) ?? task.parent);
      ids.set(task.id, id);
      return { kind: 'filed', task: { ...task, id, deps, parent } };
    });
}
