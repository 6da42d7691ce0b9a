import type { Restacker } from '../../../branch/restack.ts';
import { requireOwnRun } from '../../../branch/runs.ts';
import { findForge } from '../../../forge/find-forge.ts';
import type { Forge } from '../../../forge/forge.ts';
import { branchesOn, push, type Remote, remoteOf } from '../../../forge/remote.ts';
import { adviceToResolve } from '../../../git/advice.ts';
import { pushedRef } from '../../../git/refs.ts';
import { withLock } from '../../../project/lock.ts';
import { reportMarkdown, taskMarkdown } from '../../../report/markdown/pull-request.ts';
import { storiesOf } from '../../../report/story.ts';
import { loadView, type RunView, type View } from '../../../report/view.ts';
import { scrub } from '../../../secrets/secrets.ts';
import { eventsOf } from '../../../state/events.ts';
import { KelixError } from '../../../util/errors.ts';
import { oneLine, short } from '../../../util/text.ts';
import { answerComments } from '../../backlog/comments.ts';
import { followRewrite } from '../base.ts';
import { type OpenRun, requireOpen, type Terminal, withRestacker } from '../open-run.ts';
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
  root: string,
  options: PrOptions,
  terminal: Terminal,
  tell: (text: string) => void,
): Promise<void> {
  return withLock(root, 'pr', async () => {
    const run = await requireOpen(root, await requireOwnRun(root, options.runId, 'work'), terminal.warn);
    await followRewrite(run, terminal);
    const { checkout, config, journal } = run;
    const view = await loadView(root, journal.state.id);
    const base = requireSendable(run);
    const remote = remoteOf(checkout, base, options.remote);
    const [theirs, found] = [await branchesOn(checkout, remote), await findForge(root, config, remote)];
    const forge = typeof found === 'string' ? undefined : found;
    if (forge && !theirs.has(base))
      throw new KelixError(`${remote.name} has no branch ${base}. Push that yourself first.`, 1);
    await warnOfUnpushed(run, theirs.get(base), terminal);
    const sending = { run, view: view as Sending['view'], remote, theirs, forge, options };
    const { heads, problems } = await withRestacker(run, terminal, (restacker) => headsOf(sending, restacker, base));
    problems.push(...(await sendAll(sending, heads, tell)));
    for (const branch of leftBehind(sending, heads))
      terminal.warn(`${branch} holds work that you have dropped since. Close its pull request.`);
    if (!forge) terminal.tell(`No pull request was opened: ${found}.`);
    if (problems.length) throw new KelixError(problems.join('\n'), 1);
  });
}

/** Gives the base branch. */
function requireSendable({ journal, config }: OpenRun): string {
  const { id, baseBranch, landings } = journal.state;
  if (![...landings.values()].some(({ onBranch }) => onBranch))
    throw new KelixError(`run ${id} has no work to send.`, 1);
  if (!baseBranch)
    throw new KelixError(`run ${id} started from a detached HEAD, so a pull request would have no base.`, 1);
  if (config.verify.commands.length === 0)
    throw new KelixError('only checked work is pushed, and there are no checks. Set [verify] commands.');
  return baseBranch;
}

async function warnOfUnpushed(
  { checkout, journal }: OpenRun,
  theirs: string | undefined,
  { warn }: Terminal,
): Promise<void> {
  const { ownerHead, baseBranch } = journal.state;
  const isKnown = theirs && (await checkout.resolve(`${theirs}^{commit}`));
  if (isKnown && !(await checkout.isAncestor(ownerHead, theirs)))
    warn(`The run builds on commits of yours that the remote's ${baseBranch} lacks, so they go along with it.`);
}

/** Without a flag, a second call updates all that earlier ones have opened. */
async function headsOf(sending: Sending, restacker: Restacker, base: string) {
  const { perTask } = sending.options;
  const pushed = eventsOf(sending.view.run.events, 'pushed');
  const wantsEach = perTask ?? pushed.some(({ task }) => task);
  const wantsWhole = !wantsEach || (!perTask && pushed.some(({ task }) => !task));
  const { heads, problems } = wantsEach
    ? await new TaskHeads(sending.run, restacker, base, pushed).build()
    : { heads: [], problems: [] as string[] };
  return { heads: wantsWhole ? [await wholeRun(sending, restacker, base), ...heads] : heads, problems };
}

