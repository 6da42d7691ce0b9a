import { combine } from '../git/combine.ts';
import { processOwner } from '../git/layout.ts';
import { snapshotOwnerFiles } from '../git/owner-files.ts';
import type { RunRepository } from '../git/run-repository.ts';
import { recordEpisode } from '../memory/episodes.ts';
import { endTree } from '../process/tree.ts';
import { RunBranch } from '../queue/branch.ts';
import { commitsBetween } from '../queue/tripwire.ts';
import { scrub } from '../secrets/secrets.ts';
import { allRuns, type Journal, newRunId, openJournal, type Recording, startJournal } from '../state/journal.ts';
import { snapshotRef, standingOf } from '../state/merge-state.ts';
import { KelixError } from '../util/errors.ts';
import { some } from '../util/text.ts';
import { recover } from './recover.ts';
import type { Plan } from './types.ts';

/** Cleans up after the last runner, then continues the newest run or starts a new one. */
export async function openRun(plan: Plan, recording: Recording): Promise<{ journal: Journal; continued: boolean }> {
  const { checkout, config } = plan;
  const { root } = checkout;
  const [baseBranch, base] = await Promise.all([
    checkout.branch(),
    checkout.head(),
    endTree({ mark: processOwner(root) }),
  ]);
  const remembering = (journal: Journal) => {
    if (config.memory.enabled)
      journal.subscribe((event) => event.type === 'iteration_ended' && recordEpisode(root, journal.state.id, event));
    return journal;
  };
  const [newest] = allRuns(root);
  if (newest) {
    const journal = remembering(openJournal(newest, recording));
    const { state } = journal;
    const standing = await standingOf(checkout, state, config.loop.plan_file);
    if (!state.end) await recover(checkout, journal, config.loop.plan_file, standing.kind === 'open');
    const goal = plan.goal && scrub(plan.goal);
    const samePlace =
      state.baseBranch === baseBranch && (baseBranch !== null || (await checkout.isAncestor(state.owner.head, base)));
    if (!plan.fresh && standing.kind === 'open' && samePlace && state.goal === goal)
      return { journal, continued: true };
  }
  const id = newRunId(root);
  const branch = `${config.git.branch_prefix}run-${id}`;
  return {
    journal: remembering(
      startJournal(root, { type: 'run_started', id, branch, base, baseBranch, goal: plan.goal }, recording),
    ),
    continued: false,
  };
}

/** Puts the owner's new commits, and their .kelix files as they stand, on the run's tip. */
export async function takeInOwner(repository: RunRepository, journal: Journal, planFile: string): Promise<void> {
  const { state } = journal;
  await new RunBranch(repository, journal, planFile).adopt();
  const head = await repository.source.head();
  const { marked } =
    head === state.owner.head ? { marked: [] } : await commitsBetween(repository, state.owner.head, head);
  if (marked.length)
    throw new KelixError(
      `an agent, not you, committed ${some(marked)} to ${state.baseBranch ?? 'your checkout'}, so this run will not take that in. Remove it; or, to keep it, start a new run with \`kelix merge\` or \`kelix run --fresh\`.`,
      1,
    );
  const owner = { head, snapshot: await snapshotOwnerFiles(repository, head) };
  const untouched =
    state.tip === state.owner.head && (!state.published || (await repository.isAncestor(state.tip, head)));
  if (untouched) {
    if (owner.snapshot !== state.tip)
      journal.emit({ type: 'tip_moved', commit: owner.snapshot, why: 'took in your files', owner });
    return;
  }
  if (head === state.owner.head && !(await repository.changedPaths(state.owner.snapshot, owner.snapshot)).length)
    return;
  const { tree, files, conflicts } = await combine(repository, state.tip, state.owner, owner, planFile);
  if (conflicts.length) {
    const from = state.baseBranch ?? head;
    throw new KelixError(
      `your new commits conflict with the run's work in ${some(conflicts)}. Resolve that with \`git switch ${state.branch} && git merge ${from}\`, switch back and run again; or start over with \`kelix run --fresh\`.`,
      1,
    );
  }
  const isNew = !(await repository.isAncestor(head, state.tip));
  const message = `kelix: take in the owner's ${isNew ? 'new commits' : '.kelix files'}`;
  const made = await repository.commit({ tree, parents: isNew ? [state.tip, head] : [state.tip], message, files });
  const commit = isNew || (await repository.changedPaths(state.tip, made)).length ? made : state.tip;
  // The next comparison needs this snapshot, even if the run repository is lost.
  if (owner.snapshot !== head) await repository.publish(owner.snapshot, `+${snapshotRef(state.id)}`);
  journal.emit({ type: 'tip_moved', commit, why: isNew ? 'took in your new commits' : 'took in your files', owner });
}
