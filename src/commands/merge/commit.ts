import { isKelixPath, isRecordPath } from '../../config/paths.ts';
import type { Checkout } from '../../git/checkout.ts';
import { parkedRef } from '../../git/refs.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import { readCommits } from '../../state/branch/trailers.ts';
import type { RecordFiles, Records } from '../../state/records/records.ts';
import type { RunState } from '../../state/state.ts';
import { KelixError } from '../../util/errors.ts';
import { count, some } from '../../util/text.ts';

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
}

/** Makes the commit that the owner's branch moves to. No branch moves. */
export async function mergeCommit(repository: RunRepository, request: MergeRequest): Promise<string> {
  const { state, head, planFile, squash, records, files, commitsRecords } = request;
  const { tip } = state;
  const { tree, conflicts } = await repository.mergeOnto(tip, head, state.ownerHead);
  const isRecord = (path: string) => isRecordPath(path, planFile);
  const inCode = conflicts.filter((path) => !isRecord(path));
  if (inCode.length) throw await conflictError(repository.source, inCode, request);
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
  await repository.publish(draft, `+${parkedRef(state.id)}`);
  const commit = await commitAsOwner(repository.source, `${draft}^{tree}`, request);
  await repository.source.git(['update-ref', '-d', parkedRef(state.id)]);
  return commit;
}

async function conflictError(
  checkout: Checkout,
  paths: string[],
  { state: { branch }, squash }: MergeRequest,
): Promise<KelixError> {
  const hasUncommitted = (await checkout.uncommitted()).some(isKelixPath);
  const first = hasUncommitted ? 'git add .kelix && git commit -m "Add Kelix\'s files" -- .kelix && ' : '';
  return new KelixError(
    `${branch} conflicts with your commits in ${some(paths)}. Nothing was changed. Resolve it with \`${first}git merge ${squash ? '--squash ' : ''}${branch}\`.`,
    1,
  );
}

/** With the owner's identity, and signed if they sign. */
async function commitAsOwner(checkout: Checkout, tree: string, request: MergeRequest): Promise<string> {
  const { state, head, squash } = request;
  const { name, email } = checkout.author;
  const sign = /^(true|yes|on|1)$/i.test(checkout.settings.get('commit.gpgsign') ?? '') ? ['-S'] : [];
  const parents = (squash ? [head] : [head, state.tip]).flatMap((parent) => ['-p', parent]);
  const { text } = await checkout.git(['commit-tree', ...sign, ...parents, tree], {
    input: await mergeMessage(checkout, request),
    settings: checkout.hasIdentity ? [] : [`user.name=${name}`, `user.email=${email}`],
  });
  return text;
}

async function mergeMessage(
  checkout: Checkout,
  { state: { id, branch, tip }, head, squash }: MergeRequest,
): Promise<string> {
  const commits = await readCommits(checkout, ['--no-merges', `${head}..${tip}`, '--']);
  const subjects = commits.reverse().flatMap(({ subject }) => (subject.startsWith('kelix: ') ? [] : `- ${subject}`));
  const title = squash ? `Kelix run ${id}: ${count(subjects.length, 'change')}` : `Merge branch '${branch}'`;
  return `${title}\n\n${subjects.join('\n')}\n\nKelix-Run: ${id}\n`;
}
