import { isKelixPath, PATHS } from '../config/paths.ts';
import type { FileEdits, Repository, TreeEntry } from './repository.ts';

export interface OwnerSide {
  head: string;
  /** `head` with the .kelix files as they stood on disk. */
  snapshot: string;
}

export interface Combined {
  tree: string;
  /** To be applied to `tree`. */
  files: FileEdits;
  conflicts: string[];
}

export const sameEntry = (a: TreeEntry | undefined, b: TreeEntry | undefined): boolean => a?.id === b?.id;

/**
 * Joins a run's work with what the owner did since `before`. Code merges by history. The .kelix files may never
 * have been committed, so they merge against the snapshot; where both sides changed the same lines the owner's win.
 */
export async function combine(
  repository: Repository,
  tip: string,
  before: OwnerSide,
  now: OwnerSide,
  planFile: string,
): Promise<Combined> {
  const rewritten = !(await repository.isAncestor(before.head, now.head));
  const code = rewritten
    ? await repository.mergeSince(before.head, tip, now.head)
    : await repository.merge(tip, now.head);
  const kelix = await repository.mergeSince(before.snapshot, tip, now.snapshot);
  const entriesOf = (commit: string) => repository.entries(commit, [PATHS.kelix, planFile]);
  const [have, merged, owners, runs] = await Promise.all([
    entriesOf(code.tree),
    entriesOf(kelix.tree),
    entriesOf(now.snapshot),
    entriesOf(tip),
  ]);
  const files: FileEdits = new Map();
  for (const path of new Set([...have.keys(), ...merged.keys()])) {
    const contested = kelix.conflicts.includes(path);
    const sides = path === planFile || path === PATHS.state ? [runs, owners] : [owners, runs];
    const wanted = contested ? (sides[0]?.get(path) ?? sides[1]?.get(path)) : merged.get(path);
    if (!sameEntry(wanted, have.get(path))) files.set(path, wanted ?? null);
  }
  return {
    tree: code.tree,
    files,
    conflicts: code.conflicts.filter((path) => !isKelixPath(path) && path !== planFile),
  };
}
