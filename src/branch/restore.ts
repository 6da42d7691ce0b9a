import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readBacklog } from '../backlog/file.ts';
import { block, changesBetween, type TaskChange } from '../backlog/overlay.ts';
import { parseBacklog } from '../backlog/parse.ts';
import { DROPPED, keyOf } from '../backlog/task.ts';
import { runFolder } from '../config/paths.ts';
import type { Checkout } from '../git/checkout.ts';
import { droppedRef } from '../git/refs.ts';
import { liveRunner } from '../project/lock.ts';
import type { Project } from '../project/project.ts';
import { editsBetween, storeEdit } from '../records/edits.ts';
import type { RunEvent } from '../state/events.ts';
import { journalFile, makeRunFolder, recordOf, stamp } from '../state/journal.ts';
import { type CommitInfo, readCommits } from './trailers.ts';

const RESTORED =
  'Its journal was gone, so this run was read back from its branch. Its costs, flags, proof and logs are lost.';

/** Reads a run back from its branch, if its journal is lost, as to `git clean -fdx`. */
export async function restoreRun({ root, checkout, planFile }: Project, id: string, branch: string) {
  if (liveRunner(root)?.runId === id) return undefined;
  // It may be a run of a linked worktree.
  const roots = (await checkout.worktrees()).map(({ path }) => join(path, checkout.prefix));
  if ([root, ...roots].some((one) => existsSync(journalFile(runFolder(one, id))))) return undefined;
  const events = (await eventsOfBranch(checkout, { id, branch, planFile })).map(stamp);
  const run = events.length ? recordOf(makeRunFolder(root, id), events) : undefined;
  return run && { ...run, unsaved: [...events] };
}

interface Lost {
  id: string;
  branch: string;
  planFile: string;
}

async function eventsOfBranch(checkout: Checkout, run: Lost): Promise<RunEvent[]> {
  const { id, branch } = run;
  const all = await readCommits(checkout, ['--fixed-strings', `--grep=Kelix-Run: ${id}`, `refs/heads/${branch}`, '--']);
  const [first] = all.reverse();
  const tip = await checkout.resolve(`refs/heads/${branch}`);
  if (!first || !tip) return [];
  const since = await readCommits(checkout, [`${first.id}^..${tip}`, '--']);
  const commits = since.reverse().filter(({ runs, reverted }) => runs.includes(id) && !reverted);
  const baseBranch = first.base ?? (await checkout.branch());
  const base = (await checkout.resolve(`${first.id}^`)) ?? first.id;
  const taken = await checkout.mergeBase(`refs/heads/${baseBranch}`, tip);
  const isMerged = taken && (await checkout.isAncestor(first.id, taken));
  const goal = first.task?.id === 'goal' ? first.subject.replace(/^goal: /, '') : undefined;
  const events: RunEvent[] = [
    { type: 'run_started', id, branch, base, baseBranch, goal },
    { type: 'session_started', workers: [], maxIterations: 0, commands: [], continued: false },
    { type: 'warning', message: RESTORED, lasting: true },
  ];
  for (const commit of commits) events.push(...(await eventsOfCommit(checkout, commit, run)));
  return [
    ...events,
    { type: 'tasks_changed', changes: await decidedSince(checkout, commits, run) },
    {
      type: 'tip_moved',
      commit: tip,
      why: 'was read back from its branch',
      adopted: tip,
      owner: { head: !taken || isMerged ? base : taken },
    },
    { type: 'session_ended', status: 'interrupted', reason: 'how it ended is no longer known' },
  ];
}

/** The drops and revisions that the owner has asked for, which no commit of the branch shows yet. */
async function decidedSince(
  checkout: Checkout,
  commits: CommitInfo[],
  { id, branch, planFile }: Lost,
): Promise<TaskChange[]> {
  const refs = await checkout.refs(droppedRef(id));
  const dropped = refs.length ? await readCommits(checkout, ['--no-walk', ...refs, '--']) : [];
  const recorded = parseBacklog((await checkout.read(`refs/heads/${branch}`, planFile)) ?? '');
  return (readBacklog(checkout.root, planFile)?.tasks ?? []).flatMap((task): TaskChange[] => {
    const key = keyOf(task);
    const [gone, isThere] = [dropped, commits].map((all) => all.find(({ finishes }) => finishes.includes(key)));
    if (gone && !isThere) return [block(task, `${DROPPED}. \`git show ${gone.id}\` has its work.`)];
    return task.notes.revise === recorded.byId.get(task.id)?.notes.revise ? [] : [{ kind: 'reopened', key }];
  });
}

async function eventsOfCommit(checkout: Checkout, info: CommitInfo, { id, planFile }: Lost): Promise<RunEvent[]> {
  const { id: commit, iterations, finishes, task, isVerified } = info;
  const span = { from: `${commit}^`, to: commit, planFile };
  const records = (await editsBetween(checkout, span)).map((edit) => storeEdit(runFolder(checkout.root, id), edit));
  const read = async (at: string) => parseBacklog((await checkout.read(at, planFile)) ?? '');
  if (!task) {
    // A tick counts only with its commit, which the owner may have reverted.
    const changes = changesBetween(await read(span.from), await read(commit)).filter(
      ({ kind }) => kind === 'filed' || kind === 'reopened',
    );
    const blocked = (await read(commit)).tasks.filter(({ status }) => status === 'blocked');
    return [
      { type: 'tasks_changed', changes: [...changes, ...blocked.map((one) => block(one, one.notes.diagnosis ?? ''))] },
      { type: 'records_changed', why: 'inherited', records },
      { type: 'records_landed', commit, complete: true },
    ];
  }
  const common = {
    iteration: iterations.at(-1) ?? 0,
    worker: 'solo',
    task: { ...task, title: info.subject.replace(`${task.id}: `, '') },
  };
  return [
    { type: 'iteration_started', ...common, from: span.from, tree: commit },
    {
      type: 'iteration_ended',
      ...common,
      outcome: finishes.includes(task.key) ? 'done' : 'progress',
      reason: '',
      durationMs: 0,
      commit,
      verified: isVerified,
      changedCode: true,
      changes: finishes.map((key) => ({ kind: 'done', key })),
      records,
    },
  ];
}
