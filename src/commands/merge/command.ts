import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { loadConfig } from '../../config/load.ts';
import { Checkout } from '../../git/checkout.ts';
import { processOwner } from '../../git/layout.ts';
import { endTree } from '../../process/tree.ts';
import { recover } from '../../run/start/recover.ts';
import { undelivered } from '../../state/branch/history.ts';
import { mergeStateOf } from '../../state/branch/merge-state.ts';
import { Runs, requireRun } from '../../state/choose-run.ts';
import { openJournal } from '../../state/journal.ts';
import { withLock } from '../../state/lock.ts';
import type { RunState } from '../../state/state.ts';
import { KelixError } from '../../util/errors.ts';
import { short, some } from '../../util/text.ts';
import { type Terminal, takeUpRun, withRestacker } from '../morning/open-run.ts';
import { deliverRecords, type Merged, mergeRun } from './merge.ts';

const UNFINISHED = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'rebase-merge', 'rebase-apply'];

/** `kelix merge`. Says what it did. */
export async function mergeForOwner(
  root: string,
  runId: string | undefined,
  squash: boolean,
  terminal: Terminal,
): Promise<string> {
  const config = loadConfig(root);
  const planFile = config.loop.plan_file;
  const checkout = await Checkout.open(root);
  return withLock(root, 'merge', async () => {
    const journal = openJournal(
      await requireRun(root, runId, 'work'),
      (event) => event.type === 'warning' && terminal.warn(event.message),
    );
    const { state } = journal;
    const { id, branch } = state;
    const mergeState = await mergeStateOf(checkout, state, planFile);
    if (mergeState === 'merged' && !(await undelivered(checkout, state, planFile)))
      return `Run ${id} is already merged.`;
    if (mergeState === 'discarded')
      throw new KelixError(`the branch ${branch} was deleted, so there is nothing to merge.`, 1);
    const target = await requireTarget(checkout, state, runId !== undefined || mergeState === 'merged');
    if (!state.end) {
      await endTree({ mark: processOwner(root) });
      await recover(checkout, journal, planFile, mergeState === 'open');
    }
    if (mergeState === 'merged')
      return `Run ${id} is already merged.${uncommittedNote(await deliverRecords(checkout, config, journal))}`;
    const run = await takeUpRun(checkout, config, journal);
    const head = await checkout.head();
    if (state.tip !== state.ownerHead && !(await checkout.isAncestor(state.ownerHead, head)))
      await withRestacker(run, terminal, (restacker) => run.branch.rebase(head, restacker, run.backlog.current));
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

/** The name of what is checked out, if the run can be merged into that. */
async function requireTarget(
  checkout: Checkout,
  { id, branch, baseBranch, ownerHead }: RunState,
  isNamed: boolean,
): Promise<string> {
  if (UNFINISHED.some((name) => existsSync(join(checkout.gitDir, name))))
    throw new KelixError('a merge or rebase is under way in your checkout. Finish or abort it first.', 1);
  const current = await checkout.branch();
  const fits = current === baseBranch || (await checkout.isAncestor(ownerHead, await checkout.head()));
  const isOfAnother = baseBranch !== null && current !== baseBranch && (await checkout.tipOf(baseBranch)) !== undefined;
  if (fits && current !== branch && (isNamed || !isOfAnother)) return current ?? 'HEAD';
  const otherwise = fits && current !== branch ? `, or take it here with \`kelix merge --run-id ${id}\`` : '';
  throw new KelixError(
    `you are on ${current ?? 'a detached HEAD'}, and the run started from ${baseBranch ?? short(ownerHead)}. Switch to that first${otherwise}.`,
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
