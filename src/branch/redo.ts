import type { TaskChange } from '../backlog/overlay.ts';
import { keyOf } from '../backlog/task.ts';
import { workOn } from '../state/state.ts';
import { gist } from '../util/excerpt.ts';
import { short, some } from '../util/text.ts';
import { requireMovable } from './move.ts';
import type { OpenRun } from './open-run.ts';
import { keysOf, movedLandings, type OwnCommit } from './own-commits.ts';
import { readOwner } from './owner.ts';
import { type Misfit, restack } from './restack.ts';
import { rewrite, type TipMoved } from './run-branch.ts';
import { type Standing, tasksOf } from './standing.ts';
import { stillOpen } from './still-open.ts';

/**
 * Puts the run onto the owner's commit without the tasks that no longer fit there, and opens those again. Says whether
 * it could: a commit of the owner's own, or of a task that no agent would get, is theirs to resolve.
 */
export async function redoMisfits(run: OpenRun, standing: Standing, event: Omit<TipMoved, 'commit'>): Promise<boolean> {
  const { project, journal } = run;
  const { state } = journal;
  const [head = state.ownerHead, onto] = [event.owner?.head, state.baseBranch ?? 'your commits'];
  requireMovable(await readOwner(project.checkout), state.branch, state.published);
  const commits = await stillOpen(run, standing, head);
  const misfits: Misfit[] = [];
  for (;;) {
    const keys = misfits.flatMap(({ misfit }) => misfit.landing?.task.key ?? []);
    const going = commits.filter(({ landing }) => landing && keys.includes(landing.task.key));
    if (!going.every((one) => mayRedo(run, one))) return false;
    const rest = commits.filter((one) => !going.includes(one));
    const stack = await restack(run, head, rest, { where: `on ${onto}`, mayBeRedAlready: true });
    if ('misfit' in stack) {
      if (!stack.misfit.landing || stack.red?.kind === 'no answer') return false;
      misfits.push(stack);
      continue;
    }
    if (going.length === 0) return false;
    const iterations = going.flatMap(({ iteration }) => iteration ?? []);
    const changes = [...new Set(going.flatMap(keysOf))].map((key): TaskChange => ({ kind: 'reopened', key }));
    await noteConflicts(run, misfits, going, onto);
    await rewrite(run, {
      ...event,
      commit: stack.tip,
      why: `was put onto ${onto} without ${some(tasksOf(state, iterations), 10)}, which an agent does anew there`,
      offBranch: [...(event.offBranch ?? []), ...iterations],
      changes: [...(event.changes ?? []), ...changes],
      moved: movedLandings(rest, stack.moved),
    });
    return true;
  }
}

/** Work that was pushed may be merged with a reviewer's changes, which looks just like a conflict. */
function mayRedo({ journal: { state }, backlog }: OpenRun, { iteration = -1, landing }: OwnCommit): boolean {
  const isKnownOpen = (branch: string) =>
    (state.pulls.findLast((pull) => pull.branch === branch)?.unmergedAt ?? 0) > performance.timeOrigin;
  return (
    backlog.current.tasks.some((task) => keyOf(task) === landing?.task.key) &&
    state.pushes.every(({ branch, iterations }) => !iterations.includes(iteration) || isKnownOpen(branch))
  );
}

/** The next agent learns of it as of any conflict. */
async function noteConflicts({ repository, journal }: OpenRun, misfits: Misfit[], going: OwnCommit[], onto: string) {
  for (const { misfit, reason, red } of misfits) {
    const key = misfit.landing?.task.key ?? '';
    const own = going.filter(({ landing }) => landing?.task.key === key).map(({ commit }) => commit);
    const patches = await Promise.all(own.map((commit) => repository.patch(commit)));
    const printed = red ? `\n${gist(red.failure.output, 12)}\n` : ' ';
    const failure = {
      iteration: misfit.iteration ?? 0,
      outcome: 'conflict',
      reason: `${onto} has moved, and there ${reason}.${printed}\`git show ${own.map(short).join(' ')}\` has all of the earlier work`,
      output: patches.join('\n').slice(0, 12_000),
    } as const;
    const { failures } = workOn(journal.state, key);
    journal.emit({ type: 'work_inherited', tasks: [{ key, failures: [...failures.slice(-2), failure] }], holds: [] });
  }
}
