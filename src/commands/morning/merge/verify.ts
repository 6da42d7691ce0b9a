import type { OpenRun } from '../../../branch/open-run.ts';
import { type OwnCommit, ownCommits } from '../../../branch/own-commits.ts';
import { splitConflicts } from '../../../branch/run-branch.ts';
import { detailsOf } from '../../../branch/trial.ts';
import { KelixError } from '../../../util/errors.ts';
import { shellQuote, short } from '../../../util/text.ts';

interface Merge {
  commit: string;
  /** The owner's commit, and the name of their branch. */
  head: string;
  target: string;
}

/** Throws unless the owner's branch may move to the merge. */
export async function verifyMerge(run: OpenRun, merge: Merge, warn: (text: string) => void): Promise<void> {
  const { commit, head, target } = merge;
  const trial = await run.trials.trial(commit, head, { what: `the merge into ${target}` });
  if (trial.kind === 'green') return;
  const { reason } = trial.failure;
  if (trial.kind === 'red already')
    return warn(
      `On the merge ${reason}. ${target} is red without the run too, so the checks cannot speak for it.${detailsOf(trial)}`,
    );
  const unchecked = '`kelix merge --no-verify` merges it unchecked.';
  if (trial.kind === 'no answer')
    throw new KelixError(
      `the merge could not be checked, since ${reason}. Nothing was merged.${detailsOf(trial)}\nMend that, and try again. ${unchecked}`,
      1,
    );
  const first = await firstRed(run, merge);
  const task = first?.landing?.task;
  const other = first ? `your commit ${short(first.commit)} on the run branch` : 'the run';
  const id = task && run.journal.state.goal === undefined && shellQuote(task.id);
  const ways = id
    ? `\`kelix retry ${id} --note "Make the checks pass"\` and \`kelix run\` have it mended, and \`kelix drop ${id}\` takes it off.`
    : `Mend it on ${target} or on ${run.journal.state.branch}.`;
  throw new KelixError(
    `${task ? `${task.id} (${task.title})` : other} would turn ${target} red: ${reason}. Nothing was merged.${detailsOf(trial)}\n${ways} ${unchecked}`,
    1,
  );
}

/** The first commit with which the owner's branch is red, found by halving. Undefined if that cannot be told. */
async function firstRed(run: OpenRun, { head, target }: Merge): Promise<OwnCommit | undefined> {
  const { project, repository, journal, trials } = run;
  const commits = await ownCommits(repository, project.planFile, journal.state, head);
  let suspects = commits.filter(({ isRecords, isTakeIn }) => !isRecords && !isTakeIn);
  let found: OwnCommit | undefined;
  while (suspects.length) {
    const at = Math.floor((suspects.length - 1) / 2);
    const suspect = suspects[at] as OwnCommit;
    const { tree, conflicts } = await repository.merge(suspect.commit, head);
    const { code, records } = splitConflicts(conflicts, project.planFile);
    if (code.length) return undefined;
    const files = await repository.versionsIn(head, records);
    const commit = await repository.commit({ tree, parents: [head], message: 'part of the merge', files });
    const what = `${target} with the run up to ${suspect.landing?.task.id ?? short(suspect.commit)}`;
    const { kind } = await trials.trial(commit, head, { what });
    if (kind === 'no answer') return undefined;
    found = kind === 'green' ? found : suspect;
    suspects = kind === 'green' ? suspects.slice(at + 1) : suspects.slice(0, at);
  }
  return found;
}
