import { keyOf, type Task } from '../../backlog/task.ts';
import { findForge } from '../../forge/find-forge.ts';
import type { Comment, Forge, PullState } from '../../forge/forge.ts';
import { remoteOf } from '../../forge/remote.ts';
import { asksForChange, describeRequest } from '../../forge/requests.ts';
import type { Checkout } from '../../git/checkout.ts';
import type { Project } from '../../project/project.ts';
import { landings } from '../../report/summary.ts';
import { loadView } from '../../report/view.ts';
import { eventsOf } from '../../state/events.ts';
import { type Journal, openJournal } from '../../state/journal.ts';
import { KelixError } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import { type Terminal, withRuns } from '../morning/open-run.ts';
import { editOwnersBacklog } from './editor.ts';
import { reviseTask } from './revise.ts';

/** `kelix sync`: makes a revision of each new review comment, and tells of each. */
export function syncComments(
  project: Project,
  options: { runId?: string; remote?: string },
  { tell, show }: Terminal,
): Promise<number> {
  const { checkout } = project;
  return withRuns(project, 'sync', show, async (runs) => {
    const record = await runs.requireOwn(options.runId, 'backlog');
    const { events, state } = record;
    const branches = new Set(state.pulls.map(({ branch }) => branch));
    if (branches.size === 0)
      throw new KelixError(
        `run ${state.id} has no pull request. \`kelix pr\` opens one, and \`kelix sync github\` or \`linear\` pulls issues.`,
        1,
      );
    const forge = await findForge(project, remoteOf(checkout, state.baseBranch ?? '', options.remote));
    if (typeof forge === 'string') throw new KelixError(`the comments cannot be read: ${forge}.`, 1);
    const seen = new Set(eventsOf(events, 'comment_taken').map(({ id }) => id));
    const taking = { checkout, forge, journal: openJournal(record), seen };
    let taken = 0;
    for (const pull of await forge.openPulls())
      if (branches.has(pull.branch)) taken += await takeAll(taking, pull, tell);
    return taken;
  });
}

async function takeAll(taking: Taking, pull: PullState, tell: (text: string) => void): Promise<number> {
  const { forge, seen } = taking;
  const { comments } = await forge.reviewOf(pull);
  let taken = 0;
  for (const comment of comments.filter((one) => !seen.has(one.id) && asksForChange(one))) {
    if (comment.author.endsWith('[bot]')) continue;
    const result = await take(taking, pull.branch, comment);
    if (typeof result === 'string') tell(`Skipped "${oneLine(comment.body, 40)}" (${comment.url}): ${result}.`);
    else tell(`${result.id} is to be revised, as ${comment.author} asks: ${oneLine(comment.body, 100)}`);
    taken += Number(typeof result !== 'string');
  }
  return taken;
}

interface Taking {
  checkout: Checkout;
  forge: Forge;
  journal: Journal;
  /** The ids of the comments that were taken before. */
  seen: Set<string>;
}

/** Gives the task that is to be revised, or why there is none. */
async function take({ checkout, forge, journal }: Taking, branch: string, comment: Comment): Promise<Task | string> {
  const { id, url, author } = comment;
  const mayWrite = await forge.mayWrite(author);
  if (!mayWrite)
    return mayWrite === false
      ? `${author} has no write access`
      : `your login may not see whether ${author} has write access`;
  const task = await taskOf(checkout, journal.state.id, branch, comment);
  if (!task) return 'it is not clear which task it is about. `kelix retry <task> --note "…"` asks for the change';
  const revise = describeRequest(comment);
  await editOwnersBacklog(
    checkout.root,
    (editor) => reviseTask(editor, editor.view.backlog.byId.get(task.id) ?? task, { revise }),
    journal.state.id,
  );
  journal.emit({ type: 'comment_taken', id, branch, url, task: keyOf(task) });
  return task;
}

/** The task that last changed the comment's file, or that it names, or that the pull request is for. */
async function taskOf(
  checkout: Checkout,
  runId: string,
  branch: string,
  { path, body }: Comment,
): Promise<Task | undefined> {
  const { run, backlog } = await loadView(checkout.root, { runId });
  const head = eventsOf(run?.events ?? [], 'pushed').findLast((one) => one.branch === branch);
  const landed = landings(run?.events ?? []).filter(
    ({ iteration }) => head?.iterations.includes(iteration) && !run?.standing.dropped.includes(iteration),
  );
  const tasks = backlog.tasks.filter((task) =>
    landed.some((one) => one.task.key === keyOf(task) || one.task.parentKey === keyOf(task)),
  );
  const withKey = (key: string | undefined) => tasks.find((task) => keyOf(task) === key);
  for (const { commit = '', task } of path ? landed.toReversed() : [])
    if ((await checkout.changedPaths(`${commit}^`, commit, [`:(top,literal)${path}`])).length) return withKey(task.key);
  const words = body.split(/[^\w.-]+|\.(?!\w)/);
  return (
    tasks.find(({ id }) => words.includes(id)) ?? withKey(head?.task) ?? (tasks.length === 1 ? tasks[0] : undefined)
  );
}
