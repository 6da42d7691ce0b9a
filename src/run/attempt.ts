import type { RunRepository } from '../git/run-repository.ts';
import type { Candidate } from '../queue/candidate.ts';
import { scrub } from '../secrets/secrets.ts';
import type { Attempt, IterationStarted } from '../state/events.ts';
import { attemptsRef } from '../state/merge-state.ts';
import { oneLine } from '../util/text.ts';

/** Commits a candidate that did not land, where the owner can find it. One with a secret stays in the run repository. */
export async function keepAttempt(
  repository: RunRepository,
  runId: string,
  { iteration, task }: IterationStarted,
  candidate: Candidate,
  restore: string[],
): Promise<Attempt> {
  const message = scrub(oneLine(`attempt at ${task.id}: ${task.title}`));
  const commit = await repository.commit({ tree: candidate.tree, parents: [candidate.from], message });
  const ref = `${attemptsRef(runId)}/${iteration}`;
  if (candidate.confidential) await repository.git(['update-ref', ref, commit]);
  else await repository.publish(commit, `+${ref}`);
  return {
    commit,
    ref: candidate.confidential ? undefined : ref,
    restore: [...new Set([...restore, ...candidate.violations.map(({ path }) => path)])],
  };
}

/** An attempt's files on top of the tip, without the paths that broke a rule. Undefined if they no longer fit there. */
export async function resumeAttempt(
  repository: RunRepository,
  { commit, restore }: Attempt,
  tip: string,
  runnersFiles: string[],
): Promise<string | undefined> {
  const from = await repository.resolve(`${commit}^`);
  // The empty path stands for all of them.
  if (!from || restore.includes('') || !(await repository.isWhole(commit, from))) return undefined;
  const files = await repository.versionsIn(from, [...restore, ...runnersFiles]);
  const cleaned = await repository.commit({
    tree: await repository.treeOf(commit),
    parents: [from],
    message: 'resumed attempt',
    files,
  });
  if (from === tip) return repository.treeOf(cleaned);
  const { tree, conflicts } = await repository.mergeSince(from, tip, cleaned);
  return conflicts.length ? undefined : tree;
}
