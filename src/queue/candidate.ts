import { isKelixPath, isRuntimePath, PATHS } from '../config/paths.ts';
import type { FileChange } from '../git/diff.ts';
import { GitOutputTooLarge, MAX_GIT_OUTPUT } from '../git/git.ts';
import type { Worktree } from '../git/worktree.ts';
import { MB } from '../util/files.ts';
import { findAddedSecrets } from './rules/inspect.ts';
import type { Violation } from './rules/integrity.ts';

/** The files that an iteration left behind. */
export interface Candidate {
  /** The commit that it started from. */
  from: string;
  tree: string;
  /** Without the agent's edits to the files that the runner writes. */
  changes: FileChange[];
  /** Paths of which the tip's version lands, whatever the agent did to them. */
  dropped: string[];
  /** Found while collecting it. */
  violations: Violation[];
  /** It may hold a secret, so it never enters the owner's repository. */
  confidential: boolean;
}

export async function collectCandidate(worktree: Worktree, from: string, planFile: string): Promise<Candidate> {
  const { repository } = worktree;
  const { tree, editedSubmodules } = await worktree.snapshot();
  const violations = editedSubmodules.map((path) => ({
    path,
    reason: `it edits files inside the submodule ${path}, which is read-only in a run`,
  }));
  let all: FileChange[];
  try {
    all = await repository.diff(from, tree);
  } catch (error) {
    if (!(error instanceof GitOutputTooLarge)) throw error;
    const reason = `it changes over ${MAX_GIT_OUTPUT / MB} MB, which is too much to check. Generated files belong in .gitignore`;
    return { from, tree, changes: [], dropped: [], violations: [{ path: '', reason }], confidential: true };
  }
  const isDropped = ({ kind, path, mode }: FileChange) =>
    isRuntimePath(path) ||
    ((path === planFile || path === PATHS.state) && kind !== 'deleted' && kind !== 'renamed' && mode.startsWith('100'));
  const changes = all.filter((change) => !isDropped(change));
  const secrets = await findAddedSecrets(repository, from, all);
  const landing = secrets.filter(({ path }) => changes.some((change) => change.path === path));
  return {
    from,
    tree,
    changes,
    dropped: all.filter(isDropped).map(({ path }) => path),
    violations: [...violations, ...landing],
    confidential: secrets.length > 0,
  };
}

/** A change to memory alone is never progress. */
export const changesCode = ({ changes }: Candidate, isAllowed: (path: string) => boolean): boolean =>
  changes.some(({ path }) => !isKelixPath(path) || (isAllowed(path) && !path.startsWith('.kelix/memory/')));
