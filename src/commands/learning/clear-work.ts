import { keyOf } from '../../backlog/task.ts';
import { keysOf } from '../../branch/own-commits.ts';
import { tipOf } from '../../branch/owner.ts';
import { Runs } from '../../branch/runs.ts';
import { readCommits } from '../../branch/trailers.ts';
import { landingsUpTo, verdictOf } from '../../evidence/verdict.ts';
import { loadView } from '../../report/view.ts';
import type { RunRecord } from '../../state/journal.ts';
import type { Landing, RunState } from '../../state/state.ts';
import { count } from '../../util/text.ts';

/** How often a task was clear when it was finished, and what the owner did to it later. Each counts once. */
type ClearWork = Record<'tasks' | 'dropped' | 'revised' | 'reverted', number>;

export async function countClearWork(root: string): Promise<ClearWork> {
  const counts = { tasks: 0, dropped: 0, revised: 0, reverted: 0 };
  const { run: newest, backlog } = await loadView(root);
  if (!newest) return counts;
  const runs = await Runs.of(newest.project);
  // The tasks that were taken up again, as seen from the landing at hand. The walk goes back in time.
  const later = new Set(backlog.tasks.filter(({ notes, status }) => notes.revise && status !== 'done').map(keyOf));
  for await (const run of runs.all())
    for (const fate of await fatesIn(runs, run, later)) {
      counts.tasks++;
      if (fate !== 'kept') counts[fate]++;
    }
  return counts;
}

/** What became of each clear task of a run. It adds the run's tasks to `later`. */
async function fatesIn(runs: Runs, run: RunRecord, later: Set<string>) {
  const fates: ('kept' | 'dropped' | 'revised' | 'reverted')[] = [];
  let undone: Map<number, 'dropped' | 'reverted'> | undefined;
  for (const [iteration, landing] of [...run.state.landings].reverse()) {
    for (const key of clearAt(run.state, landing)) {
      undone ??= await readUndone(runs, run);
      fates.push(undone.get(iteration) ?? (later.has(key) ? 'revised' : 'kept'));
    }
    for (const key of keysOf({ landing })) later.add(key);
  }
  return fates;
}

/** The tasks that this commit finished, and that were clear then. A subtask counts with its parent. */
function clearAt({ landings }: RunState, landing: Landing): string[] {
  const { key, parentKey, grandparentKey } = landing.task;
  const subtasks = [parentKey && key, grandparentKey && parentKey];
  const soFar = landingsUpTo(landing, landings);
  return landing.finishes.filter((one) => !subtasks.includes(one) && verdictOf(one, soFar).verdict === 'clear');
}

async function readUndone(runs: Runs, run: RunRecord): Promise<Map<number, 'dropped' | 'reverted'>> {
  const { id, base, branch, baseBranch } = run.state;
  const tips = [branch, baseBranch].flatMap((name) => tipOf(runs.owner, name) ?? []);
  const commits = await readCommits(runs.project.checkout, ['HEAD', ...tips, `^${base}`, '--']);
  const reverted = commits.flatMap((one) => (one.reverted && one.runs.includes(id) ? one.iterations : []));
  const { dropped } = await runs.standingOf(run);
  return new Map([...dropped, ...reverted].map((one) => [one, reverted.includes(one) ? 'reverted' : 'dropped']));
}

export const describeClearWork = ({ tasks, dropped, revised, reverted }: ClearWork): string =>
  `Clear work: ${count(tasks, 'task')}. Later ${dropped} dropped, ${revised} revised, ${reverted} reverted.`;
