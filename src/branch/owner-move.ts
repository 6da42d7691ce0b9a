import { changesBetween, rewordedBetween, type TaskChange } from '../backlog/overlay.ts';
import { parseBacklog } from '../backlog/parse.ts';
import { PATHS } from '../config/paths.ts';
import type { Repository } from '../git/repository.ts';
import { editsBetween, type FileEdit } from '../records/edits.ts';
import type { Landing, RunState } from '../state/state.ts';
import { keysOf } from './own-commits.ts';
import { readCommits } from './trailers.ts';

/** What it means that the owner moved the run branch. */
export interface OwnerMove {
  /** Every iteration whose commit is no longer on the branch. */
  offBranch: number[];
  /** What their own commits did to the backlog. */
  changes: TaskChange[];
  /** What their own commits did to notes and skills. */
  edits: FileEdit[];
  /** The ids of tasks that they removed or reworded there, which the run cannot follow. */
  reworded: string[];
  hasOwnEdits: boolean;
  /** They did more than add commits. */
  rewritten: boolean;
}

interface Span {
  from: string;
  to: string;
  planFile: string;
  /** The tip of the branch that the run started from, whose commits the owner may have merged in. */
  baseTip: string | undefined;
}

export async function readOwnerMove(repository: Repository, state: RunState, move: Span): Promise<OwnerMove> {
  const rewritten = !(await repository.isAncestor(move.from, move.to));
  const offBranch = await findOffBranch(repository, state, move, rewritten);
  const own = await readOwnCommits(repository, move);
  const edits = [...own.edits];
  // A task that was allowed to change one of Kelix's files has that change in the records too.
  for (const [iteration, { commit, onBranch }] of state.landings) {
    if (onBranch !== offBranch.includes(iteration) || !(await repository.resolve(`${commit}^{commit}`))) continue;
    const [from, to] = onBranch ? [commit, `${commit}^`] : [`${commit}^`, commit];
    edits.push(...(await editsBetween(repository, { from, to, planFile: move.planFile })));
  }
  return { ...own, hasOwnEdits: own.edits.length + own.changes.length > 0, offBranch, rewritten, edits };
}

const TAKEN_OFF = 'The owner took an earlier commit for this task off the branch. Do not just repeat it.';

/** A task whose commit has gone is open again, and one whose commit has come back is done again. */
export function changesFor({ landings }: RunState, offBranch: number[]): TaskChange[] {
  const entries = [...landings];
  const gone = entries.filter(([iteration, { onBranch }]) => onBranch && offBranch.includes(iteration));
  const back = entries.filter(([iteration, { onBranch }]) => !onBranch && !offBranch.includes(iteration));
  return [
    ...gone
      .flatMap(([, landing]) => keysOf({ landing }))
      .map((key) => ({ kind: 'reopened' as const, key, note: TAKEN_OFF })),
    ...back.flatMap(([, { finishes }]) => finishes).map((key) => ({ kind: 'done' as const, key })),
  ];
}

/** A commit is known by its trailers, which outlast a rebase. One that has lost them counts while its files stand. */
async function findOffBranch(repository: Repository, state: RunState, { from, to }: Span, rewritten: boolean) {
  const [before, { present, reverted }] = await Promise.all([
    iterationsAt(repository, state, from),
    iterationsAt(repository, state, to),
  ]);
  const moved = new Set(await repository.changedPaths(from, to));
  const isUndone = async ({ commit }: Landing) => {
    if (!(await repository.resolve(`${commit}^{commit}`))) return true;
    const paths = await repository.changedPaths(`${commit}^`, commit);
    return paths.length === 0 || paths.some((path) => moved.has(path));
  };
  const isOff = async (iteration: number, landing: Landing) => {
    // A merge can keep a commit in the history without its files, so one comes back only by being added.
    if (!landing.onBranch) return !present.has(iteration) || before.present.has(iteration);
    if (present.has(iteration) || !landing.published) return false;
    return reverted.has(iteration) || (rewritten && (await isUndone(landing)));
  };
  const offBranch: number[] = [];
  for (const [iteration, landing] of state.landings) if (await isOff(iteration, landing)) offBranch.push(iteration);
  return offBranch;
}

async function iterationsAt(repository: Repository, { id, base }: RunState, tip: string) {
  const commits = (await readCommits(repository, [`${base}..${tip}`, '--'])).filter(({ runs }) => runs.includes(id));
  const those = (reverted: boolean) =>
    new Set(commits.flatMap((one) => (one.reverted === reverted ? one.iterations : [])));
  return { present: those(false), reverted: those(true) };
}

/** The ticks, tasks and notes in the commits that the owner has made on the run branch. */
async function readOwnCommits(repository: Repository, move: Span) {
  const { planFile } = move;
  const found = { changes: [] as TaskChange[], edits: [] as FileEdit[], reworded: [] as string[] };
  for (const { from, to } of await ownSpans(repository, move)) {
    const read = async (commit: string) => parseBacklog((await repository.read(commit, planFile)) ?? '');
    const [before, after] = await Promise.all([read(from), read(to)]);
    found.changes.push(...changesBetween(before, after));
    if (after.tasks.length) found.reworded.push(...rewordedBetween(before, after));
    // Taking Kelix's files off the branch is no wish to lose them.
    found.edits.push(...(await editsBetween(repository, { from, to, planFile })).filter((edit) => edit.after));
  }
  return found;
}

/** Oldest first: each commit of their own, and what they amended into the last records commit. */
async function ownSpans(repository: Repository, { from, to, planFile, baseTip }: Span) {
  const paths = [PATHS.kelix, planFile];
  const only = (tip: string, other: string) =>
    readCommits(repository, [
      '--no-merges',
      tip,
      `^${other}`,
      ...(baseTip ? [`^${baseTip}`] : []),
      '--',
      ...paths.map(repository.fromTop),
    ]);
  const [added, removed] = await Promise.all([only(to, from), only(from, to)]);
  const [amended, original] = [added, removed].map((commits) => commits.find(({ isRecords }) => isRecords)?.id);
  const isAmended =
    amended && original && (await repository.changedPaths(`${original}^`, `${amended}^`, paths)).length === 0;
  return added.reverse().flatMap(({ id, runs, reverts }) => {
    if (isAmended && id === amended) return { from: original, to: id };
    return runs.length + reverts.length ? [] : { from: `${id}^`, to: id };
  });
}
