import { readCommits } from '../../branch/trailers.ts';
import { eventsOf } from '../../state/events.ts';
import { readRun } from '../../state/journal.ts';
import { type OpenRun, type Terminal, withRestacker } from './open-run.ts';

// What has become of the branch that a run started from.

const tipOfBase = async ({ checkout, journal: { state } }: OpenRun): Promise<string> =>
  (state.baseBranch && (await checkout.tipOf(state.baseBranch))) || state.ownerHead;

/** If the owner has rewritten commits that the run builds on, the run goes onto the new ones. */
export async function followRewrite(run: OpenRun, terminal: Terminal, head?: string): Promise<void> {
  const { tip, ownerHead } = run.journal.state;
  const onto = head ?? (await tipOfBase(run));
  if (tip === ownerHead || (await run.checkout.isAncestor(ownerHead, onto))) return;
  await withRestacker(run, terminal, (restacker) => run.branch.rebase(onto, restacker, run.backlog.current));
}

/** The iterations whose work the base branch has already. A squash leaves no trailers, only the files. */
export async function iterationsInBase(run: OpenRun): Promise<Set<number>> {
  const { repository, checkout, journal } = run;
  const { id, base } = journal.state;
  const tip = await tipOfBase(run);
  const commits = await readCommits(repository, [`${base}..${tip}`, '--']);
  const found = commits.flatMap(({ runs, iterations, reverted }) => (runs.includes(id) && !reverted ? iterations : []));
  const tree = await repository.treeOf(tip);
  for (const { commit, iterations } of eventsOf(readRun(checkout.root, id)?.events ?? [], 'pushed')) {
    if (!(await repository.resolve(`${commit}^{commit}`))) continue;
    const merged = await repository.merge(tip, commit);
    const isEmpty = (await repository.changedPaths(`${commit}^`, commit)).length === 0;
    if (merged.tree === tree && merged.conflicts.length === 0 && !isEmpty) found.push(...iterations);
  }
  return new Set(found);
}
