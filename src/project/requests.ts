import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { TaskChange } from '../backlog/overlay.ts';
import { PATHS } from '../config/paths.ts';
import { namesIn, parseJson, readIfThere, remove, writeJson } from '../util/files.ts';

// How the owner's commands reach a runner: through files, since only the runner writes its journal.

export type StopRequest = 'after-iteration' | 'now';

/** Any file named STOP is a request, so that `touch` works too. */
export function readStop(root: string): StopRequest | undefined {
  if (!statSync(join(root, PATHS.stop), { throwIfNoEntry: false })) return undefined;
  return parseJson<{ now?: boolean }>(readIfThere(join(root, PATHS.stop)))?.now ? 'now' : 'after-iteration';
}

export const setStop = (root: string, now: boolean): void => writeJson(join(root, PATHS.stop), { v: 1, now });

export const clearStop = (root: string): void => remove(join(root, PATHS.stop));

export function postChange(folder: string, change: TaskChange): void {
  writeJson(join(folder, 'inbox', `${Date.now()}-${process.pid}.json`), { v: 1, change });
}

/** Changes that the owner has asked for and the runner has yet to record. */
export function readInbox(folder: string): { file: string; change: TaskChange }[] {
  return namesIn(join(folder, 'inbox')).flatMap((name) => {
    const file = join(folder, 'inbox', name);
    const change = name.endsWith('.json') && parseJson<{ change: TaskChange }>(readIfThere(file))?.change;
    return change ? [{ file, change }] : [];
  });
}

export type PrimeRequest = 'rebase' | 'expire';

export const postPrimeRequest = (folder: string, request: PrimeRequest): void =>
  writeJson(join(folder, 'prime-request.json'), { v: 1, request });

export function takePrimeRequest(folder: string): PrimeRequest | undefined {
  const file = join(folder, 'prime-request.json');
  const request = parseJson<{ request: PrimeRequest }>(readIfThere(file))?.request;
  if (request) remove(file);
  return request;
}
