import { adviceToResolve } from '../git/advice.ts';
import { hasCode } from '../state/state.ts';
import { KelixError } from '../util/errors.ts';
import { shellQuote, short, some } from '../util/text.ts';
import { readStanding } from './facts.ts';
import { requireMovable } from './move.ts';
import type { OpenRun } from './open-run.ts';
import { movedLandings, type OwnCommit, TAKE_IN } from './own-commits.ts';
import { readOwner } from './owner.ts';
import { changesFor } from './owner-move.ts';
import { redoMisfits } from './redo.ts';
import { type Misfit, restack } from './restack.ts';
import { rewrite, splitConflicts, type TipMoved } from './run-branch.ts';
import { type BaseNow, isOpen, type Standing, tasksOf } from './standing.ts';
import { stillOpen } from './still-open.ts';
import { detailsOf } from './trial.ts';
import { commitsBetween } from './tripwire.ts';

// How a run keeps up with the branch that it started from.

class DoesNotFit extends KelixError {}

/** Before a night: takes in the owner's new commits. A task that conflicts with them goes to an agent. */
export async function takeInBase(run: OpenRun): Promise<void> {
  const { project, repository, journal } = run;
  const { baseBranch, ownerHead, published, tip } = journal.state;
  const owner = await readOwner(project.checkout);
  const { head = ownerHead } = owner;
  if (head === ownerHead) return;
  const { marked } = await commitsBetween(repository, ownerHead, head);
  if (marked.length)
    throw new KelixError(
      `an agent, not you, committed ${some(marked)} to ${baseBranch ?? 'your checkout'}, so this run will not take that in. Remove it; or, to keep it, start a new run with \`kelix merge\` or \`kelix run --fresh\`.`,
      1,
    );
  const standing = await readStanding(project, journal.state, owner, 'open');
  if (tip === ownerHead && (!published || (await repository.isAncestor(tip, head))))
    return journal.emit({ type: 'tip_moved', ...takenIn(run, standing, head), commit: head });
  try {
    if (!(await followBase(run, standing))) await mergeBase(run, standing, head);
  } catch (error) {
    const isRedone = error instanceof DoesNotFit && (await redoMisfits(run, standing, takenIn(run, standing, head)));
    if (!isRedone) throw error;
  }
}

/** Why the run can no longer simply merge its base, if it cannot. `merged` are the iterations that have come in there. */
export async function causeToFollow({ repository, journal: { state } }: OpenRun, standing: Standing) {
  const { base, mergedIn, dropped } = standing;
  if (!base) return undefined;
  const merged: number[] = [];
  for (const [iteration, commit] of mergedIn)
    if (!state.landings.get(iteration)?.mergedIn || !(await repository.isAncestor(commit, state.ownerHead)))
      merged.push(iteration);
  const isReverted = dropped.some((iteration) => state.landings.get(iteration)?.onBranch);
  const isUndone = [...state.landings].some(([iteration, one]) => one.mergedIn && isOpen(standing, iteration));
  const must = base.isRewritten || isReverted || isUndone;
  return must || merged.length ? { base, merged, must } : undefined;
}

/**
 * Puts what is still open onto the base, if that has some of the run's work or lacks commits that the run builds on.
 * A merge would bring back what the owner has changed there. Returns whether it has done so.
 */
export async function followBase(run: OpenRun, standing: Standing): Promise<boolean> {
  const { repository, journal } = run;
  const { state } = journal;
  const cause = await causeToFollow(run, standing);
  const head = standing.base?.tip ?? state.ownerHead;
  const onto = state.baseBranch ?? 'your commits';
  const tasks = some(tasksOf(state, cause?.merged ?? []), 10);
  const why = tasks ? `now builds on ${onto}, which has ${tasks} already` : `was put onto ${onto} anew`;
  const event = { ...takenIn(run, standing, head), ...(cause && { why }) };
  // The owner may have merged the base into the run branch, or rebased that.
  const hasNews = cause ? !cause.must : head !== state.ownerHead;
  if (hasNews && (await repository.isAncestor(head, state.tip))) {
    journal.emit({ type: 'tip_moved', ...event, commit: state.tip });
    return true;
  }
  return cause !== undefined && putOntoBase(run, standing, { ...cause, onto, event });
}

