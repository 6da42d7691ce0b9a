import { ancestorsOf, keyOf, type Task } from '../../backlog/task.ts';
import { postChange } from '../../project/requests.ts';
import { scrub } from '../../secrets/secrets.ts';
import type { BacklogEditor } from './editor.ts';

/** Opens a task again with a `revise:` note, which stays in the owner's backlog whatever becomes of the run. */
export function reviseTask(
  { view, owners, change }: BacklogEditor,
  task: Task,
  notes: Task['notes'] & { revise: string },
): void {
  const { backlog, backlogRun: run } = view;
  const granted = { allow: notes.allow, proof: notes.proof, revise: scrub(notes.revise) };
  const reopened = [...ancestorsOf(backlog, task).filter(({ status }) => status === 'done'), task];
  const ownVersion = (one: Task) => owners.tasks.find((other) => keyOf(other) === keyOf(one));
  const edits = reopened.flatMap((one) => {
    const own = ownVersion(one);
    if (!own) return [];
    return {
      task: own,
      status: own.status === 'ready' ? undefined : ('ready' as const),
      ...(one === task && { ...granted, diagnosis: '' }),
    };
  });
  change(
    edits,
    ownVersion(task) ? [] : [{ ...task, status: 'ready', notes: { ...task.notes, diagnosis: undefined, ...granted } }],
  );
  // Some ticks outlast a discarded run.
  if (!run || !(run.standing.isUndelivered || run.standing.run === 'discarded')) return;
  // A commit in the owner's own history would tick it again.
  for (const key of reopened.map(keyOf))
    postChange(run.folder, { kind: view.finishedInHistory.has(key) ? 'unticked' : 'reopened', key });
}
