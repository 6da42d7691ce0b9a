import { keyOf } from '../backlog/task.ts';
import { keysOf } from '../branch/own-commits.ts';
import { isOpen } from '../branch/standing.ts';
import { landingsUpTo, type Verdict, verdictOf } from '../evidence/verdict.ts';
import type { Landing, RunState } from '../state/state.ts';
import { grouped } from '../util/text.ts';
import { standingLandings } from './proof.ts';
import type { View } from './view.ts';

/** A done task that the owner has neither merged nor dropped. */
export interface Judged extends Verdict {
  key: string;
  id: string;
  title: string;
  /** Those that are not merged, oldest first. */
  commits: Landing[];
}

export const VERDICT_WORDS = { clear: 'clear', read: 'to read' };

/** What most needs reading comes first. A goal has no tick, so its work is judged as far as it has come. */
export function judgedWork({ run, backlog }: View): Judged[] {
  if (run?.standing.run !== 'open') return [];
  const { state, standing } = run;
  const open = [...state.landings].flatMap(([iteration, landing]) =>
    isOpen(standing, iteration) && !standing.unpulled.includes(iteration) ? landing : [],
  );
  const tasks = new Map(backlog.tasks.map((task) => [keyOf(task), task]));
  const landed = standingLandings(run);
  return [...new Set(open.flatMap((landing) => keysOf({ landing })))]
    .flatMap((key) => {
      const commits = open.filter((landing) => keysOf({ landing }).includes(key));
      const listed = tasks.get(key);
      const task = listed ?? commits.find((one) => one.task.key === key)?.task;
      const isDone = listed
        ? listed.status === 'done'
        : state.goal !== undefined || commits.some(({ finishes }) => finishes.includes(key));
      return task && isDone ? { key, id: task.id, title: task.title, commits, ...verdictOf(key, landed) } : [];
    })
    .sort(byVerdict);
}

export const byVerdict = (a: Verdict | undefined, b: Verdict | undefined): number => rankOf(a) - rankOf(b);

function rankOf(one: Verdict | undefined): number {
  if (one?.verdict !== 'read') return 2;
  return one.reasons.every(({ kind }) => kind === 'unreviewed') ? 1 : 0;
}

export const toRead = (work: Judged[]): Judged[] => work.filter(({ verdict }) => verdict === 'read');

/** "5 clear, 2 to read". Empty if no work waits for the owner. */
export function describeVerdicts(work: Judged[]): string {
  const read = toRead(work).length;
  return work.length ? `${grouped(work.length - read)} clear, ${grouped(read)} to read` : '';
}

/** That of the task which this iteration finished, as it was then. */
export function verdictAfter(iteration: number, { landings }: RunState): Verdict['verdict'] | undefined {
  const landing = landings.get(iteration);
  if (!landing?.finishes.includes(landing.task.key)) return undefined;
  return verdictOf(landing.task.key, landingsUpTo(landing, landings)).verdict;
}
