import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readStanding } from '../../../branch/facts.ts';
import type { OpenRun } from '../../../branch/open-run.ts';
import { readOwner } from '../../../branch/owner.ts';
import { Runs } from '../../../branch/runs.ts';
import { type Standing, tasksOf, underReview } from '../../../branch/standing.ts';
import type { Project } from '../../../project/project.ts';
import { describeUnpulled } from '../../../report/attention.ts';
import { continueJournal } from '../../../run/start/open.ts';
import type { Journal } from '../../../state/journal.ts';
import type { RunState } from '../../../state/state.ts';
import { KelixError } from '../../../util/errors.ts';
import { short, some } from '../../../util/text.ts';
import { followBaseByDay, standingNow, type Terminal, withOpenRun, withRuns } from '../open-run.ts';
import { mergeClear } from './clear.ts';
import { deliverRecords, type Merged, mergeRun } from './merge.ts';
import { describeWork, readOpenWork, type Work } from './open-work.ts';
import { adviceIfParted, takeUpstream } from './upstream.ts';

const UNFINISHED = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'rebase-merge', 'rebase-apply'];

export interface MergeOptions {
  runId?: string;
  clear?: boolean;
  squash?: boolean;
  force?: boolean;
  verify?: boolean;
}

/** `kelix merge`. Says what it did. */
export function mergeForOwner(project: Project, options: MergeOptions, terminal: Terminal): Promise<string> {
  const { runId, clear, verify } = options;
  if (clear && verify === false)
    throw new KelixError('--clear needs the checks to tell which tasks can go alone. Leave out --no-verify.');
  return withRuns(project, 'merge', terminal.show, async (runs) => {
    const record = await runs.requireOwn(runId, 'work');
    const { state } = record;
    const { id, branch } = state;
    const standing = await runs.standingOf(record);
    if (standing.run === 'discarded')
      throw new KelixError(`the branch ${branch} was deleted, so there is nothing to merge.`, 1);
    if (!standing.isUndelivered) return `Run ${id} is already merged.`;
    const target = await requireTarget(runs, state);
    if (clear && runs.owner.branch !== state.baseBranch)
      throw new KelixError(
        `--clear merges only into ${state.baseBranch ?? 'a detached HEAD'}, where the run started. Switch to that first.`,
        1,
      );
    const pulled = standing.run === 'open' && (await takeUpstream(runs, record));
    const journal = await continueJournal(runs, record, terminal.show);
    if (pulled) return pulled + (await afterPull(project, journal));
    if (standing.run === 'merged')
      return `Run ${id} is already merged.${uncommittedNote(await deliverRecords(project, journal, standing.changes))}`;
    const lines = await withOpenRun(project, journal, { ...terminal, verify }, (run) =>
      mergeOpenRun(run, runs, { ...options, target }, terminal),
    );
    const others = (await (await Runs.of(project)).withWork('open'))
      .filter((other) => other.state.baseBranch === state.baseBranch && other.state.id !== id)
      .map((other) => `  Still open: ${other.state.branch}. \`kelix merge --run-id ${other.state.id}\` takes it.`);
    return [...lines, ...others].join('\n');
  });
}

async function mergeOpenRun(
  run: OpenRun,
  runs: Runs,
  options: MergeOptions & { target: string },
  terminal: Terminal,
): Promise<string[]> {
  const { clear, squash = false, force, target } = options;
  const { state } = run.journal;
  const { warn } = terminal;
  const now = await standingNow(run);
  if (!force && (!clear || now.unpulled.length)) await refuseUnderReview(runs, state, now);
  run.backlog.takeRequests();
  const { work, commits } = await readOpenWork(run, now, force ? [] : underReview(state, now));
  const toRead = work.filter(({ reasons }) => reasons.length);
  if (toRead.length && clear) return [await mergeClear(run, { work, commits, squash, terminal })];
  if (toRead.length) await confirmUnread(toRead, toRead.length < work.length, terminal);
  // Another branch has the commits that the run builds on, or it would be no target.
  if (runs.owner.branch === state.baseBranch) await followBaseByDay(run, now);
  return [describeMerge(await mergeRun(run, { squash, warn }), { ...state, target, squash }), ...openRevisions(run)];
}

async function confirmUnread(toRead: Work[], hasClear: boolean, { tell, confirm }: Terminal): Promise<void> {
  tell(['This merge takes work that you should read:', ...toRead.map(describeWork)].join('\n'));
  if (await confirm('Merge it all the same?')) return;
  const otherwise = hasClear ? ', and `kelix merge --clear` takes only what is clear' : '';
  throw new KelixError(`nothing was merged. \`kelix report\` shows the work${otherwise}.`, 1);
}

async function afterPull(project: Project, journal: Journal): Promise<string> {
  const { run, isUndelivered } = await readStanding(project, journal.state, await readOwner(project.checkout));
  if (run === 'open') return '\n  The rest of the run is still open: `kelix pr` sends it.';
  return isUndelivered ? uncommittedNote(await deliverRecords(project, journal)) : '';
}

/** A merge would take a task that has a pull request of its own past its review. */
async function refuseUnderReview(runs: Runs, state: RunState, standing: Standing): Promise<void> {
  const idsOf = (iterations: number[]) => some(tasksOf(state, iterations), 10);
  if (standing.unpulled.length)
    throw new KelixError(describeUnpulled(state, standing.unpulled, await adviceIfParted(runs)), 1);
  const open = underReview(state, standing);
  if (open.length === 0) return;
  const what = standing.mergedIn.size
    ? `some of this run came in through its pull requests, but not ${idsOf(open)}`
    : `${idsOf(open)} went out for review with \`kelix pr --per-task\``;
  throw new KelixError(
    `${what}. Merge and pull those first, or take them off with \`kelix drop\`. --force takes them without their review.`,
    1,
  );
}

/** The name of what is checked out, if the run can be merged into that. */
async function requireTarget({ project, owner }: Runs, { branch, baseBranch, ownerHead }: RunState): Promise<string> {
  const { checkout } = project;
  if (UNFINISHED.some((name) => existsSync(join(checkout.gitDir, name))))
    throw new KelixError('a merge or rebase is under way in your checkout. Finish or abort it first.', 1);
  const current = owner.branch;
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

function openRevisions({ backlog, journal }: OpenRun): string[] {
  backlog.takeRequests();
  const landed = [...journal.state.landings.values()].flatMap(({ onBranch, task }) => (onBranch ? task.id : []));
  const ids = backlog.current.tasks
    .filter(({ id, status, notes }) => notes.revise && status !== 'done' && landed.includes(id))
    .map(({ id }) => id);
  return ids.length
    ? [`  The revision of ${some(ids, 10)} is still open: you have the work without it. \`kelix run\` makes it.`]
    : [];
}

const uncommittedNote = ({ uncommitted }: Merged): string =>
  uncommitted.length ? `\n  Brought up to date, but not committed: ${some(uncommitted)}` : '';
