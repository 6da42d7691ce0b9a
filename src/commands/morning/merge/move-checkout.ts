import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { readOwner } from '../../../branch/owner.ts';
import { isRecordPath } from '../../../config/paths.ts';
import { porcelain } from '../../../git/porcelain.ts';
import type { Project } from '../../../project/project.ts';
import type { RecordFiles } from '../../../records/records.ts';
import { KelixError } from '../../../util/errors.ts';
import { remove, writeAtomic } from '../../../util/files.ts';
import { some } from '../../../util/text.ts';

interface CheckoutMove {
  /** Kelix's files that the commit changes, as they are on disk. Afterwards they are the caller's to write. */
  kept: RecordFiles;
  /** Those of them that git would stop at, since the owner has not committed them. It passes them once they are staged. */
  staged: string[];
  /** Runs the git command that moves the checkout. */
  apply(command: string[]): Promise<void>;
}

/** Throws if uncommitted work is in the way. No tick reaches the owner's files before its work does. */
export async function planCheckoutMove(project: Project, head: string, commit: string): Promise<CheckoutMove> {
  const { root, checkout, planFile } = project;
  const changed = await checkout.changedPaths(head, commit);
  const dirty = new Set(await checkout.uncommitted());
  const inTheWay = changed.filter((path) => !isRecordPath(path, planFile) && dirty.has(path));
  if (inTheWay.length)
    throw new KelixError(
      `the run changed ${some(inTheWay)}, where you have uncommitted changes. Nothing was merged. Commit or stash them, then run \`kelix merge\`.`,
      1,
    );
  const records = changed.filter((path) => isRecordPath(path, planFile));
  const ignored = await checkout.ignored(records);
  const staged = records.filter((path) => dirty.has(path) || ignored.includes(path));
  const apply = async (command: string[]) => {
    try {
      await checkout.stage(commit, staged);
      await porcelain(root, command);
    } catch (error) {
      await checkout.stage('HEAD', staged);
      throw error;
    }
  };
  return { kept: new Map(records.map((path) => [path, readFile(join(root, path))])), staged, apply };
}

export async function requireUnmoved({ checkout }: Project, branch: string | null, head: string): Promise<void> {
  const now = await readOwner(checkout);
  if (now.branch !== branch || now.head !== head)
    throw new KelixError('your checkout moved while the merge was checked, so Kelix left it as it is. Try again.', 1);
}

export const fastForward = (commit: string): string[] => [
  'merge',
  '--ff-only',
  '--no-overwrite-ignore',
  '--no-autostash',
  commit,
];

/** Those of the files that are not on disk as they are. */
export const unwritten = (root: string, files: RecordFiles): RecordFiles =>
  new Map(
    [...files].filter(([path, file]) => {
      const now = readFile(join(root, path));
      return now && file ? !now.bytes.equals(file.bytes) : now !== file;
    }),
  );

/** Returns the paths that had to change. */
export function writeRecordFiles(root: string, files: RecordFiles): string[] {
  const differing = [...unwritten(root, files)];
  for (const [path, file] of differing) {
    if (file) writeAtomic(join(root, path), file.bytes, file.executable ? 0o755 : undefined);
    else remove(join(root, path));
  }
  return differing.map(([path]) => path);
}

const readFile = (path: string) =>
  statSync(path, { throwIfNoEntry: false })?.isFile() ? { bytes: readFileSync(path) } : null;
