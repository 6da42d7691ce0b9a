import type { PullState } from '../../forge/forge.ts';
import { fetchPushed } from '../../forge/remote.ts';
import { isSameAccount } from '../../sources/forge-issues.ts';
import type { Followed } from '../../state/auto.ts';
import { hash } from '../../util/text.ts';
import { conclude, hasOutcome, WAITS_FOR_BASE } from './conclude.ts';
import type { Pass } from './context.ts';
import { followPull } from './follow-pull.ts';
import { type Job, type JobRun, readJobRun, waitKey } from './job.ts';
import { NO_RECORD } from './pull-mark.ts';
import { finishSending } from './send.ts';
import { hasAsked, noteStage } from './standing.ts';
import type { AutoTask } from './task.ts';

/** Does for one task what needs no agent and no check. Gives the job that does need them, if there is one. */
export async function follow(pass: Pass, one: AutoTask): Promise<Job | undefined> {
  const { settings, forge, heads, tracking, remote } = pass;
  const { checkout } = settings;
  const { id } = one.task;
  const { branch, pull } = await pullOf(pass, one);
  tracking.note(id, { pull: pull && { number: pull.number, url: pull.url } });
  if (pull && pull.state !== 'open')
    return void (await noteStage(pass, one, { stage: pull.state === 'merged' ? 'merged' : 'dropped', ci: undefined }));
  // Anyone may open a pull request from a branch, and write a verdict into its body.
  if (pull && !isSameAccount(pull.author, pass.user) && !(await forge.mayWrite(pull.author)))
    return void (await noteStage(pass, one, {
      stage: 'waiting',
      text: `Close pull request ${pull.number}, which someone else has opened from its branch`,
    }));

  const head = heads.get(branch);
  if (head && !(await checkout.resolve(`${head}^{commit}`)))
    await fetchPushed(checkout, remote, `refs/heads/${branch}`);
  const run = readJobRun(settings.root, tracking.of(id)?.run);
  if (
    head &&
    run?.job.sending &&
    run.job.sending !== run.job.from &&
    (await checkout.isAncestor(run.job.sending, head))
  )
    return void (await finishSending(pass, one, run));

  const job = pull && head ? await followPull(pass, one, pull, head) : firstJob(one, branch, head);
  return job && unlessTried(pass, one, job, run);
}

/** A job that has been done, or that waits for something, is not done again. */
async function unlessTried(pass: Pass, one: AutoTask, job: Job, run: JobRun | undefined): Promise<Job | undefined> {
  if (run?.job.key === job.key && hasOutcome(pass, run))
    return void (await conclude(pass, one, { ...run, job: { ...run.job, on: job.on } }));
  const wait = waitOf(pass, one, job);
  await noteStage(pass, one, wait ?? { stage: job.isForMerge ? 'open' : 'waiting' });
  if (wait) return undefined;
  pass.isUpdating ||= job.isForMerge;
  return job;
}

function waitOf(pass: Pass, one: AutoTask, job: Job): Pick<Followed, 'stage' | 'text'> | undefined {
  const { tracking, base } = pass;
  const { id } = one.task;
  const wait = tracking.state.shared.waits[id];
  if (hasAsked(pass, one, job)) return { stage: 'asked', text: tracking.of(id)?.text };
  if (wait === waitKey(job, base.commit)) return WAITS_FOR_BASE;
  if (wait === waitKey(job, base.commit, 'push'))
    return {
      stage: 'waiting',
      text: 'Its work could not be pushed, and is done anew after the next comment or commit',
    };
  return job.isForMerge && pass.isUpdating
    ? { stage: 'open', text: 'It is merged after another pull request' }
    : undefined;
}

/** Each time that an issue is started over it gets a branch of its own. */
async function pullOf(pass: Pass, one: AutoTask, round = 1): Promise<{ branch: string; pull?: PullState }> {
  const branch = round > 1 ? `${one.branch}-${round}` : one.branch;
  const pull =
    pass.pulls.find((open) => open.branch === branch) ?? (await pass.forge.lastPull(branch, pass.base.branch));
  const isEarlier = pull && pull.state !== 'open' && pull.closedAt < (one.labelledAt ?? 0);
  return isEarlier ? pullOf(pass, one, round + 1) : { branch, pull };
}

/** A branch without a pull request is that of a pass which ended between the two. */
function firstJob({ task, wording, conversation }: AutoTask, branch: string, from: string | undefined): Job {
  const said = conversation?.byWriters ?? [];
  return {
    key: hash(JSON.stringify([branch, from, wording, said.map(({ id, body }) => [id, body])]), 16),
    task,
    branch,
    from,
    answers: [],
    mark: { wording, taken: said.map(({ id }) => id), revisions: 0, hasCi: false, doubts: from ? [NO_RECORD] : [] },
  };
}
