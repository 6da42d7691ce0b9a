import { findAddedSecrets } from '../../evidence/rules/secrets.ts';
import { scrub } from '../../secrets/secrets.ts';
import { KelixError } from '../../util/errors.ts';
import { shellQuote, some } from '../../util/text.ts';
import type { ScratchCopy } from '../scratch-copy.ts';

/** What the agent changed, once it is known to be nothing but plain files that `isAllowed`. */
export async function takeChanges(
  { workspace: { repository }, snapshot }: ScratchCopy,
  tree: string,
  isAllowed: (path: string) => boolean,
): Promise<{ tree: string; paths: string[] }> {
  const changes = await repository.diff(snapshot, tree);
  const refuse = (why: string) => new KelixError(`the agent's change is dropped: ${why}.`, 1);
  if (changes.length === 0) throw new KelixError('the agent changed nothing.', 1);
  const strays = changes.filter(
    ({ path, oldPath, kind, mode }) =>
      !isAllowed(path) || !isAllowed(oldPath) || kind === 'deleted' || !mode.startsWith('100'),
  );
  if (strays.length) throw refuse(`it may not change or delete ${some(strays.map(({ oldPath }) => oldPath))}`);
  const [secret] = await findAddedSecrets(repository, snapshot, changes);
  if (secret) throw refuse(secret.reason);
  return { tree, paths: changes.map(({ path }) => path) };
}

export interface Suggestion {
  branch: string;
  paths: string[];
}

/** Puts a change on a branch of its own, for the owner to review. */
export async function offer(
  { id, workspace: { repository, launcher }, snapshot }: ScratchCopy,
  kind: string,
  { tree, paths }: { tree: string; paths: string[] },
  message: string,
): Promise<Suggestion> {
  const branch = `${launcher.config.git.branch_prefix}${kind}-${id}`;
  await repository.publish(
    await repository.commit({ tree, parents: [snapshot], message: scrub(message) }),
    `refs/heads/${branch}`,
  );
  return { branch, paths };
}

/** The second works whether or not the owner commits their .kelix files. */
export const howToTake = ({ branch, paths }: Suggestion): string =>
  `  Review it:  git show ${branch}\n  Take it:    git restore --source ${branch} -- ${paths.map(shellQuote).join(' ')}`;
