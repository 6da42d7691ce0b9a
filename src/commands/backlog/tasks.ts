import { cleanTitle } from '../../backlog/edit.ts';
import { requireTask } from '../../backlog/file.ts';
import { newTask, type Task } from '../../backlog/task.ts';
import { KelixError } from '../../util/errors.ts';
import { oneLine, some } from '../../util/text.ts';
import { type Grants, notesFor } from '../morning/retry.ts';
import { editOwnersBacklog } from './editor.ts';

// The owner's commands that change their backlog.

export interface TaskToAdd extends Grants {
  title: string;
  details?: string;
  priority?: number;
  deps?: string[];
  verify?: string;
}

export async function addTask(
  root: string,
  { title: typed, details, priority = 50, deps = [], verify, ...grants }: TaskToAdd,
): Promise<string> {
  if (!cleanTitle(typed)) throw new KelixError('the title is empty. Say what is to be done.');
  return editOwnersBacklog(root, ({ view, change }) => {
    const highest = view.backlog.tasks.reduce(
      (most, { id }) => Math.max(most, Number(/^T(\d{1,9})$/.exec(id)?.[1] ?? 0)),
      0,
    );
    // A task's line has no room for a long title, nor for line ends and runs of spaces.
    const title = oneLine(typed, 200);
    const whole = title === typed.trim() ? undefined : typed;
    const notes = { details: [whole, details].filter(Boolean).join('\n'), verify, ...notesFor(grants) };
    const task = newTask({
      id: `T${highest + 1}`,
      title,
      priority,
      deps: deps.map((id) => requireTask(view, id).id),
      notes,
    });
    change([], [task]);
    return `Added ${task.id}: ${title}`;
  });
}

/** Makes proposed tasks ready; all of them if no id is given. Returns a line for each. */
export async function promoteTasks(root: string, ids: string[]): Promise<string[]> {
  return editOwnersBacklog(root, ({ view, owners, change }) => {
    const proposed = view.backlog.tasks.filter(({ status }) => status === 'proposed');
    const named = ids.map((id) => requireTask(view, id));
    const wrong = named.find(({ status }) => status === 'blocked' || status === 'done');
    if (wrong)
      throw new KelixError(
        `${wrong.id} is ${wrong.status}, not proposed.${wrong.status === 'blocked' ? ' `kelix retry` unblocks it.' : ''}`,
      );
    const tasks = proposed.filter(
      (task) => ids.length === 0 || named.some(({ id }) => id === task.id || id === task.parent),
    );
    const own = (task: Task) => owners.byId.get(task.id);
    change(
      tasks.flatMap((task) => own(task) ?? []).map((task) => ({ task, status: 'ready' })),
      tasks.filter((task) => !own(task)).map((task) => ({ ...task, status: 'ready' })),
    );
    return tasks.map(({ id, title, notes, deps }) => {
      const waits = deps.filter(
        (dep) => view.backlog.byId.get(dep)?.status === 'proposed' && !tasks.some((other) => other.id === dep),
      );
      const remarks = [
        notes.verify && `it runs: ${notes.verify}`,
        notes.allow && `it may change: ${notes.allow}`,
        notes.proof && `its proof: ${notes.proof}`,
        waits.length && `it waits for ${some(waits)}, still proposed`,
      ];
      return [`${id} is ready: ${title}`, ...remarks.filter(Boolean)].join('\n  ');
    });
  });
}
