import { isRecordPath } from '../config/paths.ts';
import type { Repository } from '../git/repository.ts';
import type { OwnCommit } from './own-commits.ts';

// The owner may put work into a commit that Kelix would otherwise leave out. These find it, as a commit with `since`.

/** What a merge holds beyond what git makes of its parents. */
export async function addedToMerge(repository: Repository, planFile: string, one: OwnCommit) {
  const { tree } = await repository.merge(`${one.commit}^`, `${one.commit}^2`);
  return beyond(repository, planFile, one, tree);
}

/** What a task's commit holds beyond the change that landed or was pushed. */
export async function addedToLanding(repository: Repository, planFile: string, one: OwnCommit) {
  const { sent = one.commit, task } = one.landing ?? {};
  if (sent === one.commit || !(await repository.resolve(`${sent}^{commit}`))) return undefined;
  const { tree } = await repository.mergeSince(`${sent}^`, `${one.commit}^`, sent);
  const own = { commit: one.commit, merges: [], message: `Keep what was amended into ${task?.id}` };
  return beyond(repository, planFile, own, tree);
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
