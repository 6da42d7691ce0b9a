import { cleanId } from '../../backlog/edit.ts';
import { Spending } from '../../call/budget.ts';
import { createSlots } from '../../checks/slots.ts';
import { RateLimited, Refused } from '../../forge/api.ts';
import { openForge } from '../../forge/find-forge.ts';
import { branchesOn } from '../../forge/remote.ts';
import { withholdFromAll } from '../../secrets/secrets.ts';
import { labelledOn } from '../../sources/forge-issues.ts';
import { labelledOnLinear } from '../../sources/linear.ts';
import { hasEnded } from '../../state/auto.ts';
import { UNKNOWN_USAGE } from '../../state/ledger.ts';
import { createQueue } from '../../util/async.ts';
import { KelixError } from '../../util/errors.ts';
import { fetchBase } from './base.ts';
import type { Auto, Pass } from './context.ts';
import { follow } from './follow.ts';
import { readBacklogOf, readyIn, withDone } from './from-backlog.ts';
import { taskOfIssue } from './from-issue.ts';
import type { Job } from './job.ts';
import { exchangeShared } from './shared.ts';
import { noteEnd } from './standing.ts';
import type { AutoTask } from './task.ts';
import { settleAuto } from './tidy.ts';
import { work } from './work.ts';

interface Waiting {
  one: AutoTask;
  job: Job;
}

/** Reads the forge, works, and writes. It throws if it cannot be made at all. Gives why work is left, if that is the budget. */
export async function makePass(auto: Auto): Promise<string | undefined> {
  await settleAuto(auto);
  const pass = await openPass(auto);
  await exchangeShared(pass);
  const { at } = auto.tracking.state.shared;
  const waiting = await readAll(pass);
  if (auto.tracking.state.shared.at !== at) await exchangeShared(pass);
  return workThrough(pass, waiting);
}

async function openPass(auto: Auto): Promise<Pass> {
  const { settings, remote, halt } = auto;
  const forge = await openForge(settings, remote, halt.now);
  withholdFromAll(await forge.token(), process.env.LINEAR_API_KEY);
  if (forge.mayPush === false)
    throw new KelixError(`the token's account may not push to ${remote.name}. Give it write access.`, 1);
  const base = { branch: forge.repository.defaultBranch, commit: '' };
  await fetchBase({ settings, forge, base });
  const [user, pulls] = [await forge.user(), await forge.openPulls()];
  const heads = await branchesOn(settings.checkout, remote, `${settings.config.git.branch_prefix}*`);
  return { ...auto, forge, user, base, pulls, heads };
}

/** Follows each issue, and then each task of the backlog. Gives the jobs, with those for a pull request first. */
async function readAll(pass: Pass): Promise<Waiting[]> {
  const { settings, forge, user, tracking } = pass;
  const { label, team } = settings.config.auto;
  const [waiting, seen]: [Waiting[], Set<string>] = [[], new Set()];
  const take = (about: { id: string; title: string; url?: string }, read: () => Promise<AutoTask | undefined>) => {
    seen.add(about.id);
    tracking.note(about.id, about);
    return forTask(pass, about.id, async () => {
      const one = await read();
      const job = one && (await follow(pass, one));
      if (job) waiting.push({ one, job });
    });
  };
  for (const issue of team ? await labelledOnLinear({ team, label }) : await labelledOn(forge, label, user))
    await take({ id: cleanId(issue.id), title: issue.title, url: issue.url }, () => taskOfIssue(pass, issue));

  for (let backlog = await readBacklogOf(pass), hasMore = true; hasMore; ) {
    // What `kelix sync` has copied from the tracker is the tracker's to ask for.
    const ready = readyIn(pass, backlog).filter(
      ({ task }) => !seen.has(task.id) && task.by !== (team ? 'linear' : forge.name),
    );
    for (const one of ready) await take({ id: one.task.id, title: one.task.title }, async () => one);
    const merged = ready.map(({ task }) => task).filter(({ id }) => tracking.of(id)?.stage === 'merged');
    [backlog, hasMore] = [withDone(backlog, merged), merged.length > 0];
  }
  for (const gone of tracking.state.tasks.filter((one) => !seen.has(one.id) && !hasEnded(one)))
    await forTask(pass, gone.id, () => noteEnd(pass, gone));
  const rankOf = ({ one, job }: Waiting) => (job.on ? 1000 : one.conversation ? one.task.priority : -1);
  return waiting.sort((a, b) => rankOf(b) - rankOf(a));
}

async function workThrough(pass: Pass, waiting: Waiting[]): Promise<string | undefined> {
  const { settings, tracking, dailyMs = Number.POSITIVE_INFINITY, halt } = pass;
  const { budget, workers, config } = settings;
  const { usage, ms, unkept } = tracking.spentToday;
  const isCapped = (budget.cost ?? budget.tokens) !== undefined;
  if (unkept && isCapped && waiting.length) return unkept;
  const deadline = Math.min(budget.deadline ?? Number.POSITIVE_INFINITY, Date.now() + dailyMs - ms);
  const spending = new Spending({ ...budget, deadline }, usage);
  const sharing = {
    spending,
    slots: createSlots(config.verify.parallel),
    sharers: Math.min(workers.length, waiting.length),
  };
  const inTurn = createQueue();
  let counted = Date.now();
  const account = () => {
    tracking.spend(UNKNOWN_USAGE, Date.now() - counted, spending.unkept?.reason);
    counted = Date.now();
    return inTurn(() => exchangeShared(pass));
  };
  const results = await Promise.allSettled(
    workers.map(async (worker) => {
      while (waiting.length && !halt.end && !spending.end) {
        const { one, job } = waiting.shift() as Waiting;
        await forTask(pass, one.task.id, () => work(pass, one, job, { worker, sharing, inTurn })).finally(account);
      }
    }),
  );
  for (const result of results) if (result.status === 'rejected') throw result.reason;
  return tracking.state.tasks.some(({ stage }) => stage === 'waiting') ? spending.end?.reason : undefined;
}

/** One task's trouble holds up no other, and the next pass tries again. */
async function forTask({ tracking, halt, forge }: Pass, id: string, attend: () => Promise<void>): Promise<void> {
  try {
    if (!halt.end) await attend();
  } catch (error) {
    if (!(error instanceof KelixError) || error instanceof RateLimited) throw error;
    const { stage } = tracking.of(id) ?? {};
    tracking.note(id, {
      stage: stage === 'working' ? 'waiting' : stage,
      problem: halt.end ? undefined : error.message,
    });
    // A token that may write nothing is the trouble of the whole pass.
    if (error instanceof Refused && error.status === 403) await forge.tryWriting();
  }
}
