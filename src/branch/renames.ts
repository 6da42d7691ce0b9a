import type { RunEvent } from '../state/events.ts';
import { timeOfRun } from '../state/journal.ts';
import type { RunState } from '../state/state.ts';
import type { Owner, Rename } from './owner.ts';

/** What the journal lacks if the owner has renamed the run's branch, or the one that it started from. */
export function renamingOf(state: RunState, { branches }: Owner, renames: Rename[]): RunEvent | undefined {
  // An earlier branch may have had the same name.
  const since = renames.filter(({ at }) => at >= Math.floor(timeOfRun(state.id) / 1000));
  const nameNow = (name: string) =>
    branches.has(name) ? name : (since.find(({ before }) => before === name)?.now ?? name);
  const baseBranch = state.baseBranch && nameNow(state.baseBranch);
  // `git branch -M` onto the base is a merge.
  const branch = state.mergedAs || nameNow(state.branch) === baseBranch ? state.branch : nameNow(state.branch);
  return branch === state.branch && baseBranch === state.baseBranch
    ? undefined
    : { type: 'renamed', branch, baseBranch };
}
