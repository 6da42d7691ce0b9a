import { type Backlog, keyOf, type Task } from '../backlog/task.ts';
import type { RunRepository } from '../git/run-repository.ts';
import { type FileEdit, loadEdit } from '../records/edits.ts';
import type { Attempt } from '../state/events.ts';
import { type ActiveHold, activeHolds, holdsFor } from '../state/holds.ts';
import type { Journal } from '../state/journal.ts';
import { workOn } from '../state/state.ts';
import { clearedAttempt } from '../state/way-through.ts';
import { resumeAttempt } from './attempt.ts';

export interface StartingFiles {
  /** The tip with the held work of the task's dependencies on it, and the iterations that made that. */
  held?: { commit: string; iterations: number[] };
  /** The commit that the agent finds, and the notes that come with it. */
  commit: string;
  edits: FileEdit[];
  /** The earlier attempt that they hold. If it is `finished`, it needs only the gate. */
  resumed?: Attempt;
}

/** What an iteration starts from. If held work no longer fits on the tip, it gives that instead. */
export async function startingFiles(
  repository: RunRepository,
  { state, folder }: Pick<Journal, 'state' | 'folder'>,
  { task, backlog, planFile }: { task: Task; backlog: Backlog; planFile: string },
): Promise<StartingFiles | { unfit: ActiveHold }> {
  const holds = holdsFor(task, activeHolds(state, backlog));
  const attempt = clearedAttempt(state, backlog, task) ?? workOn(state, keyOf(task)).carry;
  let base = state.tip;
  for (const hold of holds) {
    const { from, attempt: kept } = hold;
    const merged =
      (await repository.isWhole(kept.commit, from)) && (await repository.mergeSince(from, base, kept.commit));
    if (!merged || merged.conflicts.length) return { unfit: hold };
    base = await repository.commit({ tree: merged.tree, parents: [base], message: 'held work' });
  }
  const held = holds.length ? { commit: base, iterations: holds.map(({ iteration }) => iteration) } : undefined;
  const resumed = attempt && (await resumeAttempt(repository, attempt, { tip: base, folder, planFile }));
  if (resumed) return { held, ...resumed, resumed: attempt };
  const edits = holds.flatMap((hold) => hold.attempt.records ?? []).map((edit) => loadEdit(folder, edit));
  return { held, commit: base, edits };
}
