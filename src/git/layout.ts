import { join } from 'node:path';
import { stateFolder } from '../config/paths.ts';
import { namesIn, removeLarge } from '../util/files.ts';
import { fileName, hash } from '../util/text.ts';
import type { Checkout } from './checkout.ts';
import { RunRepository } from './run-repository.ts';
import { Worktree } from './worktree.ts';

/** A run's private folder, outside the checkout: repo.git, and a folder for each worktree. */
export const workspaceOf = (root: string, runId: string): string => join(stateFolder(root), runId);

export const runRepositoryFolder = (root: string, runId: string): string => join(workspaceOf(root, runId), 'repo.git');

export const openRunRepository = (checkout: Checkout, runId: string): Promise<RunRepository> =>
  RunRepository.open(runRepositoryFolder(checkout.root, runId), checkout);

export const worktreeIn = (repository: RunRepository, name: string): Worktree =>
  new Worktree(repository, join(repository.gitDir, '../work', name), `kelix/${name}`);

export const workerWorktree = (workerId: string): string => `worker-${fileName(workerId)}`;

export async function removeWorktrees(root: string, runId: string): Promise<void> {
  const folder = join(workspaceOf(root, runId), 'work');
  for (const name of namesIn(folder)) await removeLarge(join(folder, name));
}

/** Marks the processes started for a checkout, by whichever runner. */
export const processOwner = (root: string): string => `kelix-${hash(root, 12)}`;
