import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isGeneratedPath, isKelixPath, isRuntimePath, PATHS } from '../config/paths.ts';
import type { Repository } from '../git/repository.ts';
import type { RecordEdit } from '../state/events.ts';
import { KelixError } from '../util/errors.ts';
import { writeAtomic } from '../util/files.ts';

/** A change to a note, a skill or another file under .kelix/. A missing version is no file. */
export interface FileEdit {
  path: string;
  before?: Buffer;
  after?: Buffer;
  executable: boolean;
}

/** What changed under .kelix/ between two trees, apart from the files that the runner generates or git never holds. */
export async function editsBetween(
  repository: Repository,
  { from, to, planFile }: { from: string; to: string; planFile: string },
): Promise<FileEdit[]> {
  const paths = (await repository.changedPaths(from, to, [PATHS.kelix])).filter(
    (path) => isKelixPath(path) && !isRuntimePath(path) && !isGeneratedPath(path, planFile),
  );
  if (paths.length === 0) return [];
  const [before, after, entries] = await Promise.all([
    repository.objects(from, paths),
    repository.objects(to, paths),
    repository.entries(to, [PATHS.kelix]),
  ]);
  return paths.flatMap((path) => {
    const mode = entries.get(path)?.mode;
    if (mode && !mode.startsWith('100')) return [];
    const [old, now] = [before.get(path), mode ? after.get(path) : undefined];
    return {
      path,
      before: old?.type === 'blob' ? old.bytes : undefined,
      after: now?.bytes,
      executable: mode === '100755',
    };
  });
}

/** Saves both versions in a run's folder, and gives what its journal holds of the edit. */
export function storeEdit(runFolder: string, { path, before, after, executable }: FileEdit): RecordEdit {
  const store = (bytes: Buffer | undefined) => {
    if (!bytes) return null;
    const hash = createHash('sha256').update(bytes).digest('hex');
    if (!existsSync(versionFile(runFolder, hash))) writeAtomic(versionFile(runFolder, hash), bytes);
    return hash;
  };
  return { path, before: store(before), after: store(after), executable };
}

export function loadEdit(runFolder: string, { path, before, after, executable }: RecordEdit): FileEdit {
  const load = (hash: string | null) => {
    if (hash === null) return undefined;
    const file = versionFile(runFolder, hash);
    if (existsSync(file)) return readFileSync(file);
    throw new KelixError(`${file}, a version of ${path}, is missing. Put it back, or use \`kelix run --fresh\`.`, 1);
  };
  return { path, before: load(before), after: load(after), executable };
}

const versionFile = (runFolder: string, hash: string) => join(runFolder, 'records', hash);
