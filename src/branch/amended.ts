import { isRecordPath } from '../config/paths.ts';
import type { Repository } from '../git/repository.ts';
import type { Project } from '../project/project.ts';
import { type Branch, whatBrought } from './changes.ts';
import type { OwnCommit } from './own-commits.ts';

// The owner may put work into a commit that Kelix would otherwise leave out. These find it, as a commit with `since`.

/** What a merge holds beyond what git makes of its parents. */
export async function addedToMerge(repository: Repository, planFile: string, one: OwnCommit) {
  const { tree } = await repository.merge(`${one.commit}^`, `${one.commit}^2`);
  return beyond(repository, planFile, one, tree);
}

/** What a merged task's commit holds that the branch lacks, beyond the version that was merged there. */
export async function addedToLanding(project: Project, repository: Repository, one: OwnCommit, branch: Branch) {
  const { sent = [], task } = one.landing ?? {};
  if (sent.every((version) => version === one.commit)) return undefined;
  const isThere = async (commit: string) =>
    whatBrought(project, { commit, paths: await repository.changedPaths(`${commit}^`, commit) }, branch);
  const versions: string[] = [];
  for (const version of new Set(sent)) if (await repository.resolve(`${version}^{commit}`)) versions.push(version);
  // After a reviewer's edit the branch has none as it was sent, and the last one stands for it.
  let [merged] = versions;
  for (const version of versions.length > 1 ? versions.toReversed() : []) if (await isThere(version)) merged = version;
  if (!merged) return undefined;
  const { tree } = await repository.mergeSince(`${merged}^`, `${one.commit}^`, merged);
  const own = { commit: one.commit, merges: [], message: `Keep what was amended into ${task?.id}` };
  const added = await beyond(repository, project.planFile, own, tree);
  return added && !(await isThere(one.commit)) ? added : undefined;
}

/** Whether a task's commit holds anything but the change that landed. A mere rebase does not alter that. */
export async function isAmended(repository: Repository, planFile: string, one: OwnCommit): Promise<boolean> {
  const landed = one.landing?.sent.at(-1);
  if (landed === one.commit) return false;
  if (!landed || !(await repository.resolve(`${landed}^{commit}`))) return true;
  const { tree } = await repository.mergeSince(`${landed}^`, `${one.commit}^`, landed);
  return (await beyond(repository, planFile, one, tree)) !== undefined;
}

async function beyond(
  repository: Repository,
  planFile: string,
  one: OwnCommit,
  tree: string,
): Promise<OwnCommit | undefined> {
  if ((await repository.changedPaths(tree, one.commit)).every((path) => isRecordPath(path, planFile))) return undefined;
  return { ...one, since: await repository.commit({ tree, parents: [], message: 'without what was added' }) };
}
