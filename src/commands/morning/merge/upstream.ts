import { readBacklog } from '../../../backlog/file.ts';
import { changesBetween, noOutcomes, overlay } from '../../../backlog/overlay.ts';
import { parseBacklog } from '../../../backlog/parse.ts';
import { ancestorsOf, keyOf } from '../../../backlog/task.ts';
import { behindUpstream, readStanding } from '../../../branch/facts.ts';
import { move } from '../../../branch/move.ts';
import type { Runs } from '../../../branch/runs.ts';
import { tasksOf } from '../../../branch/standing.ts';
import type { Project } from '../../../project/project.ts';
import { editsBetween } from '../../../records/edits.ts';
import { applyEdit } from '../../../records/merge.ts';
import type { RecordFiles } from '../../../records/records.ts';
import { openJournal, type RunRecord } from '../../../state/journal.ts';
import type { RunState } from '../../../state/state.ts';
import { KelixError } from '../../../util/errors.ts';
import { encode } from '../../../util/files.ts';
import { short, some } from '../../../util/text.ts';
import { fastForward, planCheckoutMove, writeRecordFiles } from './move-checkout.ts';

/**
 * If the run's pull requests are merged upstream and fetched, moves the owner's branch forward to that. `git pull` would
 * stop at their uncommitted backlog, and a merge of Kelix's would part the branch from its upstream. Says what it did.
 */
export async function takeUpstream(runs: Runs, record: RunRecord): Promise<string | undefined> {
  const { project, owner } = runs;
  const { checkout } = project;
  const { state } = record;
  const { branch, head } = owner;
  const own = owner.branches.get(branch ?? '');
  if (!branch || !head || !own?.upstream || branch !== state.baseBranch || state.pushes.length === 0) return undefined;
  const tip = await checkout.resolve(`${branch}@{upstream}`);
  if (!tip || tip === head || !(await checkout.isAncestor(head, tip))) return undefined;
  const pulled = { ...owner, head: tip, branches: new Map(owner.branches).set(branch, { ...own, tip }) };
  const [here, there] = [await runs.standingOf(record), await readStanding(project, state, pulled)];
  const merged = [...there.landings.keys()].filter(
    (iteration) => there.landings.get(iteration) === 'merged' && here.landings.get(iteration) !== 'merged',
  );
  if (merged.length === 0) return undefined;

  const { staged, kept, apply } = await planCheckoutMove(project, head, tip);
  await requireOnlyRunsEdits(project, state, staged, tip);
  const files = await withUpstreamEdits(project, new Map(staged.map((path) => [path, kept.get(path) ?? null])), {
    from: head,
    to: tip,
  });
  const result =
    there.run === 'merged'
      ? ({ type: 'merged', commit: tip, into: branch, byHand: true, lacksRecords: true } as const)
      : ({ type: 'move_ended' } as const);
  const journal = openJournal(record);
  await move(journal, { branch, from: head, to: tip, staged, result }, () => apply(fastForward(tip)));
  if (there.run === 'merged' && there.changes.length) journal.emit({ type: 'tasks_changed', changes: there.changes });
  writeRecordFiles(project.root, files);
  if (there.run === 'merged' && !there.isUndelivered) journal.emit({ type: 'merged', commit: tip, into: branch });
  return `Brought ${branch} up to ${own.upstream}, now at ${short(tip)}, which has ${some(tasksOf(state, merged), 10)}.`;
}

/** The way on for a branch that `takeUpstream` cannot bring forward, since it has commits of its own. */
export async function adviceIfParted({ project: { checkout }, owner }: Runs): Promise<string | undefined> {
  const { branch, head } = owner;
  const common = head && (await checkout.mergeBase(head, `${branch}@{upstream}`));
  if (!common || common === head || !(await behindUpstream(checkout, owner, branch))) return undefined;
  const [from, to] = [short(common), short(head)];
  return `${branch} has commits that its upstream lacks. If \`git pull\` stops at your uncommitted .kelix files, put those commits aside meanwhile:\n  $ git reset --keep ${from} && kelix merge && git cherry-pick ${from}..${to}`;
}

/** Only the run's own changes to a file can be merged with uncommitted edits, and a colleague's are for git. */
async function requireOnlyRunsEdits(
  { checkout }: Project,
  { pushes }: RunState,
  paths: string[],
  tip: string,
): Promise<void> {
  let others = paths;
  for (const { commit } of paths.length ? pushes : []) {
    const differing = (await checkout.resolve(`${commit}^{commit}`))
      ? await checkout.changedPaths(commit, tip, paths)
      : paths;
    others = others.filter((path) => differing.includes(path));
  }
  if (others.length)
    throw new KelixError(
      `someone has changed ${some(others)} upstream, where you have uncommitted edits. Nothing was merged. Commit them, and run \`git pull\`.`,
      1,
    );
}

/** The owner's uncommitted files, with what changed in them upstream. */
async function withUpstreamEdits(
  { root, checkout, planFile }: Project,
  uncommitted: RecordFiles,
  { from, to }: Record<'from' | 'to', string>,
): Promise<RecordFiles> {
  const files: RecordFiles = new Map();
  for (const edit of await editsBetween(checkout, { from, to, planFile })) {
    const bytes = applyEdit(uncommitted.get(edit.path)?.bytes, edit);
    if (uncommitted.has(edit.path)) files.set(edit.path, bytes ? { bytes, executable: edit.executable } : null);
  }
  const owners = uncommitted.has(planFile) && readBacklog(root, planFile);
  if (!owners) return files;
  const read = async (commit: string) => parseBacklog((await checkout.read(commit, planFile)) ?? '');
  const [before, after] = [await read(from), await read(to)];
  // A task that both have added may be ticked or blocked upstream.
  const known = new Set(before.tasks.map(keyOf));
  const ofAdded = changesBetween(owners, after).filter(
    (change) => (change.kind === 'done' || change.kind === 'blocked') && !known.has(change.key),
  );
  // A tick upstream is no answer to a revision that the owner has asked for since.
  const revised = owners.tasks
    .filter(({ id, notes }) => notes.revise !== after.byId.get(id)?.notes.revise)
    .flatMap((task) => [task, ...ancestorsOf(owners, task)].map(keyOf));
  const changes = [...changesBetween(before, after), ...ofAdded].filter(
    (change) => change.kind === 'filed' || !revised.includes(change.key),
  );
  const { text } = overlay(owners, noOutcomes(), changes);
  return files.set(planFile, { bytes: encode({ text, encoding: owners.encoding }) });
}
