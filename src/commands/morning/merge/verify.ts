import type { OpenRun } from '../../../branch/open-run.ts';
import { splitConflicts } from '../../../branch/run-branch.ts';
import { detailsOf } from '../../../branch/trial.ts';
import type { Landing } from '../../../state/state.ts';
import { KelixError } from '../../../util/errors.ts';
import { shellQuote } from '../../../util/text.ts';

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
      `the merge could not be checked, since ${reason}. Nothing was changed.${detailsOf(trial)}\nMend that, and try again. ${unchecked}`,
      1,
    );
  const { task } = (await firstRed(run, merge)) ?? {};
  const id = task && run.journal.state.goal === undefined && shellQuote(task.id);
  const ways = id
    ? `\`kelix retry ${id} --note "Make the checks pass"\` and \`kelix run\` have it mended, and \`kelix drop ${id}\` takes it off.`
    : `Mend it on ${target} or on ${run.journal.state.branch}.`;
  throw new KelixError(
    `${task ? `${task.id} (${task.title})` : 'the run'} would turn ${target} red: ${reason}. Nothing was changed.${detailsOf(trial)}\n${ways} ${unchecked}`,
    1,
  );
}

/** The first task with which the owner's branch is red, found by halving. Undefined if that is no task's commit. */
async function firstRed(run: OpenRun, { head, target }: Merge): Promise<Landing | undefined> {
  const { project, repository, journal, trials } = run;
  let suspects = [...journal.state.landings.values()].filter((one) => one.onBranch && one.changedCode && !one.mergedIn);
  let found: Landing | undefined;
  while (suspects.length) {
    const at = Math.floor((suspects.length - 1) / 2);
    const landing = suspects[at] as Landing;
    const { tree, conflicts } = await repository.merge(landing.commit, head);
    const { code, records } = splitConflicts(conflicts, project.planFile);
    if (code.length) return undefined;
    const files = await repository.versionsIn(head, records);
    const commit = await repository.commit({ tree, parents: [head], message: 'part of the merge', files });
    const { kind } = await trials.trial(commit, head, {
      what: `whether it begins with ${landing.task.id} on ${target}`,
    });
    found = kind === 'green' ? found : landing;
    suspects = kind === 'green' ? suspects.slice(at + 1) : suspects.slice(0, at);
  }
  return found;
}
