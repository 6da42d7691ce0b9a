import { type Backlog, keyOf, type Task } from '../backlog/task.ts';
import { type Verdict, verdictOf } from '../evidence/verdict.ts';
import type { IterationEnded, Proof } from '../state/events.ts';
import { allRuns } from '../state/journal.ts';
import type { Landing } from '../state/state.ts';
import { oneLine, some } from '../util/text.ts';
import type { RunView, View } from './view.ts';

const UNMEASURED: Proof = { state: 'unmeasured', by: [] };
const ORDER = ['unproven', 'unmeasured', 'proven'];

/** The run's commits that are on its branch, or merged. */
export const standingLandings = (run: RunView | undefined): Landing[] =>
  run
    ? [...run.state.landings].flatMap(([iteration, landing]) =>
        run.standing.dropped.includes(iteration) ? [] : landing,
      )
    : [];

const landingsOf = (key: string, landings: Landing[]): Landing[] =>
  landings.filter(({ task, finishes }) => task.key === key || finishes.includes(key));

/** A task is proven if one of its commits is, and a split one if all its subtasks are. */
export function proofOf(key: string, landings: Landing[], backlog: Backlog): Proof {
  const own = landingsOf(key, landings);
  const id =
    own.some(({ task }) => task.parentKey === key || task.grandparentKey === key) &&
    backlog.tasks.find((task) => keyOf(task) === key)?.id;
  const subtasks = id ? backlog.tasks.filter(({ parent }) => parent === id) : [];
  if (subtasks.length === 0)
    return combined(
      own.map((landing) => standingProof(landing, landings)),
      'any',
    );
  return combined(
    subtasks.map((task) => proofOf(keyOf(task), landings, backlog)),
    'all',
  );
}

function combined(proofs: Proof[], how: 'any' | 'all'): Proof {
  const states = ORDER.filter((state) => proofs.some((proof) => proof.state === state));
  const state = (how === 'any' ? states.at(-1) : states[0]) as Proof['state'] | undefined;
  if (state !== 'proven') return state ? { state, by: [] } : UNMEASURED;
  return { state, by: [...new Set(proofs.flatMap(({ by }) => by))] };
}

/** Without the tests that a later commit has removed. */
function standingProof(landing: Landing, landings: Landing[]): Proof {
  const { proof = UNMEASURED } = landing;
  const removed = landings
    .slice(landings.indexOf(landing) + 1)
    .flatMap((one) => one.evidence.findings?.removedTests ?? []);
  const isGone = (name: string) =>
    removed.some((gone) => name === gone || name.startsWith(`${gone}::`) || name.split(/ > | › |::/).includes(gone));
  const by = proof.by.filter((name) => !isGone(name));
  return proof.state === 'proven' && by.length === 0 ? { state: 'unproven', by } : { ...proof, by };
}

export const proofsOfDone = (view: View): Map<Task, Proof> =>
  ofDone(view, (key, landings) => proofOf(key, landings, view.backlog));

export const verdictsOfDone = (view: View): Map<Task, Verdict> => ofDone(view, verdictOf);

/** Judges each done task by the commits of the newest run that finished it. */
function ofDone<T>(view: View, judge: (key: string, landings: Landing[]) => T): Map<Task, T> {
  const { root, backlogRun: run, backlog } = view;
  const unknown = new Map(backlog.tasks.filter(({ status }) => status === 'done').map((task) => [keyOf(task), task]));
  const judged = new Map([...unknown].map(([key, task]) => [task, judge(key, [])]));
  const take = (landings: Landing[]) => {
    for (const key of landings.flatMap(({ finishes }) => finishes)) {
      const task = unknown.get(key);
      if (task) judged.set(task, judge(key, landings));
      unknown.delete(key);
    }
  };
  take(standingLandings(run));
  for (const { state } of unknown.size ? allRuns(root) : []) {
    if (state.id !== run?.state.id && (state.mergedAs || view.mergedRuns.includes(state.id)))
      take([...state.landings.values()].filter(({ onBranch }) => onBranch));
    if (unknown.size === 0) break;
  }
  return judged;
}

/** Sorts what most needs a look first. */
export const byProof = (a: Proof | undefined, b: Proof | undefined): number =>
  ORDER.indexOf(a?.state ?? '') - ORDER.indexOf(b?.state ?? '');

export const describeProof = ({ state, by }: Proof, most = 3): string =>
  by.length
    ? `proven by ${some(
        by.map((name) => oneLine(name, 80)),
        most,
      )}`
    : state;

/** The landed iterations that served or finished a task. */
export const commitsOf = <Ended extends IterationEnded>(key: string, landed: Ended[]): Ended[] =>
  landed.filter(
    ({ task, changes }) => task.key === key || changes.some((one) => one.kind === 'done' && one.key === key),
  );

/** The rules that the owner has lifted for these commits. */
export function waiversOf(commits: IterationEnded[]): string[] {
  const allowed = [...new Set(commits.flatMap(({ allowed = [] }) => allowed))];
  return [
    commits.some(({ proof }) => proof?.waived) && 'proof waived',
    allowed.length > 0 && `allowed to change ${some(allowed)}`,
  ].filter((waiver) => waiver !== false);
}
