import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { loadConfig } from '../../config/load.ts';
import { Checkout } from '../../git/checkout.ts';
import { processOwner } from '../../git/layout.ts';
import { endTree } from '../../process/tree.ts';
import { recover } from '../../run/start/recover.ts';
import { undelivered } from '../../state/branch/history.ts';
import { mergeStateOf } from '../../state/branch/merge-state.ts';
import { openJournal, requireRun } from '../../state/journal.ts';
import { withLock } from '../../state/lock.ts';
import type { RunState } from '../../state/state.ts';
import { KelixError } from '../../util/errors.ts';
import { short, some } from '../../util/text.ts';
import { deliverRecords, type Merged, mergeRun } from './merge.ts';

const UNFINISHED = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'rebase-merge', 'rebase-apply'];

/** `kelix merge`. Says what it did. */
export async function mergeForOwner(
  root: string,
  runId: string | undefined,
  squash: boolean,
  warn: (message: string) => void,
): Promise<string> {
  const config = loadConfig(root);
  const planFile = config.loop.plan_file;
  const checkout = await Checkout.open(root);
  return withLock(root, 'merge', async () => {
    const journal = openJournal(requireRun(root, runId), (event) => event.type === 'warning' && warn(event.message));
    const { state } = journal;
    const { id, branch } = state;
    const mergeState = await mergeStateOf(checkout, state, planFile);
    if (mergeState === 'merged' && !(await undelivered(checkout, state, planFile)))
      return `Run ${id} is already merged.`;
    if (mergeState === 'discarded')
      throw new KelixError(`the branch ${branch} was deleted, so there is nothing to merge.`, 1);
    const target = await requireTarget(checkout, state);
    if (!state.end) {
      await endTree({ mark: processOwner(root) });
      await recover(checkout, journal, planFile, mergeState === 'open');
    }
    if (mergeState === 'merged')
      return `Run ${id} is already merged.${uncommittedNote(await deliverRecords(checkout, config, journal))}`;
    return describeMerge(await mergeRun(checkout, config, journal, squash), { ...state, target, squash });
  });
}

/** The name of what is checked out, if the run can be merged into that. */
async function requireTarget(checkout: Checkout, { branch, baseBranch, ownerHead }: RunState): Promise<string> {
  if (UNFINISHED.some((name) => existsSync(join(checkout.gitDir, name))))
    throw new KelixError('a merge or rebase is under way in your checkout. Finish or abort it first.', 1);
  const current = await checkout.branch();
  const fits = current === baseBranch || (await checkout.isAncestor(ownerHead, await checkout.head()));
  if (fits && current !== branch) return current ?? 'HEAD';
  throw new KelixError(
    `you are on ${current ?? 'a detached HEAD'}, and the run started from ${baseBranch ?? short(ownerHead)}. Switch to that first.`,
    1,
  );
}

function describeMerge(
  merged: Merged,
  { id, branch, target, squash }: RunState & { target: string; squash: boolean },
): string {
  const note = uncommittedNote(merged);
  if (!merged.commit) return `Run ${id} has ${note ? 'no commit' : 'nothing'} to merge.${note}`;
  return `${squash ? 'Squashed' : 'Merged'} ${branch} into ${target}, now at ${short(merged.commit)}. \`kelix clean\` removes what the run left.${note}`;
}

const uncommittedNote = ({ uncommitted }: Merged): string =>
  uncommitted.length ? `\n  Brought up to date, but not committed: ${some(uncommitted)}` : '';
