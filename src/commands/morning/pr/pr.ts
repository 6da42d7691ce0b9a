import { causeToFollow } from '../../../branch/follow-base.ts';
import type { OpenRun } from '../../../branch/open-run.ts';
import { Runs } from '../../../branch/runs.ts';
import { isOpen, type Standing } from '../../../branch/standing.ts';
import { readCommits } from '../../../branch/trailers.ts';
import { detailsOf } from '../../../branch/trial.ts';
import { findForge } from '../../../forge/find-forge.ts';
import type { Forge } from '../../../forge/forge.ts';
import { branchesOn, fetchPushed, remoteOf } from '../../../forge/remote.ts';
import type { Checkout } from '../../../git/checkout.ts';
import type { Project } from '../../../project/project.ts';
import { requireRun, viewOf } from '../../../report/view.ts';
import { KelixError } from '../../../util/errors.ts';
import { followBaseByDay, requireOpen, standingNow, type Terminal, withOpenRun, withRuns } from '../open-run.ts';
import { type Sending, sendAll } from './send.ts';
import { type Head, type Reviewed, TaskHeads } from './task-heads.ts';

export interface PrOptions {
  runId?: string;
  remote?: string;
  perTask?: boolean;
  draft?: boolean;
  dryRun?: boolean;
}

/** `kelix pr` */
export function openPulls(project: Project, options: PrOptions, terminal: Terminal): Promise<void> {
  return withRuns(project, 'pr', terminal.show, async (runs) => {
    const journal = await requireOpen(runs, await runs.requireOwn(options.runId, 'work'), terminal);
    await withOpenRun(project, journal, terminal, (run) => sendRun(run, options, terminal));
  });
}

async function sendRun(run: OpenRun, options: PrOptions, terminal: Terminal): Promise<void> {
  const { project, journal } = run;
  const { checkout } = project;
  const standing = await standingNow(run);
  const base = requireSendable(run, standing);
  const remote = remoteOf(checkout, base, options.remote);
  if (options.dryRun && (await causeToFollow(run, standing)))
    return terminal.tell(`Would first put what is still open onto ${base} and check it again, and then push that.`);
  await followBaseByDay(run, standing);
  run.backlog.takeRequests();
  const view = await viewOf(await Runs.of(project), { runId: journal.state.id });
  const [theirs, found] = [await branchesOn(checkout, remote), await findForge(project, remote)];
  const forge = typeof found === 'string' ? undefined : found;
  await warnOfUnpushed(run, forge ? await requireBase(checkout, forge, base) : theirs.get(base), terminal);
  const pulls = (await forge?.openPulls()) ?? [];
  const sending = { run, view: { ...view, run: requireRun(view) }, remote, theirs, forge, pulls, options };
  const { heads, problems } = await headsOf(sending, base, options.perTask);
  problems.push(...(await sendAll(sending, heads, options.dryRun ? terminal.tell : terminal.done)));
  for (const branch of leftBehind(sending, heads)) {
    const pull = journal.state.pulls.findLast((one) => one.branch === branch);
    if (!pull?.isClosed && !pull?.merged)
      terminal.warn(`${branch} holds work that you have dropped since. Close ${pull?.url ?? 'its pull request'}.`);
  }
  if (!forge) terminal.tell(`No pull request was opened: ${found}.`);
  if (problems.length) throw new KelixError(problems.join('\n'), 1);
}

/** Gives the base branch. */
function requireSendable({ journal, commands }: OpenRun, standing: Standing): string {
  const { id, baseBranch, landings } = journal.state;
  if (![...landings.keys()].some((iteration) => isOpen(standing, iteration)))
    throw new KelixError(`run ${id} has no work to send.`, 1);
  if (!baseBranch)
    throw new KelixError(`run ${id} started from a detached HEAD, so a pull request would have no base.`, 1);
  if (commands.length === 0)
    throw new KelixError('only checked work is pushed, and there are no checks. Set [verify] commands.');
  return baseBranch;
}

async function requireBase(checkout: Checkout, { repository: { remote } }: Forge, base: string): Promise<string> {
  const commit = (await branchesOn(checkout, remote, base)).get(base);
  if (!commit) throw new KelixError(`${remote.name} has no branch ${base}. Push that yourself first.`, 1);
  return commit;
}

async function warnOfUnpushed(
  { project: { checkout }, journal }: OpenRun,
  theirs: string | undefined,
  { warn }: Terminal,
): Promise<void> {
  const { ownerHead, baseBranch } = journal.state;
  const isKnown = theirs && (await checkout.resolve(`${theirs}^{commit}`));
  if (isKnown && !(await checkout.isAncestor(ownerHead, theirs)))
    warn(`The run builds on commits of yours that the remote's ${baseBranch} lacks, so they go along with it.`);
}

/** Without a flag, a second call updates all that earlier ones have opened. */
async function headsOf(sending: Sending, base: string, perTask: boolean | undefined) {
  const { run, view } = sending;
  const { pushes } = run.journal.state;
  const wantsEach = perTask ?? pushes.some(({ task }) => task);
  const wantsWhole = !wantsEach || (!perTask && pushes.some(({ task }) => !task));
  const { heads, problems } = wantsEach
    ? await new TaskHeads(run, view.run.standing, base, await reviewersTips(sending)).build()
    : { heads: [], problems: [] as string[] };
  return { heads: wantsWhole ? [await wholeRun(sending, base), ...heads] : heads, problems };
}

/** Where reviewers have taken the tasks' branches, by branch. They may have rebased one, as a forge offers to. */
async function reviewersTips({ run, remote, theirs }: Sending): Promise<Map<string, Reviewed>> {
  const { checkout } = run.project;
  const { id, base, pushes } = run.journal.state;
  const tips = new Map<string, Reviewed>();
  for (const { branch, commit, task, iterations } of new Map(pushes.map((one) => [one.branch, one])).values()) {
    const tip = theirs.get(branch);
    if (!task || !tip || tip === commit) continue;
    await fetchPushed(checkout, remote, `refs/heads/${branch}`);
    const commits = await readCommits(checkout, [`${base}..${tip}`, '--']);
    const has = commits.flatMap((one) => (one.runs.includes(id) ? one.iterations : []));
    if (iterations.every((iteration) => has.includes(iteration))) tips.set(branch, { tip, iterations: has });
  }
  return tips;
}

async function wholeRun({ run, view }: Sending, base: string): Promise<Head> {
  const { id, branch, tip, ownerHead, landings, goal } = run.journal.state;
  const trial = await run.trials.trial(tip, ownerHead, { what: branch });
  if (trial.kind !== 'green') {
    const anyway = trial.kind === 'red already' ? ` ${base} is red without the run too.` : '';
    throw new KelixError(`on ${branch} ${trial.failure.reason}, so nothing was pushed.${anyway}${detailsOf(trial)}`, 1);
  }
  const iterations = [...landings.keys()].filter((iteration) => isOpen(view.run.standing, iteration));
  return { branch, base, commit: tip, iterations, title: goal ?? `Kelix run ${id}` };
}

function leftBehind({ view, theirs }: Sending, heads: Head[]): string[] {
  const { state, standing } = view.run;
  const dropped = [...new Map(state.pushes.map((one) => [one.branch, one])).values()].filter(({ iterations }) =>
    iterations.some((one) => standing.dropped.includes(one)),
  );
  return dropped
    .map(({ branch }) => branch)
    .filter((branch) => theirs.has(branch) && !heads.some((head) => head.branch === branch));
}
