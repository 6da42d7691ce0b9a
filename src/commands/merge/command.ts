import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { loadConfig } from '../../config/load.ts';
import { Checkout } from '../../git/checkout.ts';
import { processOwner } from '../../git/layout.ts';
import { endTree } from '../../process/tree.ts';
import { recover } from '../../run/recover.ts';
import { scrub } from '../../secrets/secrets.ts';
import { openJournal, requireRun } from '../../state/journal.ts';
import { withLock } from '../../state/lock.ts';
import { standingOf } from '../../state/merge-state.ts';
import { KelixError } from '../../util/errors.ts';
import { short } from '../../util/text.ts';
import { mergeRun } from './merge.ts';

const UNFINISHED = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'rebase-merge', 'rebase-apply'];

/** `kelix merge`. Says what it did. */
export async function mergeForOwner(root: string, runId: string | undefined, squash: boolean): Promise<string> {
  const planFile = loadConfig(root).loop.plan_file;
  const checkout = await Checkout.open(root);
  return withLock(root, 'merge', async () => {
    const journal = openJournal(requireRun(root, runId), { clean: scrub });
    const { id, branch, baseBranch, owner, end } = journal.state;
    const standing = await standingOf(checkout, journal.state, planFile);
    if (standing.kind === 'merged') return `Run ${id} is already merged.`;
    if (standing.kind === 'discarded')
      throw new KelixError(`the branch ${branch} was deleted, so there is nothing to merge.`, 1);
    if (UNFINISHED.some((name) => existsSync(join(checkout.gitDir, name))))
      throw new KelixError('a merge or rebase is under way in your checkout. Finish or abort it first.', 1);
    const current = await checkout.branch();
    if (
      current === branch ||
      (current !== baseBranch && !(await checkout.isAncestor(owner.head, await checkout.head())))
    ) {
      throw new KelixError(
        `you are on ${current ?? 'a detached HEAD'}, and the run started from ${baseBranch ?? short(owner.head)}. Switch to that first.`,
        1,
      );
    }
    if (!end) {
      await endTree({ mark: processOwner(root) });
      await recover(checkout, journal, planFile, true);
    }
    const commit = await mergeRun(checkout, journal, planFile, squash);
    if (!commit) return `Run ${id} has nothing to merge.`;
    return `${squash ? 'Squashed' : 'Merged'} ${branch} into ${current ?? 'HEAD'}, now at ${short(commit)}. \`kelix clean\` removes what the run left.`;
  });
}
