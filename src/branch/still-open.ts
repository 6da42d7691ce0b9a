import { addedToLanding, addedToMerge } from './amended.ts';
import { readChanged } from './changes.ts';
import type { OpenRun } from './open-run.ts';
import { type OwnCommit, ownCommits } from './own-commits.ts';
import { isOpen, type Standing } from './standing.ts';

/** The commits to put onto a new base. A task whose merge the owner has undone comes back, ahead of the rest. */
export async function stillOpen(run: OpenRun, standing: Standing, baseTip: string): Promise<OwnCommit[]> {
  const { project, repository, journal } = run;
  const { state } = journal;
  const own = await ownCommits(repository, project.planFile, state, baseTip);
  const commits: OwnCommit[] = [...state.landings]
    .filter(([at, { mergedIn }]) => mergedIn && isOpen(standing, at) && !own.some(({ iteration }) => iteration === at))
    .map(([iteration, landing]) => ({ commit: landing.commit, merges: [], iteration, landing }));
  for (const one of own) {
    const wanted = await wantedOf(run, one, standing, baseTip);
    if (wanted) commits.push({ ...wanted, merges: [] });
  }
  return commits;
}

/** Of a merged task's commit, and of a merge of the base, only what the owner put into it is wanted. */
async function wantedOf(run: OpenRun, one: OwnCommit, standing: Standing, baseTip: string) {
  const { project, repository, journal } = run;
  const { ownerHead, base } = journal.state;
  const {
    iteration,
    merges: [other],
  } = one;
  if (one.isRecords) return undefined;
  if (iteration !== undefined && !isOpen(standing, iteration)) {
    const commits = [...(await readChanged(repository, [`${base}..${baseTip}`, '--'])).values()];
    return addedToLanding(project, repository, one, { tip: baseTip, since: base, commits });
  }
  const mergesBase =
    other && ((await repository.isAncestor(other, ownerHead)) || (await repository.isAncestor(other, baseTip)));
  return mergesBase ? addedToMerge(repository, project.planFile, one) : one;
}
