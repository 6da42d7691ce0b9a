import { ancestorsOf, type Backlog, type Task } from '../../../backlog/task.ts';
import { move } from '../../../branch/move.ts';
import type { OpenRun } from '../../../branch/open-run.ts';
import type { OwnCommit } from '../../../branch/own-commits.ts';
import { readOwner } from '../../../branch/owner.ts';
import { restack } from '../../../branch/restack.ts';
import { detailsOf } from '../../../branch/trial.ts';
import { KelixError } from '../../../util/errors.ts';
import { short, some } from '../../../util/text.ts';
import { followBaseByDay, standingNow, type Terminal } from '../open-run.ts';
import { mergeMessage } from './commit.ts';
import { fastForward, planCheckoutMove, requireUnmoved, writeRecordFiles } from './move-checkout.ts';
import { describeWork, type Work } from './open-work.ts';

interface Request {
  work: Work[];
  commits: OwnCommit[];
  squash: boolean;
  terminal: Pick<Terminal, 'done' | 'warn'>;
}

/** Takes the clear work of a run that has other work too. The run stays open, and keeps its records. Says what is left. */
export async function mergeClear(run: OpenRun, { work, commits, squash, terminal }: Request): Promise<string> {
  const { project, repository, journal, committer } = run;
  const { state } = journal;
  const { branch, head = state.ownerHead } = await readOwner(project.checkout);
  const target = branch ?? 'HEAD';
  const { tip, left } = await stackClear(run, { work, commits }, { head, target });
  const taken = work.filter((one) => !left.has(one)).map(({ id }) => id);
  const rest = [
    `Left on ${state.branch}:`,
    ...work.filter((one) => left.has(one)).map((one) => describeWork({ ...one, reasons: left.get(one) ?? [] })),
    '  `kelix report` shows that work, and `kelix merge` takes it.',
  ].join('\n');
  const why = work.some(({ reasons }) => reasons.length === 0)
    ? 'No clear task can go without the rest'
    : 'No task is clear';
  if (taken.length === 0) return `${why}, so nothing was merged.\n${rest}`;

  const message = squash && (await mergeMessage(run, { head, tip, squash }));
  const commit = message
    ? await committer.commit({ tree: await repository.treeOf(tip), parents: [head], message })
    : tip;
  await repository.copyToOwner(commit);
  const { staged, kept, apply } = await planCheckoutMove(project, head, commit);
  await requireUnmoved(project, branch, head);
  const result = { type: 'move_ended' } as const;
  await move(journal, { branch, from: head, to: commit, staged, result }, () => apply(fastForward(commit)));
  writeRecordFiles(project.root, new Map([...kept].filter(([path]) => staged.includes(path))));
  terminal.done(`${squash ? 'Squashed' : 'Merged'} ${some(taken, 20)} into ${target}, now at ${short(commit)}.`);
  try {
    await followBaseByDay(run, await standingNow(run));
  } catch (error) {
    // The merge has happened, and the next command tries this again.
    if (!(error instanceof KelixError)) throw error;
    terminal.warn(`The rest of the run stays where it was: ${error.message}`);
  }
  return rest;
}

/** Puts the clear work onto the owner's commit, without what turns out to need other work. It moves no branch. */
async function stackClear(
  run: OpenRun,
  { work, commits }: Pick<Request, 'work' | 'commits'>,
  { head, target }: Record<'head' | 'target', string>,
): Promise<{ tip: string; left: Map<Work, string[]> }> {
  const left = new Map(work.filter(({ reasons }) => reasons.length).map((one) => [one, one.reasons]));
  const workOf = ({ iteration = -1 }: OwnCommit) =>
    work.find((one) => !left.has(one) && one.iterations.includes(iteration));
  for (;;) {
    for (const one of work.filter((other) => !left.has(other))) {
      const deps = allDeps(run.backlog.current, one.tasks);
      const needed = [...left.keys()].find(({ tasks }) => tasks.some((task) => deps.has(task)));
      if (needed) left.set(one, [`It is clear, but depends on ${needed.id}`]);
    }
    const stack = await restack(run, head, commits.filter(workOf), { where: `on ${target}` });
    if ('tip' in stack) return { tip: stack.tip, left };
    const { misfit, reason, red } = stack;
    const one = workOf(misfit) as Work;
    if (red?.kind === 'no answer')
      throw new KelixError(`${one.id} could not be checked, since ${reason}. Nothing was merged.${detailsOf(red)}`, 1);
    const anyway = red?.kind === 'red already' ? `. ${target} is red without it too` : '';
    left.set(one, [`It is clear, but on ${target} without the rest of the run ${reason}${anyway}`]);
  }
}

/** What these tasks depend on, also by way of others. */
function allDeps(backlog: Backlog, tasks: Task[]): Set<Task> {
  const found = new Set(tasks);
  for (const task of found) {
    const ids = [task, ...ancestorsOf(backlog, task)].flatMap(({ deps }) => deps);
    for (const other of backlog.tasks) if (ids.includes(other.id) || other.parent === task.id) found.add(other);
  }
  return found;
}
