import { join } from 'node:path';
import type { Work } from '../call/job.ts';
import { isRecordPath } from '../config/paths.ts';
import type { Candidate } from '../gate/candidate.ts';
import { runRepositoryFolder } from '../git/layout.ts';
import { attemptsRef } from '../git/refs.ts';
import type { RunRepository } from '../git/run-repository.ts';
import { type FileEdit, loadEdit, storeEdit } from '../records/edits.ts';
import { findSecrets, scrub } from '../secrets/secrets.ts';
import type { Attempt, IterationStarted } from '../state/events.ts';
import type { RunRecord } from '../state/journal.ts';
import { writeFile } from '../util/files.ts';
import { fileName } from '../util/text.ts';

/** Keeps a candidate that did not land where the owner can find it. One with a secret stays in the run repository. */
export async function keepAttempt(
  repository: RunRepository,
  { folder, state }: Pick<RunRecord, 'folder' | 'state'>,
  { iteration, candidate, restore = [] }: { iteration: number; candidate: Candidate; restore?: string[] },
): Promise<Attempt> {
  const { commit, confidential, violations, edits } = candidate;
  const ref = `${attemptsRef(state.id)}/${iteration}`;
  if (confidential) await repository.git(['update-ref', ref, commit]);
  else await repository.publish(commit, `+${ref}`);
  const unsafe = violations.map(({ path }) => path);
  // The journal does not scrub paths, so one that is itself a secret cannot be named there.
  const paths = [...restore, ...unsafe].map((path) => (findSecrets(path).length ? '' : path));
  return {
    commit,
    ref: confidential ? undefined : ref,
    restore: [...new Set(paths)],
    records: edits.filter(({ path }) => !unsafe.includes(path)).map((edit) => storeEdit(folder, edit)),
  };
}

/** Keeps a copy of the files that an ignore rule kept out of an iteration's work, and gives their paths. */
export function keepLeftOut(
  folder: string,
  { task }: IterationStarted,
  { leftOut = [] }: Pick<Work, 'leftOut'>,
): string[] {
  for (const { path, text } of leftOut)
    writeFile(join(folder, 'ignored', fileName(task.id), join('/', path)), scrub(text));
  return leftOut.map(({ path }) => path);
}

/** An attempt on top of the tip, without the paths that broke a rule. Undefined if it no longer fits there. */
export async function resumeAttempt(
  repository: RunRepository,
  { commit, restore, records = [], run }: Attempt,
  { tip, folder, planFile }: { tip: string; folder: string; planFile: string },
): Promise<{ commit: string; edits: FileEdit[] } | undefined> {
  if (run)
    await repository.git(['fetch', '--no-tags', runRepositoryFolder(repository.source.root, run), commit], {
      accept: [1, 128],
    });
  const from = await repository.resolve(`${commit}^`);
  if (!from || restore.includes('') || !(await repository.isWhole(commit, from))) return undefined;
  const inRecords = (await repository.changedPaths(from, commit)).filter((path) => isRecordPath(path, planFile));
  const cleaned = await repository.commit({
    tree: await repository.treeOf(commit),
    parents: [from],
    message: 'resumed attempt',
    files: await repository.versionsIn(from, [...restore, ...inRecords]),
  });
  const { tree, conflicts } = await repository.mergeSince(from, tip, cleaned);
  if (conflicts.length) return undefined;
  const edits = records.map((edit) => loadEdit(folder, edit));
  return {
    commit: await repository.commit({ tree, parents: [tip], message: 'resumed attempt' }),
    edits: edits.filter(({ path }) => !restore.includes(path)),
  };
}
