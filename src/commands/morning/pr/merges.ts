import { Runs } from '../../../branch/runs.ts';
import { openForge } from '../../../forge/find-forge.ts';
import { remoteOf } from '../../../forge/remote.ts';
import type { Project } from '../../../project/project.ts';
import { type Journal, type Listener, openJournal, stamp } from '../../../state/journal.ts';
import type { OpenedPull } from '../../../state/state.ts';
import { KelixError } from '../../../util/errors.ts';

/** Asks the forge about the pull requests whose work git does not show as merged. */
export async function learnOfMerges(runs: Runs, listener: Listener): Promise<Runs> {
  let hasAsked = false;
  for (const run of await runs.withWork('open')) {
    const { landings, conflicts } = await runs.standingOf(run);
    const pulls = run.state.pulls.filter(
      ({ merged, pushes }) =>
        !merged && pushes.at(-1)?.iterations.some((iteration) => landings.get(iteration) !== 'merged'),
    );
    if (pulls.length === 0) continue;
    hasAsked = true;
    try {
      await ask(runs.project, openJournal(run, listener), pulls, conflicts.size > 0);
    } catch (error) {
      // Without the forge git's word stands. That errs toward "open", which shows as a conflict.
      if (!(error instanceof KelixError)) throw error;
      const message = `The forge could not be asked whether the run's pull requests are merged: ${error.message}`;
      if (conflicts.size) listener(stamp({ type: 'warning', message }));
    }
  }
  return hasAsked ? Runs.of(runs.project) : runs;
}

async function ask(project: Project, journal: Journal, pulls: OpenedPull[], conflicts: boolean): Promise<void> {
  const { baseBranch } = journal.state;
  const forge = await openForge(project, remoteOf(project.checkout, baseBranch ?? '', pulls[0]?.remote));
  for (const pull of pulls) {
    const { number, pushes } = pull;
    const { state, base, commit: head, mergedAs, closedAt } = await forge.stateOf(pull);
    const isClosed = state === 'closed';
    // A conflict goes to an agent only on the forge's fresh word that the work is not merged.
    if (isClosed !== (pull.isClosed ?? false) || (conflicts && !mergedAs))
      journal.emit({ type: 'pull_closed', number, isClosed });
    // One that went into another task's branch reaches the base with that.
    if (!mergedAs || base !== baseBranch) continue;
    // A reviewer may have added to the branch, and Kelix may have pushed to it since.
    const push =
      pushes.findLast(({ commit }) => commit === head) ??
      pushes.findLast(({ at }, index) => index === 0 || at < closedAt);
    journal.emit({ type: 'pull_merged', number, commit: mergedAs, pushed: push?.commit });
  }
}
