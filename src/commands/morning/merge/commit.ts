import type { OpenRun } from '../../../branch/open-run.ts';
import { splitConflicts } from '../../../branch/run-branch.ts';
import { readCommits } from '../../../branch/trailers.ts';
import { isRecordPath } from '../../../config/paths.ts';
import { adviceToResolve } from '../../../git/advice.ts';
import type { RecordFiles } from '../../../records/records.ts';
import { KelixError } from '../../../util/errors.ts';
import { count, some } from '../../../util/text.ts';

interface MergeRequest {
  /** The commit that the owner has checked out. */
  head: string;
  squash: boolean;
  /** The owner's files as the merge leaves them. */
  files: RecordFiles;
  commitsRecords: boolean;
}

/** Makes the commit that the owner's branch moves to. No branch moves. */
export async function mergeCommit(run: OpenRun, request: MergeRequest): Promise<string> {
  const { project, journal, repository, records, committer } = run;
  const { head, squash, files, commitsRecords } = request;
  const { state } = journal;
  const { tip } = state;
  const { tree, conflicts } = await repository.merge(tip, head);
  const isRecord = (path: string) => isRecordPath(path, project.planFile);
  const inCode = splitConflicts(conflicts, project.planFile).code;
  if (inCode.length) {
    const advice = adviceToResolve(
      repository.source,
      state.branch,
      `git merge ${(await repository.source.branch()) ?? head}`,
    );
    throw new KelixError(
      `${state.branch} conflicts with your commits in ${some(inCode)}. Nothing was changed. ${advice}`,
      1,
    );
  }
  // An uncommitted edit to a file that the run has no version of stays uncommitted.
  const ofRun = new Set([
    ...(await repository.changedPaths(head, tree)).filter(isRecord),
    ...conflicts,
    ...files.keys(),
  ]);
  const committed = commitsRecords ? await repository.withoutIgnored(tip, [...ofRun]) : [];
  const edits = new Map([
    ...(await repository.versionsIn(head, conflicts)),
    ...(await repository.versionsIn(await records.layOver(head, files), committed)),
  ]);
  const draft = await repository.commit({ tree, parents: [tip], message: 'merge', files: edits });
  const isFastForward =
    !squash && (await repository.isAncestor(head, tip)) && (await repository.changedPaths(tip, draft)).length === 0;
  if (isFastForward) return tip;
  const message = await mergeMessage(run, { head, tip, squash });
  return committer.commit({ tree: await repository.treeOf(draft), parents: squash ? [head] : [head, tip], message });
}

/** A squash names its iterations, since nothing else in history would. */
export async function mergeMessage(
  { repository, journal }: OpenRun,
  { head, tip, squash }: { head: string; tip: string; squash: boolean },
): Promise<string> {
  const { id, branch } = journal.state;
  const commits = (await readCommits(repository, ['--no-merges', `${head}..${tip}`, '--'])).reverse();
  const subjects = commits.flatMap(({ subject, isRecords }) =>
    isRecords || subject.startsWith('kelix: ') ? [] : `- ${subject}`,
  );
  const title = squash ? `Kelix run ${id}: ${count(subjects.length, 'change')}` : `Merge branch '${branch}'`;
  const iterations = commits.flatMap((one) => (squash && one.runs.includes(id) && !one.reverted ? one.iterations : []));
  const trailers = [`Kelix-Run: ${id}`, ...iterations.map((iteration) => `Kelix-Iteration: ${iteration}`)];
  return `${title}\n\n${subjects.join('\n')}\n\n${trailers.join('\n')}`;
}
