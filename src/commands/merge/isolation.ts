import { openRunRepository } from '../../git/layout.ts';
import { snapshotOwnerFiles } from '../../git/owner-files.ts';
import type { Plan } from '../../run/types.ts';
import type { Journal } from '../../state/journal.ts';
import { KelixError } from '../../util/errors.ts';
import { mergeRun, moveCheckout } from './merge.ts';

/** How a run ends under `git.isolation = "branch"` or `"none"`. The checkout moves only if the owner has left it alone. */
export async function handOver({ checkout, config }: Plan, journal: Journal): Promise<void> {
  const { isolation } = config.git;
  const { state } = journal;
  const planFile = config.loop.plan_file;
  if (isolation === 'worktree' || state.tip !== state.published || state.tip === state.owner.head) return;
  try {
    const head = await checkout.head();
    if (head !== state.owner.head || (await checkout.branch()) !== state.baseBranch)
      throw new KelixError('it has moved since the run began');
    if (isolation === 'none') return void (await mergeRun(checkout, journal, planFile, false));
    const repository = await openRunRepository(checkout, state.id);
    const edited = await repository.changedPaths(state.owner.snapshot, await snapshotOwnerFiles(repository, head));
    if (edited.length) throw new KelixError(`${edited[0]} was edited during the run`);
    await moveCheckout(checkout, head, state.tip, planFile, ['switch', '--no-overwrite-ignore', state.branch]);
  } catch (error) {
    if (!(error instanceof KelixError)) throw error;
    journal.emit({ type: 'warning', message: `Your checkout was left as it is: ${error.message}` });
  }
}
