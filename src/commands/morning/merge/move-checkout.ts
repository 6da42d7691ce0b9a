import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isRecordPath } from '../../../config/paths.ts';
import type { Checkout } from '../../../git/checkout.ts';
import { porcelain } from '../../../git/porcelain.ts';
import type { RecordFiles } from '../../../records/records.ts';
import { KelixError } from '../../../util/errors.ts';
import { remove, writeAtomic } from '../../../util/files.ts';
import { some } from '../../../util/text.ts';

interface Move {
  head: string;
  commit: string;
  planFile: string;
  /** What Kelix's files are to be on disk afterwards. Any other of them stays as it is. */
  files: RecordFiles;
  /** The git command that moves the checkout to `commit`. */
  command: string[];
}

/**
 * Moves the checkout, and returns those of Kelix's files that it wrote. git would stop at the owner's uncommitted
 * .kelix files, so they are written and staged first. If the move fails, they are put back.
 */
export async function moveCheckout(
  checkout: Checkout,
  { head, commit, planFile, files, command }: Move,
): Promise<string[]> {
  const { root } = checkout;
  const changed = await checkout.changedPaths(head, commit);
  const dirty = new Set(await checkout.uncommitted());
  const inTheWay = changed.filter((path) => !isRecordPath(path, planFile) && dirty.has(path));
  if (inTheWay.length)
    throw new KelixError(
      `the run changed ${some(inTheWay)}, where you have uncommitted changes. Nothing was changed. Commit or stash them, then run \`kelix merge\`.`,
      1,
    );
  const pathspecs = changed.filter((path) => isRecordPath(path, planFile)).map((path) => `:(literal)${path}`);
  const stage = (from: string) => pathspecs.length && porcelain(root, ['reset', '-q', from, '--', ...pathspecs]);
  const saved: RecordFiles = new Map([...files.keys()].map((path) => [path, readFile(join(root, path))]));
  try {
    const written = writeRecordFiles(root, files);
    await stage(commit);
    await porcelain(root, command);
    return written;
  } catch (error) {
    writeRecordFiles(root, saved);
    await stage('HEAD');
    throw error;
  }
}

/** Returns the paths that had to change. */
export function writeRecordFiles(root: string, files: RecordFiles): string[] {
  const differing = [...files].filter(([path, file]) => {
    const now = readFile(join(root, path));
    return now && file ? !now.bytes.equals(file.bytes) : now !== file;
  });
  for (const [path, file] of differing) {
    if (file) writeAtomic(join(root, path), file.bytes, file.executable ? 0o755 : undefined);
    else remove(join(root, path));
  }
  return differing.map(([path]) => path);
}

const readFile = (path: string) =>
  statSync(path, { throwIfNoEntry: false })?.isFile() ? { bytes: readFileSync(path) } : null;
