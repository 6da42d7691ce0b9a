import { join } from 'node:path';
import { editBacklog } from '../backlog/edit.ts';
import { type BacklogFile, requireBacklog } from '../backlog/file.ts';
import { keyOf, type Task } from '../backlog/task.ts';
import { decode, encode } from '../base/encoding.ts';
import { KelixError } from '../base/errors.ts';
import { writeAtomic } from '../base/files.ts';
import { nearest } from '../base/text.ts';
import { loadConfig } from '../config/load.ts';
import { postChange } from '../journal/requests.ts';
import { loadView, type View } from '../report/view.ts';
import { scrub } from '../security/secrets.ts';

// The owner's commands that change their backlog.

export interface Desk {
  view: View;
  /** The owner's own file, without the run's outcomes. */
  owners: BacklogFile;
  save(text: string): void;
}

export async function openDesk(root: string): Promise<Desk> {
  const file = loadConfig(root).loop.plan_file;
  const view = await loadView(root);
  const owners = requireBacklog(root, file);
  const save = (text: string) => {
    if (text === owners.text) return;
    // A legacy encoding is kept only while it can hold what is written.
    const fits =
      owners.encoding !== 'windows-1252' || decode(encode({ text, encoding: owners.encoding })).text === text;
    writeAtomic(join(root, file), encode({ text, encoding: fits ? owners.encoding : 'utf8' }));
  };
  return { view, owners, save };
}

export function requireTask({ backlog, planFile }: View, id: string): Task {
  const task =
    backlog.byId.get(id) ?? backlog.tasks.find((one) => one.id.toLowerCase() === id.toLowerCase() || one.title === id);
  if (task) return task;
  const guess = id.length > 3 && nearest(id, [...backlog.byId.keys()]);
  throw new KelixError(
    `${planFile} has no task ${id}. ${guess ? `Did you mean ${guess}?` : '`kelix status` lists the tasks.'}`,
  );
}

/** Unblocks a task, and hands its next attempt the owner's answer. */
export async function retryTask(root: string, id: string, note?: string): Promise<string> {
  const { view, owners, save } = await openDesk(root);
  const task = requireTask(view, id);
  if (task.status !== 'blocked')
    throw new KelixError(`${task.id} is ${task.status}, not blocked, so there is nothing to retry.`);
  const key = keyOf(task);
  const own = owners.tasks.find((one) => keyOf(one) === key);
  const inOwnFile = own?.status === 'blocked';
  if (inOwnFile)
    save(
      editBacklog(owners, [
        {
          task: own,
          status: 'ready',
          diagnosis: '',
          details: note && `Asked: ${own.notes.diagnosis ?? 'nothing'}\nThe owner's answer: ${note}`,
        },
      ]),
    );
  if (view.run?.standing === 'open')
    postChange(view.run.folder, { kind: 'reopened', key, note: inOwnFile ? undefined : note && scrub(note) });
  return `${task.id} is ready again. ${view.run?.live ? 'The live run will take it up.' : '`kelix run` takes it up.'}`;
}
