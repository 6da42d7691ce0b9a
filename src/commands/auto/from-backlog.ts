import { block, noOutcomes, overlay } from '../../backlog/overlay.ts';
import { parseBacklog } from '../../backlog/parse.ts';
import { selectable } from '../../backlog/select.ts';
import { ancestorsOf, type Backlog, detached, keyOf, type Task, wordingOf } from '../../backlog/task.ts';
import { finishedInHistory } from '../../branch/history.ts';
import { Runs } from '../../branch/runs.ts';
import { viewOf } from '../../report/view.ts';
import { fileName, hash } from '../../util/text.ts';
import type { Pass } from './context.ts';
import type { AutoTask } from './task.ts';

/** The owner's, without what a night has ended or the base has. If they have not changed theirs, the base's is newer. */
export async function readBacklogOf({ settings, base }: Pass): Promise<Backlog> {
  const { checkout, planFile } = settings;
  const { backlog: owners, backlogRun: run } = await viewOf(await Runs.of(settings));
  const isBehind =
    !(await checkout.uncommitted()).includes(planFile) && (await checkout.isAncestor('HEAD', base.commit));
  const text = isBehind ? await checkout.read(base.commit, planFile) : undefined;
  const backlog = text === undefined ? owners : parseBacklog(text);
  // What only a night's branch has is not done again, and nothing can build on it yet.
  const ofNight = (task: Task) => run?.standing.run === 'open' && run.state.outcomes.ended.has(keyOf(task));
  const elsewhere = backlog.tasks.filter(ofNight).map((task) => block(task, 'A night has it'));
  const done = owners.tasks.filter((task) => task.status === 'done' && !ofNight(task));
  const inBase = await finishedInHistory(checkout, backlog, base.commit);
  return withDone(overlay(backlog, noOutcomes(), [...elsewhere, ...inBase]), done);
}

export const withDone = (backlog: Backlog, tasks: Pick<Task, 'id' | 'title'>[]): Backlog =>
  overlay(
    backlog,
    noOutcomes(),
    tasks.map((task) => ({ kind: 'done', key: keyOf(task) })),
  );

/** Best first. A task and its subtasks go as one, since they make one pull request. */
export function readyIn({ settings: { config }, pulls }: Pass, backlog: Backlog): AutoTask[] {
  const tops = backlog.tasks.filter(({ parent }) => !parent);
  return selectable({ ...backlog, tasks: tops }, { autonomy: config.autonomy.level }).map((top) => {
    const parts = backlog.tasks.filter((one) => one.status === 'ready' && ancestorsOf(backlog, one).includes(top));
    const joined = (key: 'verify' | 'allow') => [top, ...parts].flatMap(({ notes }) => notes[key] ?? []).join('\n\n');
    const steps = parts.map(({ title, notes }) => [`One part of it: ${title}`, notes.details ?? []].flat().join('\n'));
    const details = [top.notes.details ?? [], steps].flat().join('\n\n');
    const notes = { ...top.notes, details, verify: joined('verify'), allow: joined('allow') };
    const task = { ...detached(top), deps: [], req: [], notes };
    const start = `${config.git.branch_prefix}task-${/^[\w-]{1,40}$/.test(top.id) ? top.id : fileName(top.id)}-`;
    // A reused id is a new task, but one that is retitled keeps its open pull request.
    const open = pulls.find(
      ({ branch }) => branch.startsWith(start) && /^[0-9a-f]{6}$/.test(branch.slice(start.length)),
    );
    return {
      task,
      wording: hash(keyOf(top) + wordingOf(task)),
      branch: open?.branch ?? start + keyOf(top).slice(0, 6),
    };
  });
}
