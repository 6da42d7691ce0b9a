import { keyOf, type Task } from '../../../backlog/task.ts';
import { isAmended } from '../../../branch/amended.ts';
import type { OpenRun } from '../../../branch/open-run.ts';
import { keysOf, type OwnCommit } from '../../../branch/own-commits.ts';
import { isOpen, type Standing } from '../../../branch/standing.ts';
import { stillOpen } from '../../../branch/still-open.ts';
import { verdictOf, wordsOf } from '../../../evidence/verdict.ts';
import type { Landing } from '../../../state/state.ts';
import { oneLine } from '../../../util/text.ts';

/** What is merged as a whole or not at all: a task with its subtasks and revisions, and any that shares a commit. */
export interface Work {
  /** Such as "T2", and "T2 (Add the invoices table)". */
  id: string;
  name: string;
  tasks: Task[];
  iterations: number[];
  /** Why the owner should read it. Empty if it is clear. */
  reasons: string[];
}

const MOST_REASONS = 10;

/** The work that the base lacks, and the commits that hold it, with the owner's own. Both are oldest first. */
export async function readOpenWork(
  run: OpenRun,
  standing: Standing,
  inReview: number[],
): Promise<{ work: Work[]; commits: OwnCommit[] }> {
  const { project, repository, journal } = run;
  const { landings, ownerHead } = journal.state;
  const commits = await stillOpen(run, standing, standing.base?.tip ?? ownerHead);
  const open = [...landings].filter(([iteration]) => isOpen(standing, iteration));
  const asLanded = new Set<number | undefined>();
  for (const one of commits)
    if (one.landing && !(await isAmended(repository, project.planFile, one))) asLanded.add(one.iteration);
  const kept = [...landings].flatMap(([iteration, landing]) => (standing.dropped.includes(iteration) ? [] : landing));
  const work = groupsOf(open.map(([, landing]) => landing)).map((keys) => {
    const own = open.filter(([, { task }]) => keys.includes(task.key));
    const iterations = own.map(([iteration]) => iteration);
    const judged = judge(run, keys, kept);
    if (!iterations.every((one) => asLanded.has(one))) judged.reasons.unshift('You have changed its commit');
    if (iterations.some((one) => inReview.includes(one)))
      judged.reasons.unshift('It went out for review in a pull request of its own');
    return { ...judged, iterations };
  });
  return { work: work.sort((a, b) => Math.min(...a.iterations) - Math.min(...b.iterations)), commits };
}

/** The keys of the tasks that hang together by their commits. */
function groupsOf(landings: Landing[]): string[][] {
  let groups: string[][] = [];
  for (const landing of landings) {
    // The owner may have reworded a task between two of its commits, which gives it another key.
    const keys = landings.flatMap((one) => (one.task.id === landing.task.id ? keysOf({ landing: one }) : []));
    const joined = groups.filter((group) => group.some((key) => keys.includes(key)));
    groups = [...groups.filter((group) => !joined.includes(group)), [...new Set([...joined.flat(), ...keys])]];
  }
  return groups;
}

function judge({ backlog }: OpenRun, keys: string[], landings: Landing[]): Omit<Work, 'iterations'> {
  const served = landings.map(({ task }) => task).filter(({ key }) => keys.includes(key));
  // The owner may have reworded a task since, which gives it another key.
  const tasks = backlog.current.tasks.filter(
    (task) => keys.includes(keyOf(task)) || served.some(({ id }) => id === task.id),
  );
  const named = tasks.length ? tasks.filter(({ parent }) => !tasks.some(({ id }) => id === parent)) : served.slice(-1);
  const notDone = tasks.filter(({ status }) => status !== 'done');
  const revised = notDone.find(({ notes }) => notes.revise);
  const isFinished = tasks.length
    ? notDone.length === 0
    : landings.some(({ finishes }) => finishes.some((key) => keys.includes(key)));
  const unfinished = revised
    ? `The revision of ${revised.id} is still open`
    : 'It is not finished: these are only steps toward it';
  const reasons = keys.flatMap((key) => verdictOf(key, landings).reasons.map(wordsOf));
  return {
    id: named.map(({ id }) => id).join(' and '),
    name: named.map(({ id, title }) => `${id} (${oneLine(title, 80)})`).join(' and '),
    tasks,
    reasons: [...(isFinished ? [] : [unfinished]), ...new Set(reasons)],
  };
}

export function describeWork({ name, reasons }: Work): string {
  const more = reasons.length - MOST_REASONS;
  const lines = [...reasons.slice(0, MOST_REASONS), ...(more > 0 ? [`and ${more} more`] : [])];
  return [`  ${name}`, ...lines.map((line) => `    ${oneLine(line, 300)}`)].join('\n');
}
