import { readCommits } from '../../../branch/trailers.ts';
import { isRecordPath } from '../../../config/paths.ts';
import { adviceToResolve } from '../../../git/advice.ts';
import type { Committer } from '../../../git/committer.ts';
import type { RunRepository } from '../../../git/run-repository.ts';
import type { RecordFiles, Records } from '../../../records/records.ts';
import type { RunState } from '../../../state/state.ts';
import { KelixError } from '../../../util/errors.ts';
import { count, some } from '../../../util/text.ts';

interface MergeRequest {
  state: RunState;
  /** The commit that the owner has checked out. */
  head: string;
  planFile: string;
  squash: boolean;
  records: Records;
  /** The owner's files as the merge leaves them. */
  files: RecordFiles;
  commitsRecords: boolean;
  committer: Committer;
}

const MERGE_REF = 'refs/kelix/merging';

/** Makes the commit that the owner's branch moves to. No branch moves. */
export async function mergeCommit(repository: RunRepository, request: MergeRequest): Promise<string> {
  const { state, head, planFile, squash, records, files, commitsRecords } = request;
  const { tip } = state;
  const { tree, conflicts } = await repository.merge(tip, head);
  const isRecord = (path: string) => isRecordPath(path, planFile);
  const inCode = conflicts.filter((path) => !isRecord(path));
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
  const message = await mergeMessage(repository, request);
  const parents = squash ? [head] : [head, tip];
  const commit = await request.committer.commit({ tree: await repository.treeOf(draft), parents, message });
  // Through a ref of its own, since the parked one may hold the run's newest work.
  await repository.publish(commit, `+${MERGE_REF}`);
  await repository.source.git(['update-ref', '-d', MERGE_REF]);
  return commit;
}

async function mergeMessage(
  repository: RunRepository,
  { state: { id, branch, tip }, head, squash }: MergeRequest,
): Promise<string> {
  const commits = await readCommits(repository, ['--no-merges', `${head}..${tip}`, '--']);
  const subjects = commits
    .reverse()
    .flatMap(({ subject, isRecords }) => (isRecords || subject.startsWith('kelix: ') ? [] : `- ${subject}`));
  const title = squash ? `Kelix run ${id}: ${count(subjects.length, 'change')}` : `Merge branch '${branch}'`;
  return `${title}\n\n${subjects.join('\n')}\n\nKelix-Run: ${id}`;
}
