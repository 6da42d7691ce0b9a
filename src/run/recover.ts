import { join } from 'node:path';
import { parseBacklog } from '../backlog/parse.ts';
import { readAgentEdits } from '../backlog/reconcile.ts';
import type { Checkout } from '../git/checkout.ts';
import { openRunRepository, removeWorktrees, workerTree } from '../git/layout.ts';
import type { RunRepository } from '../git/run-repository.ts';
import { backlogChanges, RunBranch } from '../queue/branch.ts';
import { collectCandidate } from '../queue/candidate.ts';
import type { Attempt, IterationStarted } from '../state/events.ts';
import type { Journal } from '../state/journal.ts';
import { workOn } from '../state/state.ts';
import { messageOf } from '../util/errors.ts';
import { filesUnder, readUntrusted, remove } from '../util/files.ts';
import { keepAttempt } from './attempt.ts';

/** Closes the books of a runner that died: nothing that it had made is lost. */
export async function recover(
  checkout: Checkout,
  journal: Journal,
  planFile: string,
  stillWanted: boolean,
): Promise<void> {
  const { state } = journal;
  journal.emit({ type: 'recovering' });
  const ownRefs = filesUnder(checkout.commonDir, 'refs/kelix').filter((path) => path.endsWith('.lock'));
  for (const lock of [`refs/heads/${state.branch}.lock`, ...ownRefs]) remove(join(checkout.commonDir, lock));
  if (stillWanted) {
    const repository = await openRunRepository(checkout, state.id);
    repository.dropTornObjects();
    await dropLostTip(repository, journal, planFile);
    await closeOpenIterations(repository, journal, planFile);
    const branch = new RunBranch(repository, journal, planFile);
    if (!(await branch.hasMoved())) await branch.publish();
  }
  journal.emit({ type: 'session_ended', status: 'interrupted', reason: 'the runner died' });
  removeWorktrees(checkout.root, state.id);
}

/** After a power cut the journal can be ahead of the objects on disk. The branch is then the truth. */
async function dropLostTip(repository: RunRepository, journal: Journal, planFile: string): Promise<void> {
  const { tip, published, base, owner, outcomes } = journal.state;
  const commit = published ?? base;
  if (await repository.isWhole(tip, commit)) return;
  const ticked = new Set(
    (await backlogChanges(repository, planFile, base, commit)).flatMap((change) =>
      change.kind === 'done' ? change.key : [],
    ),
  );
  const lost = [...outcomes.ended.values()].filter(({ kind, key }) => kind === 'done' && !ticked.has(key));
  const kept =
    (await repository.isAncestor(owner.head, commit)) && (await repository.resolve(`${owner.snapshot}^{tree}`));
  const changes = lost.map(({ key }) => ({ kind: 'reopened' as const, key }));
  journal.emit({
    type: 'tip_moved',
    commit,
    why: 'went back to the last commit that reached the disk',
    changes,
    owner: kept ? owner : { head: base, snapshot: base },
  });
}

/** Keeps the half-done files of each unfinished iteration as an attempt. */
export async function closeOpenIterations(
  repository: RunRepository,
  journal: Journal,
  planFile: string,
): Promise<void> {
  for (const started of [...journal.state.open.values()]) {
    const { iteration, worker, task } = started;
    const ended = { type: 'iteration_ended', iteration, worker, task, outcome: 'interrupted', durationMs: 0 } as const;
    const reason = 'the runner stopped during this iteration';
    const attempt = await salvage(repository, journal, started, planFile).catch((error) => {
      // A full disk: the worktree stays, for a later try.
      if (/space|quota/i.test(messageOf(error))) throw error;
      journal.emit({
        type: 'warning',
        message: `The files of iteration ${iteration} could not be kept: ${messageOf(error)}`,
      });
      return undefined;
    });
    journal.emit({ ...ended, reason, attempt, changes: [] });
  }
}

async function salvage(
  repository: RunRepository,
  journal: Journal,
  started: IterationStarted,
  planFile: string,
): Promise<Attempt | undefined> {
  const worktree = workerTree(repository, started.worker);
  if (!(await worktree.recover(started.tree))) return undefined;
  const candidate = await collectCandidate(worktree, started.from, planFile);
  if (candidate.tree === (await repository.treeOf(started.from))) return undefined;
  const given = parseBacklog((await repository.read(started.from, planFile)) ?? '');
  const task = given.byId.get(started.task.id);
  const edits = task && readAgentEdits(given, parseBacklog(readUntrusted(worktree.path, planFile) ?? ''), task);
  const attempt = await keepAttempt(repository, journal.state.id, started, candidate, []);
  // An iteration that only took finished work to the gate has no tick of its own.
  const earlier = started.tree === started.from ? undefined : workOn(journal.state, started.task.key).carry?.finished;
  return { ...attempt, finished: edits?.claimed ? edits : earlier };
}
