import { cleanTitle } from '../../backlog/edit.ts';
import { requireTask } from '../../backlog/file.ts';
import { keyOf, newTask, type Task } from '../../backlog/task.ts';
import { scrub } from '../../secrets/secrets.ts';
import { postChange } from '../../state/requests.ts';
import { KelixError } from '../../util/errors.ts';
import { some } from '../../util/text.ts';
import { editOwnersBacklog } from './editor.ts';

// The owner's commands that change their backlog.

/** Unblocks a task, and hands its next attempt the owner's answer. */
export async function retryTask(root: string, id: string, note?: string): Promise<string> {
  return editOwnersBacklog(root, ({ view, owners, change }) => {
    const task = requireTask(view, id);
    if (task.status !== 'blocked')
      throw new KelixError(`${task.id} is ${task.status}, not blocked, so there is nothing to retry.`);
    const key = keyOf(task);
    const own = owners.tasks.find((one) => keyOf(one) === key);
    const inOwnFile = own?.status === 'blocked';
    if (inOwnFile)
      change([
        {
          task: own,
          status: 'ready',
          diagnosis: '',
          details: note && `Asked: ${own.notes.diagnosis ?? 'nothing'}\nThe owner's answer: ${note}`,
        },
      ]);
    if (view.run?.hasRecords)
      postChange(view.run.folder, { kind: 'reopened', key, note: inOwnFile ? undefined : note && scrub(note) });
    return `${task.id} is ready again. ${view.run?.live ? 'The live run will take it up.' : '`kelix run` takes it up.'}`;
  });
}

export interface TaskToAdd {
  title: string;
  details?: string;
  priority?: number;
  deps?: string[];
  verify?: string;
}

export async function addTask(
  root: string,
  { title, details, priority = 50, deps = [], verify }: TaskToAdd,
): Promise<string> {
  if (!cleanTitle(title)) throw new KelixError('the title is empty. Say what is to be done.');
  return editOwnersBacklog(root, ({ view, change }) => {
    const highest = view.backlog.tasks.reduce(
      (most, { id }) => Math.max(most, Number(/^T(\d{1,9})$/.exec(id)?.[1] ?? 0)),
      0,
    );
    const whole = cleanTitle(title).endsWith('…') ? title : undefined;
    const notes = { details: [whole, details].filter(Boolean).join('\n'), verify };
    const task = newTask({
      id: `T${highest + 1}`,
      title,
      priority,
      deps: deps.map((id) => requireTask(view, id).id),
      notes,
    });
    change([], [task]);
    return `Added ${task.id}: ${cleanTitle(title)}`;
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
        waits.length && `it waits for ${some(waits)}, still proposed`,
      ];
      return [`${id} is ready: ${title}`, ...remarks.filter(Boolean)].join('\n  ');
    });
  });
}
