import * as z from 'zod';
import type { PullState } from '../../forge/forge.ts';
import { markIn, withMark } from '../../forge/marks.ts';
import { branchesOn, push } from '../../forge/remote.ts';
import { Committer } from '../../git/committer.ts';
import { pushedRef } from '../../git/refs.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import { landings } from '../../report/summary.ts';
import { KelixError } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import { describeRevision } from '../morning/pr/answers.ts';
import { closingLine, describeWork, withNewBase } from './body.ts';
import type { Pass } from './context.ts';
import { type JobRun, saveJob, waitKey } from './job.ts';
import { NO_RECORD } from './pull-mark.ts';
import { forPublic, noteStage } from './standing.ts';
import type { AutoTask } from './task.ts';
import { removeRun } from './tidy.ts';

/** Pushes a run's work, unless someone has pushed to its branch or ended its pull request meanwhile. */
export async function send(pass: Pass, one: AutoTask, run: JobRun, repository: RunRepository): Promise<void> {
  const { settings, forge, remote } = pass;
  const { checkout } = settings;
  const { job, state } = run;
  const there = (await branchesOn(checkout, remote, job.branch)).get(job.branch);
  const hasEnded = job.on && (await forge.stateOf(job.on.pull)).state !== 'open';
  if (hasEnded || there !== job.from) return noteStage(pass, one, { stage: 'waiting' });
  job.sending ??= await headFor(pass, run, repository);
  await repository.publish(job.sending, `+${pushedRef(state.id)}/head`);
  saveJob(run);
  try {
    if (there !== job.sending) await push(checkout, remote, { branch: job.branch, commit: job.sending }, there);
  } catch (error) {
    // With this disk the next pass pushes again. Without it, each would pay an agent for the same refusal.
    pass.tracking.wait(job.task.id, waitKey(job, state.base, 'push'));
    throw error;
  }
  await finishSending(pass, one, run);
}

/** The files that have passed, as a commit on top of the branch. So no commit of a pull request is ever replaced. */
async function headFor({ warn }: Pass, { job, state }: JobRun, repository: RunRepository): Promise<string> {
  const { from, placed } = job;
  const { base, baseBranch, tip } = state;
  if (!from) return tip;
  const parents = (await repository.isAncestor(base, from)) ? [from] : [from, base];
  if (parents.length === 1 && (await repository.changedPaths(from, placed ?? tip)).length === 0) return from;
  const committer = new Committer(repository, warn);
  if (!placed) return committer.copy(tip, tip, parents);
  return committer.commit({ tree: await repository.treeOf(placed), parents, message: `kelix: take in ${baseBranch}` });
}

/** What follows the push. The body goes last, since its mark says that the comments are dealt with. */
export async function finishSending(pass: Pass, one: AutoTask, run: JobRun): Promise<void> {
  const { settings, forge, base, tracking } = pass;
  const { job, state } = run;
  const open = (await forge.openPulls()).find(({ branch }) => branch === job.branch);
  if (job.on && !open) throw new KelixError(`${job.on.pull.url} is no longer open.`, 1);
  const { text, mark } = job.placed
    ? withNewBase(open?.body ?? `${NO_RECORD}. Read it.\n${closingLine(one)}`, job)
    : await describeWork(pass, one, run);
  const body = withMark(text, mark);
  if (open) await answerComments(pass, open, run).then(() => forge.update(open, { body }));
  const title = oneLine(forPublic(pass, one.conversation ? job.task.title : `${job.task.id}: ${job.task.title}`), 200);
  const { number, url } =
    open ?? (await forge.create({ head: job.branch, base: base.branch, title, body, draft: false }));
  const verdict = mark.commit === job.sending ? mark.verdict : 'read';
  tracking.wait(job.task.id, undefined);
  tracking.note(job.task.id, {
    run: undefined,
    pull: { number, url },
    verdict,
    ci: undefined,
    stage: 'open',
    text: undefined,
  });
  if (!open)
    pass.notify({
      event: 'pull_request',
      task: job.task.id,
      title,
      url,
      verdict,
      text: `opened ${url} for ${job.task.id}: ${title}`,
    });
  for (const id of [...(job.earlierRuns ?? []), state.id]) await removeRun(settings, id);
  await noteStage(pass, one, { stage: 'open' });
}

async function answerComments(pass: Pass, pull: PullState, { job, events }: JobRun): Promise<void> {
  const { comments } = job.answers.length ? await pass.forge.reviewOf(pull) : { comments: [] };
  const answered = comments.map(({ body }) => markIn(z.object({ answers: z.string() }), body)?.answers);
  const said = describeRevision(
    job.task.id,
    job.sending === job.from ? undefined : job.sending,
    landings(events).at(-1)?.closing,
  );
  // One that is resolved by now needs no answer.
  for (const comment of job.answers.filter(({ id }) => !answered.includes(id) && comments.some((one) => one.id === id)))
    await pass.forge.answer(pull, comment, withMark(forPublic(pass, said), { answers: comment.id }));
}
