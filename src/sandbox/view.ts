import { existsSync, lstatSync } from 'node:fs';
import { delimiter, dirname, join, relative } from 'node:path';
import { isWithin, movedPath, namesIn } from '../util/files.ts';

/** Where a process finds a worktree, and where the owner's files. Without the Linux sandbox, each is where it lies. */
export interface View {
  /** The tops of the two, and the files and folders that git tracks in the checkout. */
  checkout: string;
  worktree: string;
  tracked: Set<string>;
  /** The paths by which the process reaches them. */
  toCheckout: string;
  toWorktree: string;
}

/** Holds a worktree that is not shown at the checkout's path. Each sandbox has its own. */
export const IN_TMP = '/tmp/kelix-work';

const MOST_NEIGHBOURS = 1000;

/** A path that shows `from`, or else an empty folder. */
export interface Mount {
  flag: '--bind' | '--ro-bind' | '--tmpfs' | '--symlink';
  from?: string;
  path: string;
}

interface Needs {
  gitDir: string;
  /** The process is given a path of the owner's. Otherwise their untracked files are none of its business. */
  namesCheckout: boolean;
  /** The folders of PATH, if it may use the owner's Python environment. */
  programs: string;
}

/** The same mounts, with the worktree where the view has it, and what was in the checkout moved out of its way. */
export function withView(mounts: Mount[], view: View, needs: Needs): Mount[] {
  const { checkout, worktree, toCheckout, toWorktree } = view;
  const isWritable = mounts.some(({ flag, path }) => flag === '--bind' && path === worktree);
  const shown: Mount = { flag: isWritable ? '--bind' : '--ro-bind', from: worktree, path: checkout };
  if (toCheckout === checkout) return [...mounts, ...neighbours(view), { ...shown, path: toWorktree }];
  const [inside, outside] = [true, false].map((wanted) =>
    mounts.filter(({ path }) => isWithin(checkout, path) === wanted),
  ) as [Mount[], Mount[]];
  const inPlace = [
    ...inside.filter(({ flag }) => flag === '--bind'),
    ...pythonEnvironments(view, needs.programs).map((path): Mount => ({ flag: '--ro-bind', from: path, path })),
  ].filter(({ path }) => isOwnersFolder(view, path));
  const isNeeded = ({ flag, path }: Mount) => needs.namesCheckout || flag === '--bind' || isWithin(needs.gitDir, path);
  return [
    ...outside,
    { flag: '--tmpfs', path: dirname(toCheckout) },
    ...inside.filter(isNeeded).map((one) => ({ ...one, path: movedPath(one.path, checkout, toCheckout) })),
    ...(needs.namesCheckout ? [] : borrowedObjects(view)),
    shown,
    ...inPlace,
  ];
}

/** A project may depend on a folder beside it, which the checks find at the checkout's path. */
const neighbours = ({ checkout, toWorktree }: View): Mount[] => [
  // Checks share /tmp with their services, and bubblewrap before 0.9 refuses to make a link that is there.
  { flag: '--tmpfs', path: IN_TMP },
  ...namesIn(dirname(checkout))
    .map((name): Mount => ({ flag: '--symlink', from: join(dirname(checkout), name), path: join(IN_TMP, name) }))
    .filter(({ path }) => path !== toWorktree)
    .slice(0, MOST_NEIGHBOURS),
];

/** Outside the sandbox, the second path holds only links to git's objects. A submodule may keep its own in its folder. */
const borrowedObjects = (view: View, path = view.toCheckout): Mount[] => {
  if (!existsSync(path)) return [];
  if (!lstatSync(path).isSymbolicLink())
    return namesIn(path).flatMap((name) => borrowedObjects(view, join(path, name)));
  return [{ flag: '--ro-bind', from: movedPath(path, view.toCheckout, view.checkout), path }];
};

/** Their scripts name the interpreter by its full path. */
const pythonEnvironments = ({ checkout, toCheckout }: View, programs: string): string[] =>
  programs
    .split(delimiter)
    .map((folder) => dirname(movedPath(folder, toCheckout, checkout)))
    .filter(
      (path) => isWithin(checkout, path) && namesIn(path).some((name) => /^(pyvenv\.cfg|conda-meta)$/.test(name)),
    );

/** A mount leaves an empty folder in the worktree, which git does not see. */
function isOwnersFolder({ checkout, worktree, tracked }: View, path: string): boolean {
  const own = relative(checkout, path);
  return !tracked.has(own) && existsSync(`${path}/`) && namesIn(join(worktree, own)).length === 0;
}
