import { causeToFollow } from '../../../branch/follow-base.ts';
import type { OpenRun } from '../../../branch/open-run.ts';
import { Runs } from '../../../branch/runs.ts';
import { isOpen, type Standing, tasksOf } from '../../../branch/standing.ts';
import { detailsOf } from '../../../branch/trial.ts';
import { findForge } from '../../../forge/find-forge.ts';
import type { Forge } from '../../../forge/forge.ts';
import { branchesOn, push, type Remote, remoteOf } from '../../../forge/remote.ts';
import { adviceToResolve } from '../../../git/advice.ts';
import { pushedRef } from '../../../git/refs.ts';
import type { Project } from '../../../project/project.ts';
import { reportMarkdown, taskMarkdown } from '../../../report/markdown/pull-request.ts';
import { storiesOf } from '../../../report/story.ts';
import { type RunView, requireRun, type View, viewOf } from '../../../report/view.ts';
import { scrub } from '../../../secrets/secrets.ts';
import { KelixError } from '../../../util/errors.ts';
import { oneLine, short, some } from '../../../util/text.ts';
import { followBaseByDay, requireOpen, standingNow, type Terminal, withOpenRun, withRuns } from '../open-run.ts';
import { answerComments } from './answers.ts';
import { type Head, TaskHeads } from './task-heads.ts';

export interface PrOptions {
  runId?: string;
  remote?: string;
  perTask?: boolean;
  draft?: boolean;
  dryRun?: boolean;
}

interface Sending {
  run: OpenRun;
  view: View & { run: RunView };
  remote: Remote;
  /** The remote's branches, as they were at the start. */
  theirs: Map<string, string>;
  forge: Forge | undefined;
  options: PrOptions;
}

/** `kelix pr`. `tell` gets a line for each branch. */
export function openPulls(
  project: Project,
  options: PrOptions,
  terminal: Terminal,
  tell: (text: string) => void,
): Promise<void> {
  return withRuns(project, 'pr', terminal.show, async (runs) => {
    const journal = await requireOpen(runs, await runs.requireOwn(options.runId, 'work'), terminal);
    await withOpenRun(project, journal, terminal, (run) => sendRun(run, options, terminal, tell));
  });
}

