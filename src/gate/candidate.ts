import type { Work } from '../call/job.ts';
import { isGeneratedPath, isKelixPath, isRecordPath, isRuntimePath, PATHS } from '../config/paths.ts';
import { submoduleViolation, type Violation } from '../evidence/rules/integrity.ts';
import { findAddedSecrets } from '../evidence/rules/secrets.ts';
import type { FileChange } from '../git/diff.ts';
import { GitOutputTooLarge, MAX_GIT_OUTPUT } from '../git/git.ts';
import { type FileEdits, FOLDER_MODE } from '../git/repository.ts';
import type { RunRepository } from '../git/run-repository.ts';
import { editsBetween, type FileEdit } from '../records/edits.ts';
import { scrub } from '../secrets/secrets.ts';
import type { IterationStarted } from '../state/events.ts';
import { isWithin, MB } from '../util/files.ts';
import { matcher } from '../util/glob.ts';
import { oneLine } from '../util/text.ts';

/** What an iteration left behind, with the task's files and Kelix's text apart. */
export interface Candidate {
  /** The tip or the held work that it started from, and the task's files as a commit on top of that. */
  from: string;
  commit: string;
  /** The tree of that commit. */
  ownTree: string;
  /** All of its files, Kelix's too. */
  tree: string;
  /** What it did to notes and skills. */
  edits: FileEdit[];
  /** Every change but those to the files that the runner generates. */
  changes: FileChange[];
  /** It changes something that is the task's work, and no mere note. */
  changedCode: boolean;
  /** Some of the changes are this iteration's own, and not an earlier attempt's. */
  touched: boolean;
  /** Rules that it breaks on any tip. */
  violations: Violation[];
  /** It may hold a secret, so it never enters the owner's repository. */
  confidential: boolean;
}

interface Left {
  started: IterationStarted;
  work: Pick<Work, 'tree' | 'editedSubmodules' | 'secrets'>;
  planFile: string;
  /** The task's `allow:` note. */
  allow: string[];
}

export async function candidateOf(repository: RunRepository, left: Left): Promise<Candidate> {
  const { started, work, planFile } = left;
  const from = started.held?.commit ?? started.from;
  const { head = from, task } = started;
  const { tree } = work;
  const message = scrub(oneLine(`attempt at ${task.id}: ${task.title}`));
  // The reviewer's tests are no part of the work, so whatever the agent did to them is undone. That comes before the
  // diff, which could take one for the new name of a deleted file.
  const reviewers = (started.sentBack ?? []).map(({ path }) => path);
  const undone = await repository.versionsIn(from, reviewers);
  const worked = undone.size
    ? await repository.commit({ tree: await repository.treeOf(tree), parents: [from], message, files: undone })
    : tree;
  const all = await repository.diff(head, worked).catch((error) => {
    if (!(error instanceof GitOutputTooLarge)) throw error;
  });
  if (!all) return tooLarge(from, await repository.commitWithTree({ parents: [from], message }));

  const dropped = new Set([
    ...all.filter((change) => isDropped(change, planFile)).map(({ path }) => path),
    ...reviewers,
  ]);
  const changes = all.filter(({ path }) => !dropped.has(path));
  const paths = [...new Set(changes.flatMap(({ path, oldPath }) => [path, oldPath]))];
  const workPaths = paths.filter(isWorkIn(left));
  const isRecord = (path: string) => isRecordPath(path, planFile);
  const allowed = await repository.withoutIgnored(from, workPaths.filter(isRecord));
  const files = new Map([
    ...(await recordsOf(repository, from, planFile)),
    ...(await repository.versionsIn(tree, allowed)),
    ...undone,
  ]);
  const found = await findAddedSecrets(repository, head, changes);
  const isFurther = ({ path }: Violation) => !dropped.has(path) && !found.some((one) => one.path === path);
  const secrets = [...found, ...(work.secrets?.filter(isFurther) ?? [])];
  const own = started.tree === head ? paths : await repository.changedPaths(started.tree, tree);
  const { commit, tree: ownTree } = await repository.commitWithTree({
    tree: await repository.treeOf(tree),
    parents: [from],
    message,
    files,
  });
  return {
    from,
    commit,
    ownTree,
    tree,
    edits: paths.some(isRecord) ? await editsBetween(repository, { from: head, to: tree, planFile }) : [],
    changes,
    changedCode: workPaths.length > 0,
    touched: started.gateOnly || work.editedSubmodules.length > 0 || own.some((path) => !dropped.has(path)),
    violations: [...work.editedSubmodules.map((path) => submoduleViolation(path, 'edits files inside')), ...secrets],
    confidential: secrets.length > 0,
  };
}

/** Edits that put Kelix's text back as a commit has it. They name no file of the agent's, whose name need not be text. */
async function recordsOf(repository: RunRepository, commit: string, planFile: string): Promise<FileEdits> {
  const folder = (await repository.objects(commit, [PATHS.kelix])).get(PATHS.kelix);
  const isFolder = folder?.type === 'tree';
  const files = [...(isFolder ? [] : [PATHS.kelix]), ...(isKelixPath(planFile) ? [] : [planFile])];
  const edits = await repository.versionsIn(commit, files);
  return isFolder ? edits.set(PATHS.kelix, { mode: FOLDER_MODE, id: folder.id }) : edits;
}

/** Deleting the backlog, or putting a link in its place, is kept as a change so that the rules refuse it. */
const isDropped = ({ kind, path, mode }: FileChange, planFile: string): boolean =>
  isRuntimePath(path) ||
  (isGeneratedPath(path, planFile) && kind !== 'deleted' && kind !== 'renamed' && mode.startsWith('100'));

/** A file under .kelix/ is a task's work only if the owner's task says so, and memory never is. */
export function isWorkIn({ planFile, allow }: Pick<Left, 'planFile' | 'allow'>): (path: string) => boolean {
  const isAllowed = matcher(allow);
  return (path) =>
    !isRecordPath(path, planFile) ||
    (isAllowed(path) && !isGeneratedPath(path, planFile) && !isWithin(PATHS.memoryFolder, path));
}

function tooLarge(from: string, { commit, tree: ownTree }: { commit: string; tree: string }): Candidate {
  const reason = `it changes over ${MAX_GIT_OUTPUT / MB} MB, which is too much to check`;
  const violations = [{ path: '', reason, instead: 'Generated files belong in .gitignore' }];
  return {
    from,
    commit,
    ownTree,
    tree: commit,
    edits: [],
    changes: [],
    changedCode: true,
    touched: true,
    violations,
    confidential: true,
  };
}
