import { isRecordPath } from '../config/paths.ts';
import type { Repository } from '../git/repository.ts';
import type { Landing, RunState } from '../state/state.ts';
import { readCommits } from './trailers.ts';

export const TAKE_IN = "kelix: take in the owner's new commits";

/** A commit of the run branch that the owner's branch lacks. */
export interface OwnCommit {
  commit: string;
  /** The other parents of a merge. */
  merges: string[];
  /** What its change is measured from, if not from its first parent. */
  since?: string;
  /** For its copy, if its own would be wrong. */
  message?: string;
  isRecords?: boolean;
  /** A records commit into which the owner has amended work. Only that work is wanted. */
  isAmendedRecords?: boolean;
  /** Kelix's merge of the owner's new commits. */
  isTakeIn?: boolean;
  /** Both are set for a task's commit. */
  iteration?: number;
  landing?: Landing;
}

/** Oldest first, along the first parents. Trailers tell whose each is, since the owner may have rebased them. */
export async function ownCommits(
  repository: Repository,
  planFile: string,
  state: RunState,
  baseTip = state.ownerHead,
): Promise<OwnCommit[]> {
  const range = ['--first-parent', state.tip, `^${state.ownerHead}`, `^${baseTip}`, '--'];
  const commits: OwnCommit[] = [];
  for (const { id: commit, parents, subject, runs, iterations, isRecords } of await readCommits(
    repository,
    range,
    'all',
  )) {
    const one = { commit, merges: parents.slice(1), isTakeIn: subject === TAKE_IN };
    const [iteration, ...squashed] = iterations;
    const landing = runs.includes(state.id) && squashed.length === 0 ? state.landings.get(iteration ?? -1) : undefined;
    if (landing?.onBranch) commits.unshift({ ...one, iteration, landing });
    else if (!isRecords || iteration !== undefined) commits.unshift(one);
    else {
      const paths = await repository.changedPaths(`${commit}^`, commit);
      const isAmendedRecords = paths.some((path) => !isRecordPath(path, planFile));
      commits.unshift({ ...one, isRecords: !isAmendedRecords, isAmendedRecords });
    }
  }
  return commits;
}

/** The keys of the tasks that a commit is for. */
export const keysOf = ({ landing }: Pick<OwnCommit, 'landing'>): string[] =>
  landing
    ? [landing.task.key, landing.task.parentKey ?? [], landing.task.grandparentKey ?? [], landing.finishes].flat()
    : [];

/** The new id of each task's commit, as the journal keeps that. */
export const movedLandings = (commits: OwnCommit[], moved: Map<string, string>) =>
  commits.flatMap(({ commit, iteration }) => {
    const now = moved.get(commit);
    return iteration !== undefined && now ? { iteration, commit: now } : [];
  });
