import { lstatSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin, namesIn } from '../util/files.ts';

/** In the sandbox of a check, the checkout's own path leads to the worktree's files. */
export interface StandIn {
  checkout: string;
  worktree: string;
  /** The files and folders that git tracks in the checkout. */
  tracked: Set<string>;
}

export interface Mount {
  path: string;
  args: string[];
}

const OWNERS = ['.git', '.kelix'];

/** Links to the worktree for the code, and the owner's own files for the rest and on the way to `needed`. */
export function standInMounts({ checkout, worktree, tracked }: StandIn, needed: string[]): Mount[] {
  const lay = (folder: string): Mount[] =>
    namesIn(join(checkout, folder)).flatMap((name) => {
      const [path, twin] = [join(checkout, folder, name), join(worktree, folder, name)];
      const stat = lstatSync(path, { throwIfNoEntry: false });
      const isCode = lstatSync(twin, { throwIfNoEntry: false }) || tracked.has(join(folder, name));
      const link = (target: string) => ({ path, args: ['--symlink', target, path] });
      if (OWNERS.includes(name) || !isCode || needed.includes(path))
        return stat?.isSymbolicLink() ? link(readlinkSync(path)) : { path, args: ['--ro-bind-try', path, path] };
      const holdsNeeded = stat?.isDirectory() && needed.some((inner) => isWithin(path, inner));
      return holdsNeeded && isFolder(twin) ? lay(join(folder, name)) : link(twin);
    });
  return [{ path: checkout, args: ['--tmpfs', checkout] }, ...lay('')];
}

const isFolder = (path: string) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory();
