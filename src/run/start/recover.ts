import { join } from 'node:path';
import { changesFor } from '../../branch/owner-move.ts';
import { publish } from '../../branch/run-branch.ts';
import { NO_EDITS, readBacklogEdits } from '../../call/backlog-edits.ts';
import { numbered } from '../../config/paths.ts';
import { realCaveats } from '../../evidence/caveats.ts';
import { candidateOf } from '../../gate/candidate.ts';
import { openRunRepository, removeWorktrees, workerWorktree, worktreeIn } from '../../git/layout.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import type { Project } from '../../project/project.ts';
import type { Attempt, IterationStarted } from '../../state/events.ts';
import type { Journal } from '../../state/journal.ts';
import { workOn } from '../../state/state.ts';
import { isDiskFull, messageOf } from '../../util/errors.ts';
import { filesUnder, remove } from '../../util/files.ts';
import { keepAttempt, keepLeftOut } from '../attempt.ts';

/** Ends the night of a runner that died. Nothing that it had made is lost, whatever has become of its branch. */
export async function recover({ root, checkout, planFile }: Project, journal: Journal): Promise<void> {
  const { state } = journal;
  journal.emit({ type: 'recovering' });
  const ownRefs = filesUnder(checkout.commonDir, 'refs/kelix').filter((path) => path.endsWith('.lock'));
  for (const lock of [`refs/heads/${state.branch}.lock`, ...ownRefs]) remove(join(checkout.commonDir, lock));
  const repository = await openRunRepository(checkout, state.id);
  repository.dropTornObjects();
  await dropLostTip(repository, journal);
  await closeOpenIterations(repository, journal, planFile);
  await publish({ repository, journal });
  journal.emit({ type: 'session_ended', status: 'interrupted', reason: 'the runner died' });
  await removeWorktrees(root, state.id);
}

/** After a power cut the journal can be ahead of the objects on disk. The branch is then the truth. */
async function dropLostTip(repository: RunRepository, journal: Journal): Promise<void> {
  const { state } = journal;
  const { tip, base, ownerHead, published: commit = base } = state;
  if (await repository.isWhole(tip, commit)) return;
  const offBranch = [...state.landings].flatMap(([iteration, one]) => (one.onBranch && one.published ? [] : iteration));
  journal.emit({
    type: 'tip_moved',
    commit,
    why: 'went back to the last commit that reached the disk',
    offBranch,
    changes: changesFor(state, offBranch),
    owner: { head: (await repository.isAncestor(ownerHead, commit)) ? ownerHead : base },
    recordsLost: true,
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
    const salvaged = await keepFiles(repository, journal, started, planFile).catch((error) => {
      // The worktree stays, for a later try.
      if (isDiskFull(error)) throw error;
      journal.emit({
        type: 'warning',
        message: `The files of iteration ${iteration} could not be kept: ${messageOf(error)}`,
      });
      return undefined;
    });
    // An iteration that only took ticked work to the gate has no files of its own.
    const { carry } = workOn(journal.state, task.key);
    journal.emit({
      type: 'iteration_ended',
      iteration,
      worker,
      task,
      outcome: 'interrupted',
      reason: 'the runner stopped during this iteration',
      durationMs: 0,
      changes: [],
      attempt: salvaged ?? (carry?.finished && carry),
    });
  }
}

/** What was in the queue is in the journal. A power cut may have lost its objects, and the worktree has it then. */
async function keepFiles(
  repository: RunRepository,
  journal: Journal,
  started: IterationStarted,
  planFile: string,
): Promise<Attempt | undefined> {
  const submitted = journal.state.submitted.get(started.iteration);
  if (!submitted || !(await repository.isWhole(submitted.tree, started.from)))
    return salvage(repository, journal, started, planFile);
  const { iteration, tree, allow, edits, closing, message, leftOut, caveats } = submitted;
  const candidate = await candidateOf(repository, { started, work: { tree, editedSubmodules: [] }, planFile, allow });
  return {
    ...(await keepAttempt(repository, journal, { iteration, candidate })),
    finished: edits,
    closing,
    message,
    leftOut,
    caveats,
  };
}

async function salvage(
  repository: RunRepository,
  journal: Journal,
  started: IterationStarted,
  planFile: string,
): Promise<Attempt | undefined> {
  const { iteration, task, head = started.from } = started;
  const worktree = worktreeIn(repository, workerWorktree(started.worker));
  // Until its agent could start, the worktree held another iteration's files. Format 1 had no label to say so.
  if (started.head && worktree.label !== `iter-${numbered(iteration)}`) return undefined;
  if (!(await worktree.recover(started.tree))) return undefined;
  const work = await worktree.readFiles();
  const candidate = await candidateOf(repository, { started, work, planFile, allow: [] });
  const assigned = { taskId: task.id, planFile };
  const edits = journal.state.goal ? NO_EDITS : await readBacklogEdits(repository, { head, tree: work.tree }, assigned);
  const leftOut = keepLeftOut(journal.folder, started, work);
  if (!candidate.touched && !edits.claimed) return undefined;
  const attempt = await keepAttempt(repository, journal, { iteration, candidate });
  const caveats = realCaveats(workOn(journal.state, task.key).carry?.caveats, edits.caveats);
  return { ...attempt, finished: edits.claimed ? edits : undefined, caveats, leftOut };
}