async function wholeRun({ run, view }: Sending, restacker: Restacker, base: string): Promise<Head> {
  const pushed = eventsOf(view.run.events, 'pushed');
  const { id, branch, tip, landings, goal } = run.journal.state;
  const failure = pushed.some(({ commit }) => commit === tip) ? undefined : (await restacker.checkTip(tip)).failure;
  if (failure)
    throw new KelixError(
      `on ${branch} ${failure.reason}, so nothing was pushed. The log is ${run.journal.folder}/restack.log`,
      1,
    );
  const iterations = [...landings].flatMap(([iteration, { onBranch }]) => (onBranch ? iteration : []));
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
  { branch, commit, task }: Head,
): Promise<string | undefined> {
  if (branch === run.journal.state.baseBranch) return `${branch} is the base branch, which Kelix never pushes.`;
  const there = theirs.get(branch);
  const isOwn = eventsOf(view.run.events, 'pushed').some((one) => one.branch === branch && one.commit === there);
  if (!there || (await run.repository.isAncestor(there, commit))) return undefined;
  if (isOwn && !(await losesOthersCommits(run, there, commit))) return undefined;
  const advice = task
    ? 'Finish that branch by hand.'
    : `To take them in: ${adviceToResolve(run.checkout, branch, `git pull --no-rebase ${remote.name} ${branch}`)}`;
  return `${branch} on ${remote.name} has commits that Kelix did not make (${short(there)}), so it was left as it is. ${advice}`;
}

/** Another's commit may have come onto the run branch, and been pushed with it. A copy of it will do. */
async function losesOthersCommits({ repository }: OpenRun, old: string, now: string): Promise<boolean> {
  const only = async (tip: string, other: string) =>
    (await repository.git(['log', '--no-show-signature', '--format=%ae %at %s', tip, `^${other}`, '--'])).text.split(
      '\n',
    );
  const kept = await only(now, old);
  return (await only(old, now)).some((line) => !line.startsWith(`${repository.author.email} `) && !kept.includes(line));
}

const describePlan = ({ remote, forge, theirs }: Sending, { branch, base, commit }: Head): string =>
  theirs.get(branch) === commit
    ? `${branch} on ${remote.name} is up to date.`
    : `Would push ${short(commit)} to ${branch} on ${remote.name}${forge ? ', for a pull request' : ''} onto ${base}.`;

async function send(sending: Sending, head: Head): Promise<string> {
  const { run, view, remote, theirs, forge, options } = sending;
  const { journal, repository, checkout } = run;
  const { title, ...pushed } = head;
  const { branch, base, commit } = head;
  const { events } = view.run;
  const isNew = eventsOf(events, 'pushed').findLast((one) => one.branch === branch)?.commit !== commit;
  const open = await forge?.find(branch);
  const known = eventsOf(events, 'pull_opened').findLast((one) => one.branch === branch);
  if (forge && known && !open && !isNew) return `${known.url} is merged or closed, and ${branch} has nothing new.`;
  await repository.publish(commit, `+${pushedRef(journal.state.id)}/${branch}`);
  if (theirs.get(branch) !== commit) await push(checkout, remote, head, theirs.get(branch));
  if (isNew) journal.emit({ type: 'pushed', ...pushed });
  if (!forge) return `Pushed ${branch} to ${remote.name}. It goes onto ${base}.`;

  const body = scrub(bodyOf(view, head)).replaceAll(`${checkout.root}/`, '');
  if (open) await forge.update(open, { base, body });
  const pull =
    open ??
    (await forge.create({
      head: branch,
      base,
      body,
      title: oneLine(scrub(title), 200),
      draft: options.draft ?? false,
    }));
  if (known?.number !== pull.number) journal.emit({ type: 'pull_opened', branch, ...pull });
  const answered = await answerComments({ journal, run: view.run, forge, pull, head });
  const did = isNew ? 'Updated' : 'No new commit for';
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
  const { events, offBranch } = view.run;
  const dropped = eventsOf(events, 'pushed').filter(({ iterations }) =>
    iterations.some((one) => offBranch.includes(one)),
  );
  return [...new Set(dropped.map(({ branch }) => branch))].filter(
    (branch) => theirs.has(branch) && !heads.some((head) => head.branch === branch),
  );
}
