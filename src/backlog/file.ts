import { join } from 'node:path';
import { KelixError } from '../util/errors.ts';
import { readText, type Text } from '../util/files.ts';
import { nearest } from '../util/text.ts';
import { parseBacklog } from './parse.ts';
import type { Backlog, Task } from './task.ts';

export interface BacklogFile extends Backlog {
  encoding: Text['encoding'];
}

export function readBacklog(root: string, file: string): BacklogFile | undefined {
  const content = readText(join(root, file));
  return content && { ...parseBacklog(content.text), encoding: content.encoding };
}

export function requireBacklog(root: string, file: string): BacklogFile {
  const backlog = readBacklog(root, file);
  if (!backlog) throw new KelixError(`there is no backlog at ${join(root, file)}. Run \`kelix init\` first.`);
  return backlog;
}

export function requireTask({ backlog, planFile }: { backlog: Backlog; planFile: string }, id: string): Task {
  const task =
    backlog.byId.get(id) ?? backlog.tasks.find((one) => one.id.toLowerCase() === id.toLowerCase() || one.title === id);
  if (task) return task;
  const guess = id.length > 3 && nearest(id, [...backlog.byId.keys()]);
  throw new KelixError(
    `${planFile} has no task ${id}. ${guess ? `Did you mean ${guess}?` : '`kelix status` lists the tasks.'}`,
  );
}