async function sendRun(
  run: OpenRun,
  options: PrOptions,
  terminal: Terminal,
  tell: (text: string) => void,
): Promise<void> {
  const { project, journal } = run;
  const { root, checkout, config } = project;
  const standing = await standingNow(run);
  const base = requireSendable(run, standing);
  const remote = remoteOf(checkout, base, options.remote);
  if (options.dryRun && (await causeToFollow(run, standing)))
    return tell(`Would first put what is still open onto ${base} and check it again, and then push that.`);
  await followBaseByDay(run, standing);
  run.backlog.takeRequests();
  const view = await viewOf(await Runs.of(project), { runId: journal.state.id });
  const [theirs, found] = [await branchesOn(checkout, remote), await findForge(root, config, remote)];
  const forge = typeof found === 'string' ? undefined : found;
  if (forge && !theirs.has(base))
    throw new KelixError(`${remote.name} has no branch ${base}. Push that yourself first.`, 1);
  await warnOfUnpushed(run, theirs.get(base), terminal);
  const sending = { run, view: { ...view, run: requireRun(view) }, remote, theirs, forge, options };
  const { heads, problems } = await headsOf(sending, base);
  problems.push(...(await sendAll(sending, heads, tell)));
  for (const branch of leftBehind(sending, heads))
    terminal.warn(`${branch} holds work that you have dropped since. Close its pull request.`);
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
async function headsOf(sending: Sending, base: string) {
  const { run, view, options } = sending;
  const { perTask } = options;
  const { pushes } = run.journal.state;
  const wantsEach = perTask ?? pushes.some(({ task }) => task);
  const wantsWhole = !wantsEach || (!perTask && pushes.some(({ task }) => !task));
  const { heads, problems } = wantsEach
    ? await new TaskHeads(run, view.run.standing, base).build()
    : { heads: [], problems: [] as string[] };
  return { heads: wantsWhole ? [await wholeRun(sending, base), ...heads] : heads, problems };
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

/** Gives why some were not sent. */
async function sendAll(sending: Sending, heads: Head[], tell: (text: string) => void): Promise<string[]> {
  const unsent = new Map<string, string>();
  for (const head of heads) {
    const problem = unsent.has(head.base) ? `${head.branch} waits for ${head.base}.` : await whyNot(sending, head);
    if (problem) unsent.set(head.branch, problem);
    else tell(sending.options.dryRun ? describePlan(sending, head) : await send(sending, head));
  }
  return [...unsent.values()];
}

/** Only what Kelix itself has pushed may be replaced. */
async function whyNot(
  { run, view, remote, theirs }: Sending,
  { branch, commit, task, iterations }: Head,
): Promise<string | undefined> {
  const { state } = run.journal;
  const unpulled = iterations.filter((iteration) => view.run.standing.unpulled.includes(iteration));
  if (unpulled.length)
    return `${some(tasksOf(state, unpulled), 10)} came in through a pull request, which your ${state.baseBranch} lacks. Run \`git pull\`, and then this again.`;
  if (branch === state.baseBranch) return `${branch} is the base branch, which Kelix never pushes.`;
  const there = theirs.get(branch);
  const isOwn = state.pushes.some((one) => one.branch === branch && one.commit === there);
  if (!there || !isNew(run, { branch, commit }) || (await run.repository.isAncestor(there, commit))) return undefined;
  if (isOwn && !(await losesOthersCommits(run, there, commit))) return undefined;
  const advice = task
    ? 'Finish that branch by hand.'
    : `To take them in: ${adviceToResolve(run.project.checkout, branch, `git pull --no-rebase ${remote.name} ${branch}`)}`;
  return `${branch} on ${remote.name} has commits that Kelix did not make (${short(there)}), so it was left as it is. ${advice}`;
}

const isNew = ({ journal }: OpenRun, { branch, commit }: Pick<Head, 'branch' | 'commit'>): boolean =>
  journal.state.pushes.findLast((one) => one.branch === branch)?.commit !== commit;

/** A reviewer's commits on what was pushed stay as they are. */
const needsPush = ({ run, theirs }: Sending, head: Head): boolean =>
  theirs.get(head.branch) !== head.commit && (isNew(run, head) || !theirs.has(head.branch));

/** Another's commit may have come onto the run branch, and been pushed with it. A copy of it will do. */
async function losesOthersCommits({ repository }: OpenRun, old: string, now: string): Promise<boolean> {
  const only = async (tip: string, other: string) =>
    (await repository.git(['log', '--no-show-signature', '--format=%ae %at %s', tip, `^${other}`, '--'])).text.split(
      '\n',
    );
  const kept = await only(now, old);
  return (await only(old, now)).some((line) => !line.startsWith(`${repository.author.email} `) && !kept.includes(line));
}

function describePlan(sending: Sending, head: Head): string {
  const [{ remote, forge }, { branch, base, commit }] = [sending, head];
  return !needsPush(sending, head)
    ? `${branch} on ${remote.name} is up to date.`
    : `Would push ${short(commit)} to ${branch} on ${remote.name}${forge ? ', for a pull request' : ''} onto ${base}.`;
}

async function send(sending: Sending, head: Head): Promise<string> {
  const { run, view, remote, theirs, forge, options } = sending;
  const { journal, repository } = run;
  const { checkout } = run.project;
  const { title: given, ...pushed } = head;
  const title = oneLine(scrub(given), 200);
  const { branch, base, commit } = head;
  const hasNews = isNew(run, head);
  const open = await forge?.find(branch);
  const known = journal.state.pulls.findLast((one) => one.branch === branch);
  if (forge && known && !open && !hasNews) return `${known.url} is merged or closed, and ${branch} has nothing new.`;
  await repository.publish(commit, `+${pushedRef(journal.state.id)}/${branch}`);
  const isPushed = needsPush(sending, head);
  if (isPushed) await push(checkout, remote, head, theirs.get(branch));
  if (hasNews) journal.emit({ type: 'pushed', ...pushed });
  if (!forge)
    return `${isPushed ? `Pushed ${branch} to` : `${branch} is up to date on`} ${remote.name}. It goes onto ${base}.`;

  const body = scrub(bodyOf(view, head)).replaceAll(`${checkout.root}/`, '');
  if (open) await forge.update(open, { base, body });
  const pull =
    open ??
    (await forge.create({
      head: branch,
      base,
      body,
      title,
      draft: options.draft ?? false,
    }));
  if (known?.number !== pull.number) journal.emit({ type: 'pull_opened', branch, ...pull, remote: remote.name, title });
  const answered = await answerComments({ journal, run: view.run, forge, pull, head });
  const did = hasNews ? 'Updated' : 'No new commit for';
  return `${open ? did : 'Opened'} ${pull.url} (${oneLine(title, 60)})${answered}`;
}

function bodyOf(view: Sending['view'], { task, iterations }: Head): string {
  if (!task) return reportMarkdown(view, view.run);
  const landings = iterations.flatMap((iteration) => view.run.state.landings.get(iteration) ?? []);
  const keys = [task, ...landings.flatMap((one) => [one.task.key, ...one.finishes])];
  return taskMarkdown(
    view,
    view.run,
    storiesOf(view).filter(({ key }) => keys.includes(key)),
  );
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
