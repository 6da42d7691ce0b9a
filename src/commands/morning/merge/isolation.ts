import type { Project } from '../../../project/project.ts';
import type { Journal } from '../../../state/journal.ts';
import { KelixError } from '../../../util/errors.ts';
import { type Terminal, withOpenRun } from '../open-run.ts';
import { filesForOwner, mergeRun } from './merge.ts';
import { planCheckoutMove, writeRecordFiles } from './move-checkout.ts';

/** How a run ends under `git.isolation = "branch"` or `"none"`. The checkout moves only if the owner has left it alone. */
export async function handOver(
  project: Project,
  journal: Journal,
  night: Pick<Terminal, 'halt' | 'progress'> & { verify: boolean },
): Promise<void> {
  const { root, checkout, config } = project;
  const { isolation } = config.git;
  const { state } = journal;
  if (isolation === 'worktree' || state.tip !== state.published || state.tip === state.ownerHead) return;
  const warn = (message: string) => journal.emit({ type: 'warning', message });
  try {
    const head = await checkout.head();
    if (head !== state.ownerHead || (await checkout.branch()) !== state.baseBranch)
      throw new KelixError('it has moved since the run began');
    await withOpenRun(project, journal, night, async (run) => {
      if (isolation === 'none') return void (await mergeRun(run, { squash: false, warn }));
      const files = await filesForOwner(run);
      const { kept, apply } = await planCheckoutMove(project, head, state.tip);
      await apply(['switch', '--no-overwrite-ignore', state.branch]);
      writeRecordFiles(root, new Map([...kept, ...files]));
    });
  } catch (error) {
    if (!(error instanceof KelixError)) throw error;
    warn(`Your checkout was left as it is: ${error.message}`);
  }
}
