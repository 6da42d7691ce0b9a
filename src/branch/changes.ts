import { isRecordPath } from '../config/paths.ts';
import type { Repository } from '../git/repository.ts';
import type { Project } from '../project/project.ts';

// A squash may leave no trace in history but its content.

export interface ChangedCommit {
  id: string;
  /** When it was committed, in epoch milliseconds. */
  time: number;
  paths: string[];
}

/** One commit with the paths that it changes, or without those, all that a commit has and the branch lacks. */
export interface Change {
  commit: string;
  paths?: string[];
}

export interface Branch {
  tip: string;
  /** One of its commits from before the change. */
  since: string;
  /** Newest first. */
  commits: ChangedCommit[];
}

const MOST_TRIED = 10;

/** The commits that `git log` lists for these arguments, by id. */
export async function readChanged(repository: Repository, revisions: string[]): Promise<Map<string, ChangedCommit>> {
  const format = ['--format=%x01%H %ct', '--name-only', '-z', '--no-renames', '--diff-merges=first-parent'];
  const { text } = await repository.git(['log', '--no-show-signature', '--no-relative', ...format, ...revisions], {
    accept: [128],
  });
  const entries = text.split('\x01').slice(1);
  return new Map(
    entries.map((entry) => {
      const [header = '', ...paths] = entry.split(/\0\n?/).filter(Boolean);
      const [id = '', seconds] = header.split(' ');
      return [id, { id, time: Number(seconds) * 1000, paths: paths.map(repository.fromRoot) }];
    }),
  );
}

/**
 * The commit of a branch that brought a change: there it applies cleanly and changes nothing, and before it did not.
 * Neither a conflict nor an empty change is evidence.
 */
export async function whatBrought(
  { checkout, planFile }: Project,
  change: Change,
  { tip, since, commits }: Branch,
): Promise<{ commit: string; hasRecords: boolean } | undefined> {
  const from = change.paths
    ? await checkout.resolve(`${change.commit}^`)
    : await checkout.mergeBase(tip, change.commit);
  if (!from) return undefined;
  const isCode = (path: string) => !isRecordPath(path, planFile);
  const all = change.paths ?? (await checkout.changedPaths(from, change.commit));
  const paths = all.some(isCode) ? all.filter(isCode) : all;
  const touches = (...some: ChangedCommit[]) => paths.every((path) => some.some((one) => one.paths.includes(path)));
  if (paths.length === 0 || !touches(...commits)) return undefined;
  const lacking = async (commit: string) => {
    const { tree, conflicts } = await checkout.mergeSince(from, commit, change.commit, 'without drivers');
    return [...conflicts, ...(await checkout.changedPaths(commit, tree))];
  };
  const has = (lacks: string[]) => !lacks.some((path) => isCode(path) || paths.includes(path));
  const squashes = commits.filter((one) => touches(one)).slice(-MOST_TRIED);
  for (const [commit, before] of [...squashes.map(({ id }) => [id, `${id}^`] as const), [tip, since] as const]) {
    const lacks = await lacking(commit);
    if (has(lacks) && !has(await lacking(before))) return { commit, hasRecords: lacks.length === 0 };
  }
  return undefined;
}
