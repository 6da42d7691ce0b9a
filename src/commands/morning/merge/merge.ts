import { readBacklog } from '../../../backlog/file.ts';
import type { TaskChange } from '../../../backlog/overlay.ts';
import { readRoadmap } from '../../../backlog/roadmap.ts';
import { move } from '../../../branch/move.ts';
import type { OpenRun } from '../../../branch/open-run.ts';
import { readOwner } from '../../../branch/owner.ts';
import { openRunRepository } from '../../../git/layout.ts';
import type { RunRepository } from '../../../git/run-repository.ts';
import type { Project } from '../../../project/project.ts';
import { LiveBacklog } from '../../../records/live-backlog.ts';
import { type RecordFiles, Records } from '../../../records/records.ts';
import type { Journal } from '../../../state/journal.ts';
import { mergeCommit } from './commit.ts';
import { fastForward, planCheckoutMove, requireUnmoved, unwritten, writeRecordFiles } from './move-checkout.ts';
import { verifyMerge } from './verify.ts';

export interface Merged {
  /** Absent if the run has no commit. */
  commit?: string;
  /** The owner's files that were brought up to date, and that no commit holds. */
  uncommitted: string[];
}

/** Brings a run's work into the branch that is checked out, and then its records into the owner's files. */
export async function mergeRun(
  run: OpenRun,
  { squash, warn }: { squash: boolean; warn: (text: string) => void },
): Promise<Merged> {
  const { project, journal, repository } = run;
  const { checkout } = project;
  const { state } = journal;
  if (state.tip === state.ownerHead)
    return state.recordsLeftOut === 'no' ? { uncommitted: [] } : deliverRecords(project, journal);

  // Only records that passed the checks are committed. A retry that the owner has asked for since is their own edit.
  const commitsRecords = state.recordsLeftOut !== 'yes';
  const { branch, head = state.ownerHead } = await readOwner(checkout);
  const commit = await mergeCommit(run, { head, squash, commitsRecords, files: await filesForOwner(run) });
  await repository.copyToOwner(commit);
  await planCheckoutMove(project, head, commit);
  await verifyMerge(run, { commit, head, target: branch ?? 'your checkout' }, warn);

  // The checks may have taken minutes, in which the owner went on working.
  const files = await filesForOwner(run);
  const changing = [...unwritten(project.root, files).keys()];
  const { staged, kept, apply } = await planCheckoutMove(project, head, commit);
  await requireUnmoved(project, branch, head);
  const result = { type: 'merged', commit, into: branch ?? undefined, byHand: true, lacksRecords: true } as const;
  await move(journal, { branch, from: head, to: commit, staged, result }, () => apply(fastForward(commit)));
  writeRecordFiles(project.root, new Map([...kept, ...files]));
  journal.emit({ type: 'merged', commit, into: result.into });
  return { commit, uncommitted: await uncommittedOf(project, changing) };
}

/** For a run whose commits the owner has already, or that has none: writes its records into their files. */
export async function deliverRecords(project: Project, journal: Journal, changes: TaskChange[] = []): Promise<Merged> {
  const { root, checkout } = project;
  if (changes.length) journal.emit({ type: 'tasks_changed', changes });
  const repository = await openRunRepository(checkout, journal.state.id);
  const written = writeRecordFiles(root, await filesForOwner({ project, journal, repository }));
  journal.emit({ type: 'merged', commit: await checkout.head(), into: (await checkout.branch()) ?? undefined });
  return { uncommitted: await uncommittedOf(project, written) };
}

async function uncommittedOf({ checkout }: Project, paths: string[]): Promise<string[]> {
  const outside = new Set([...(await checkout.uncommitted()), ...(await checkout.ignored(paths))]);
  return paths.filter((path) => outside.has(path));
}

/** The owner's files as they stand now, with the run's outcomes and edits laid over them. */
export async function filesForOwner(run: { project: Project; journal: Journal; repository: RunRepository }) {
  const { project, journal, repository } = run;
  const { root, planFile } = project;
  const backlog = new LiveBacklog(
    { ...project, backlog: readBacklog(root, planFile), roadmap: readRoadmap(root) },
    journal,
  );
  backlog.takeRequests();
  const files: RecordFiles = new Map([
    ...(await Records.read(repository, journal)).edited(),
    ...backlog.files('owner'),
  ]);
  return files;
}
