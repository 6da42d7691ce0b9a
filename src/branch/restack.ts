import { checksOf, keyOf } from '../backlog/task.ts';
import { isRecordPath } from '../config/paths.ts';
import { some } from '../util/text.ts';
import type { OpenRun } from './open-run.ts';
import type { OwnCommit } from './own-commits.ts';
import { splitConflicts } from './run-branch.ts';
import type { Red } from './trial.ts';

export interface Stack {
  tip: string;
  /** The new id of each commit, by its old one. */
  moved: Map<string, string>;
}

export interface Misfit {
  misfit: OwnCommit;
  reason: string;
  /** Set if it fits, but fails the checks. */
  red?: Red;
}

interface How {
  /** Where the commits go, for the owner: "on main", or "without T1". */
  where: string;
  /** The change is that commits were taken out, so each is compared with itself as it was. */
  isRemoval?: boolean;
  /** A base that is red by itself does not stand in the way. */
  mayBeRedAlready?: boolean;
}

/** Puts commits onto another base, and checks each task's again. The owner's need not pass. It moves no branch. */
export async function restack(run: OpenRun, base: string, commits: OwnCommit[], how: How): Promise<Stack | Misfit> {
  const stack = { tip: base, moved: new Map<string, string>() };
  const ofTasks = commits.filter(({ landing }) => landing);
  for (const one of commits) {
    const commit = await place(run, one, stack.tip);
    if (typeof commit !== 'string') return commit;
    const where = ofTasks.length > 1 ? `${how.where} (${ofTasks.indexOf(one) + 1} of ${ofTasks.length})` : how.where;
    const red = await check(run, one, { commit, parent: stack.tip }, { ...how, where });
    if (red) return { misfit: one, reason: red.failure.reason, red };
    stack.tip = commit;
    stack.moved.set(one.commit, commit);
  }
  return stack;
}

async function check(
  { trials, backlog }: OpenRun,
  { landing, commit: original }: OwnCommit,
  { commit, parent }: Record<'commit' | 'parent', string>,
  { where, isRemoval, mayBeRedAlready }: How,
): Promise<Red | undefined> {
  if (!landing) return undefined;
  const checks = backlog.current.tasks.filter((task) => landing.finishes.includes(keyOf(task))).flatMap(checksOf);
  const request = { what: `${landing.task.id} ${where}`, checks, without: isRemoval ? original : undefined };
  const trial = await trials.trial(commit, parent, request);
  return trial.kind === 'green' || (trial.kind === 'red already' && mayBeRedAlready) ? undefined : trial;
}

async function place(
  { project, repository, committer }: OpenRun,
  one: OwnCommit,
  tip: string,
): Promise<string | Misfit> {
  const { commit, merges, since, message, isAmendedRecords } = one;
  const parent = since ?? (await repository.resolve(`${commit}^`)) ?? tip;
  if (parent === tip) return commit;
  const { tree, conflicts } = await repository.mergeSince(parent, tip, commit);
  const { code, records } = splitConflicts(conflicts, project.planFile);
  if (code.length) return { misfit: one, reason: `it conflicts in ${some(code)}` };
  if (isAmendedRecords) {
    const paths = (await repository.changedPaths(parent, commit)).filter((path) =>
      isRecordPath(path, project.planFile),
    );
    const files = await repository.versionsIn(tip, paths);
    return committer.commit({ tree, parents: [tip], message: 'Keep what was amended into the records', files });
  }
  const files = await repository.versionsIn(commit, records);
  if (message)
    return tree === (await repository.treeOf(tip)) ? tip : committer.commit({ tree, parents: [tip], message, files });
  const content = await repository.commit({ tree, parents: [tip], message: 'picked', files });
  return committer.copy(commit, content, [tip, ...merges]);
}
