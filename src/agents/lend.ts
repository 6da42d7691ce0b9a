import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { KelixError } from '../util/errors.ts';
import { isWithin, readIfThere, remove, unlockFolders, writeFile } from '../util/files.ts';

/** Puts files into a worktree for one call. The returned function puts back what was there. */
export function lendFiles(worktree: string, files: Record<string, string> = {}): () => void {
  const top = () => realpathSync(worktree);
  // The repository, or the agent, may have put a link on the way that leads to the owner's files.
  const isInside = (path: string): boolean =>
    existsSync(path)
      ? isWithin(top(), realpathSync(path))
      : !lstatSync(path, { throwIfNoEntry: false }) && isInside(dirname(path));
  const before = Object.entries(files).map(([name, text]) => {
    const path = join(worktree, name);
    if (!isInside(path))
      throw new KelixError(
        `${name} leads out of the worktree through a link, so the command policy cannot be put there. Replace the link with a folder.`,
        1,
      );
    const old = readIfThere(path);
    writeFile(path, text);
    return { path, old };
  });
  return () => {
    if (before.length) unlockFolders(worktree);
    for (const { path, old } of before) {
      if (!existsSync(worktree) || !isInside(dirname(path))) continue;
      remove(path);
      if (old !== undefined) writeFile(path, old);
    }
  };
}
