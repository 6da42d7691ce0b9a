import type { Config } from '../../../config/schema.ts';
import type { Checkout } from '../../../git/checkout.ts';
import { openRunRepository } from '../../../git/layout.ts';
import { Records } from '../../../records/records.ts';
import type { Journal } from '../../../state/journal.ts';
import { KelixError } from '../../../util/errors.ts';
import { takeUpRun } from '../open-run.ts';
import { filesForOwner, mergeRun } from './merge.ts';
import { moveCheckout } from './move-checkout.ts';

/** How a run ends under `git.isolation = "branch"` or `"none"`. The checkout moves only if the owner has left it alone. */
export async function handOver(checkout: Checkout, config: Config, journal: Journal): Promise<void> {
  const { isolation } = config.git;
  const { state } = journal;
  if (isolation === 'worktree' || state.tip !== state.published || state.tip === state.ownerHead) return;
  try {
    const head = await checkout.head();
    if (head !== state.ownerHead || (await checkout.branch()) !== state.baseBranch)
      throw new KelixError('it has moved since the run began');
    if (isolation === 'none') return void (await mergeRun(await takeUpRun(checkout, config, journal), false));
    const records = await Records.read(await openRunRepository(checkout, state.id), journal);
    const files = filesForOwner(checkout, config, journal, records);
    const command = ['switch', '--no-overwrite-ignore', state.branch];
    await moveCheckout(checkout, { head, commit: state.tip, planFile: config.loop.plan_file, files, command });
  } catch (error) {
    if (!(error instanceof KelixError)) throw error;
    journal.emit({ type: 'warning', message: `Your checkout was left as it is: ${error.message}` });
  }
}
