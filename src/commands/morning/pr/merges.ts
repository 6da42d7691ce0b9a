import { Runs } from '../../../branch/runs.ts';
import { isOpen } from '../../../branch/standing.ts';
import { findForge } from '../../../forge/find-forge.ts';
import { remoteOf } from '../../../forge/remote.ts';
import type { Project } from '../../../project/project.ts';
import { type Journal, type Listener, openJournal } from '../../../state/journal.ts';
import type { OpenedPull } from '../../../state/state.ts';
import { KelixError } from '../../../util/errors.ts';

/** Asks the forge about the pull requests whose work git does not show as merged. */
export async function learnOfMerges(runs: Runs, listener: Listener): Promise<Runs> {
  let hasLearned = false;
  for (const run of await runs.open()) {
    const standing = await runs.standingOf(run);
    const pulls = run.state.pulls.filter(
      ({ merged, pushes }) => !merged && pushes.at(-1)?.iterations.some((iteration) => isOpen(standing, iteration)),
    );
    if (pulls.length === 0) continue;
    try {
      hasLearned = (await ask(runs.project, openJournal(run, listener), pulls)) || hasLearned;
    } catch (error) {
      // Without the forge git's word stands, and that errs toward "open".
      if (!(error instanceof KelixError)) throw error;
    }
  }
  return hasLearned ? Runs.of(runs.project) : runs;
}

async function ask({ root, checkout, config }: Project, journal: Journal, pulls: OpenedPull[]): Promise<boolean> {
  const { baseBranch } = journal.state;
  const forge = await findForge(root, config, remoteOf(checkout, baseBranch ?? '', pulls[0]?.remote));
  if (typeof forge === 'string') return false;
  for (const pull of pulls) {
    const merge = await forge.mergeOf(pull);
    // One that went into another task's branch reaches the base with that.
    if (merge?.base !== baseBranch) continue;
    // A reviewer may have added to the branch, and Kelix may have pushed to it since.
    const push =
      pull.pushes.findLast(({ commit }) => commit === merge.head) ??
      pull.pushes.findLast(({ at }, index) => index === 0 || at < merge.at);
    journal.emit({ type: 'pull_merged', number: pull.number, commit: merge.commit, pushed: push?.commit });
  }
  return pulls.some(({ merged }) => merged);
}
