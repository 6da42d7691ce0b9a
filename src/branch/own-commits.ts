import { type Backlog, checksOf, keyOf } from '../backlog/task.ts';
import { isRecordPath } from '../config/paths.ts';
import type { Repository } from '../git/repository.ts';
import type { Landing, RunState } from '../state/state.ts';
import type { Pick } from './restack.ts';
import { readCommits } from './trailers.ts';

/** A commit of the run branch that the owner's branch lacks. */
export interface OwnCommit extends Pick {
  merges: string[];
  isRecords: boolean;
  /** Set for a task's commit. */
  landing?: Landing & { iteration: number };
}

/** Oldest first, along the first parents. Trailers tell whose each is, since the owner may have rebased them. */
export async function ownCommits(
  repository: Repository,
  state: RunState,
  backlog: Backlog,
  planFile: string,
): Promise<OwnCommit[]> {
  const range = ['--first-parent', state.tip, `^${state.ownerHead}`, '--'];
  const infos = new Map((await readCommits(repository, range)).map((info) => [info.id, info]));
  const amended = new Set<string>();
  for (const { id } of [...infos.values()].filter(({ isRecords, iterations }) => isRecords && iterations.length === 0))
    if ((await repository.changedPaths(`${id}^`, id)).some((path) => !isRecordPath(path, planFile))) amended.add(id);
  const { text } = await repository.git(['rev-list', '--reverse', '--parents', ...range]);
  return (text.match(/.+/g) ?? []).map((row) => {
    const [commit = '', , ...merges] = row.split(' ');
    const { runs = [], iterations = [], isRecords = false } = infos.get(commit) ?? {};
    const [iteration = 0, ...squashed] = iterations;
    const landing = runs.includes(state.id) && squashed.length === 0 ? state.landings.get(iteration) : undefined;
    if (amended.has(commit)) return { commit, merges, isRecords: false, isAmendedRecords: true };
    if (!landing?.onBranch) return { commit, merges, isRecords: isRecords && iterations.length === 0 };
    const checks = backlog.tasks.filter((task) => landing.finishes.includes(keyOf(task))).flatMap(checksOf);
    return { commit, merges, isRecords: false, checks, landing: { ...landing, iteration } };
  });
}

/** The keys of the tasks that a commit is for. */
export const keysOf = ({ landing }: OwnCommit): string[] =>
  landing
    ? [landing.task.key, landing.task.parentKey ?? [], landing.task.grandparentKey ?? [], landing.finishes].flat()
    : [];

/** The new id of each task's commit, as the journal keeps that. */
export const movedLandings = (commits: OwnCommit[], moved: Map<string, string>) =>
  commits.flatMap(({ commit, landing }) => {
    const now = moved.get(commit);
    return landing && now ? { iteration: landing.iteration, commit: now } : [];
  });
