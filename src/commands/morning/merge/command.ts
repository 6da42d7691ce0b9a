import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { undelivered } from '../../../branch/history.ts';
import { mergeStateOf } from '../../../branch/merge-state.ts';
import { Runs, requireOwnRun } from '../../../branch/runs.ts';
import { loadConfig } from '../../../config/load.ts';
import { Checkout } from '../../../git/checkout.ts';
import { processOwner } from '../../../git/layout.ts';
import { endTree } from '../../../process/tree.ts';
import { withLock } from '../../../project/lock.ts';
import { recover } from '../../../run/start/recover.ts';
import { eventsOf } from '../../../state/events.ts';
import { openJournal, readRun } from '../../../state/journal.ts';
import type { RunState } from '../../../state/state.ts';
import { KelixError } from '../../../util/errors.ts';
import { short, some } from '../../../util/text.ts';
import { followRewrite, iterationsInBase } from '../base.ts';
import { type OpenRun, type Terminal, takeUpRun } from '../open-run.ts';
import { deliverRecords, type Merged, mergeRun } from './merge.ts';

const UNFINISHED = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'rebase-merge', 'rebase-apply'];

export interface MergeOptions {
  runId?: string;
  squash?: boolean;
  force?: boolean;
}

/** `kelix merge`. Says what it did. */
export async function mergeForOwner(
  root: string,
  { runId, squash = false, force }: MergeOptions,
  terminal: Terminal,
): Promise<string> {
  const config = loadConfig(root);
  const planFile = config.loop.plan_file;
  const checkout = await Checkout.open(root);
  return withLock(root, 'merge', async () => {
    const journal = openJournal(
      await requireOwnRun(root, runId, 'work'),
      (event) => event.type === 'warning' && terminal.warn(event.message),
    );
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
    const run = await takeUpRun(checkout, config, journal);
    if (!force) await refuseUnderReview(run);
    await followRewrite(run, terminal, await checkout.head());
    const merged = describeMerge(await mergeRun(run, squash), { ...state, target, squash });
    const others = (await (await Runs.of(checkout, planFile)).open()).filter(
      (other) => other.state.baseBranch === state.baseBranch,
    );
    return [
      merged,
      ...others.map(
        (other) => `  Still open: ${other.state.branch}. \`kelix merge --run-id ${other.state.id}\` takes it.`,
      ),
    ].join('\n');
  });
}

/** Once some of a run has come in through its pull requests, a merge would take the rest past their review. */
async function refuseUnderReview(run: OpenRun): Promise<void> {
  const { id, landings } = run.journal.state;
  const inBase = await iterationsInBase(run);
  const pushed = eventsOf(readRun(run.checkout.root, id)?.events ?? [], 'pushed').flatMap(({ task, iterations }) =>
    task ? iterations : [],
  );
  const open = [...landings].filter(
    ([iteration, { onBranch }]) => onBranch && pushed.includes(iteration) && !inBase.has(iteration),
  );
  if (open.length === 0 || !pushed.some((iteration) => inBase.has(iteration))) return;
  const ids = some([...new Set(open.map(([, { task }]) => task.id))], 10);
  throw new KelixError(
    `some of this run came in through its pull requests, but not ${ids}. Merge and pull those first, or drop them. --force takes them without their review.`,
    1,
  );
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