async function putOntoBase(
  run: OpenRun,
  standing: Standing,
  { base, must, onto, event }: { base: BaseNow; must: boolean; onto: string; event: Omit<TipMoved, 'commit'> },
): Promise<boolean> {
  const { project, repository, journal } = run;
  const { state } = journal;
  requireMovable(await readOwner(project.checkout), state.branch, state.published);
  const commits = await stillOpen(run, standing, base.tip);
  const stack = await restack(run, base.tip, commits, {
    where: `on ${onto}`,
    mayBeRedAlready: true,
  });
  if ('misfit' in stack) {
    // The owner may have resolved it in a merge of their own.
    const plain = !must && !stack.red && (await repository.merge(state.tip, base.tip));
    if (plain && splitConflicts(plain.conflicts, project.planFile).code.length === 0) return false;
    throw doesNotFit(run, stack, base);
  }
  const red = await redTip(run, commits, stack.tip, base.tip);
  if (red) throw doesNotFit(run, red, base);
  await rewrite(run, { ...event, commit: stack.tip, moved: movedLandings(commits, stack.moved) });
  return true;
}

const takenIn = ({ journal }: OpenRun, { dropped, mergedIn }: Standing, head: string): Omit<TipMoved, 'commit'> => ({
  why: 'took in your new commits',
  owner: { head },
  offBranch: dropped,
  changes: changesFor(journal.state, dropped),
  merged: [...mergedIn].map(([iteration, commit]) => ({ iteration, commit })),
});

/** A task's commit has just been checked, and one of the owner's has not. It may be red only if it was before. */
async function redTip({ trials, journal }: OpenRun, commits: OwnCommit[], tip: string, base: string) {
  const { tip: before, ownerHead, branch } = journal.state;
  const last = commits.at(-1);
  if (!last || last.landing) return undefined;
  const red = await trials.trial(tip, base, { what: 'your own commits there' });
  if (red.kind === 'green' || red.kind === 'red already') return undefined;
  const wasRed = (await trials.trial(before, ownerHead, { what: `${branch} as it is` })).kind === 'red by this change';
  return wasRed ? undefined : { misfit: last, reason: red.failure.reason, red };
}

function doesNotFit({ project, journal }: OpenRun, { misfit, reason, red }: Misfit, base: BaseNow): KelixError {
  const { branch, baseBranch, ownerHead } = journal.state;
  const onto = baseBranch ?? base.tip;
  const task = misfit.landing?.task.id;
  const name = task ?? `the commit ${short(misfit.commit)}`;
  if (red?.kind === 'no answer')
    return new KelixError(
      `${name} could not be checked on ${onto}: ${reason}. Nothing was changed.${detailsOf(red)}`,
      1,
    );
  const cause = base.isRewritten
    ? 'you have rewritten commits that the run builds on'
    : `${onto} has some of the run's work`;
  const command = base.isRewritten ? `git rebase --onto ${onto} ${short(ownerHead)}` : `git merge ${onto}`;
  const drop =
    task &&
    `\`kelix drop ${shellQuote(task)}\` takes it off, and \`kelix retry ${shellQuote(task)}\` then has it done anew.`;
  const advice = red
    ? [`Commit what it needs on ${onto}.`, drop]
    : [adviceToResolve(project.checkout, branch, command), drop];
  return new DoesNotFit(
    `${cause}, and ${name} no longer fits there: ${reason}. Nothing was changed.${red ? detailsOf(red) : ''}\n${advice.filter(Boolean).join(' Or ')}`,
    1,
  );
}

async function mergeBase(run: OpenRun, standing: Standing, head: string): Promise<void> {
  const { project, repository, journal, committer, commands } = run;
  const { branch, baseBranch, tip, published } = journal.state;
  const moved = { type: 'tip_moved', ...takenIn(run, standing, head) } as const;
  const merged = await repository.merge(tip, head);
  const { code, records } = splitConflicts(merged.conflicts, project.planFile);
  if (code.length)
    throw new DoesNotFit(
      `your new commits conflict with the run's work in ${some(code)}. ${adviceToResolve(project.checkout, branch, `git merge ${baseBranch ?? head}`)} Or start over with \`kelix run --fresh\`.`,
      1,
    );
  const files = await repository.versionsIn(head, records);
  const commit = await committer.commit({ tree: merged.tree, parents: [tip, head], message: TAKE_IN, files });
  // Two green commits can make a red merge. It is the night's to check, and a task's to mend.
  const hasNoOtherWork = tip === published || tip === journal.state.unchecked;
  const isUnchecked = hasNoOtherWork && commands.length > 0 && hasCode(journal.state);
  journal.emit({ ...moved, commit, isUnchecked, recordsLost: records.length > 0 });
}
