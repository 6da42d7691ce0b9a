import { keyOf } from '../../../backlog/task.ts';
import type { OpenRun } from '../../../branch/open-run.ts';
import { ownCommits } from '../../../branch/own-commits.ts';
import { readCommits } from '../../../branch/trailers.ts';
import type { Forge, PullState } from '../../../forge/forge.ts';
import { push, type Remote } from '../../../forge/remote.ts';
import { adviceToResolve } from '../../../git/advice.ts';
import { pushedRef } from '../../../git/refs.ts';
import { describeUnpulled } from '../../../report/attention.ts';
import { reportMarkdown, taskMarkdown } from '../../../report/markdown/pull-request.ts';
import { storiesOf } from '../../../report/story.ts';
import type { RunView, View } from '../../../report/view.ts';
import { scrub } from '../../../secrets/secrets.ts';
import type { EventOf } from '../../../state/events.ts';
import { oneLine, short } from '../../../util/text.ts';
import { answerComments } from './answers.ts';
import type { Head } from './task-heads.ts';

export interface Sending {
  run: OpenRun;
  view: View & { run: RunView };
  remote: Remote;
  /** The remote's branches, as they were at the start. */
  theirs: Map<string, string>;
  forge: Forge | undefined;
  /** The open ones. */
  pulls: PullState[];
  options: { draft?: boolean; dryRun?: boolean };
}

/** Gives why some were not sent. */
export async function sendAll(sending: Sending, heads: Head[], tell: (text: string) => void): Promise<string[]> {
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
  { branch, base, commit, task, iterations }: Head,
): Promise<string | undefined> {
  const { state } = run.journal;
  const unpulled = iterations.filter((iteration) => view.run.standing.unpulled.includes(iteration));
  if (unpulled.length) return describeUnpulled(state, unpulled);
  if (branch === state.baseBranch) return `${branch} is the base branch, which Kelix never pushes.`;
  const there = theirs.get(branch);
  const own = state.pushes.findLast((one) => one.branch === branch && one.commit === there);
  if (!there || !isNew(run, { branch, commit }) || (await run.repository.isAncestor(there, commit))) return undefined;
  if (own && !(await losesOthersCommits(run, own, commit))) return undefined;
  const sent = state.pushes.findLast((one) => one.branch === branch)?.iterations;
  const unsent = iterations.flatMap((one) => (sent?.includes(one) ? [] : short(state.landings.get(one)?.commit ?? '')));
  const advice = task
    ? `Finish that branch by hand: ${unsent.length ? `\`git cherry-pick ${unsent.join(' ')}\` there brings the new work` : `rebase it onto ${base}`}.`
    : `To take them in: ${adviceToResolve(run.project.checkout, branch, `git pull --no-rebase ${remote.name} ${branch}`)}`;
  return `${branch} on ${remote.name} has commits that Kelix did not make (${short(there)}), so it was left as it is. ${advice}`;
}

const isNew = ({ journal }: OpenRun, { branch, commit }: Pick<Head, 'branch' | 'commit'>): boolean =>
  journal.state.pushes.findLast((one) => one.branch === branch)?.commit !== commit;

/** A reviewer's commits on what was pushed stay as they are. */
const needsPush = ({ run, theirs }: Sending, head: Head): boolean =>
  theirs.get(head.branch) !== head.commit && (isNew(run, head) || !theirs.has(head.branch));

/** Another's commit may have come onto the run branch, and been pushed with it. A copy of it will do. */
async function losesOthersCommits(
  { repository }: OpenRun,
  { commit: old, source }: EventOf<'pushed'>,
  now: string,
): Promise<boolean> {
  // On a task's branch, any commit that is not Kelix's is a reviewer's.
  if (source)
    return (await readCommits(repository, [old, `^${source.from}`, `^${now}`, '--'])).some(
      ({ runs }) => runs.length === 0,
    );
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
  const { run, view, remote, theirs, forge } = sending;
  const { journal, repository } = run;
  const { checkout } = run.project;
  const { title: given, ...pushed } = head;
  const title = oneLine(scrub(given), 200);
  const { branch, base, commit } = head;
  const hasNews = isNew(run, head);
  const open = sending.pulls.find((one) => one.branch === branch);
  const known = journal.state.pulls.findLast((one) => one.branch === branch);
  if (forge && known && !open && !hasNews)
    return known.isClosed
      ? `${known.url} was closed without a merge. Open it again, or take its work off with \`kelix drop\`.`
      : `${known.url} is merged or closed, and ${branch} has nothing new.`;
  await repository.publish(commit, `+${pushedRef(journal.state.id)}/${branch}`);
  const isPushed = needsPush(sending, head);
  if (isPushed) await push(checkout, remote, head, theirs.get(branch));
  if (hasNews) journal.emit({ type: 'pushed', ...pushed, versions: await versionsOf(run, head) });
  if (!forge)
    return `${isPushed ? `Pushed ${branch} to` : `${branch} is up to date on`} ${remote.name}. It goes onto ${base}.${unfinishedNote(view, head)}`;

  const pull = await openOrUpdate(sending, forge, { ...head, title }, open);
  const answered = await answerComments({ journal, run: view.run, forge, pull, head });
  const did = hasNews ? 'Updated' : 'No new commit for';
  return `${open ? did : 'Opened'} ${pull.url} (${oneLine(title, 60)})${answered}${unfinishedNote(view, head)}`;
}

async function openOrUpdate({ run, view, remote, options }: Sending, forge: Forge, head: Head, open?: PullState) {
  const { journal, project } = run;
  const { branch, title } = head;
  const body = scrub(bodyOf(view, head)).replaceAll(`${project.root}/`, '');
  // A fork's branch cannot be the base of a pull request upstream, so a stacked one brings its commits along.
  const base = forge.repository.remote.name === remote.name ? head.base : (journal.state.baseBranch ?? head.base);
  if (open) await forge.update(open, { base, body });
  const { number, url } =
    open ?? (await forge.create({ head: branch, base, body, title, draft: options.draft ?? false }));
  if (journal.state.pulls.findLast((one) => one.branch === branch)?.number !== number)
    journal.emit({ type: 'pull_opened', branch, number, url, remote: remote.name, title });
  return { number, url };
}

function unfinishedNote({ backlog }: View, { task: key }: Head): string {
  const task = backlog.tasks.find((one) => keyOf(one) === key);
  return task && task.status !== 'done' ? `\n  ${task.id} is not finished: this is its work so far.` : '';
}

async function versionsOf({ project, repository, journal }: OpenRun, { iterations }: Head) {
  const commits = await ownCommits(repository, project.planFile, journal.state);
  return commits.flatMap(({ iteration = -1, commit }) => (iterations.includes(iteration) ? { iteration, commit } : []));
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
