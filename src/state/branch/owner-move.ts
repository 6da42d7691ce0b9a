import { changesBetween, type TaskChange } from '../../backlog/overlay.ts';
import { parseBacklog } from '../../backlog/parse.ts';
import { PATHS } from '../../config/paths.ts';
import type { Repository } from '../../git/repository.ts';
import { editsBetween, type FileEdit } from '../records/edits.ts';
import type { Landing, RunState } from '../state.ts';
import { readCommits } from './trailers.ts';

/** What it means that the owner moved the run branch. */
export interface OwnerMove {
  /** Every iteration whose commit is no longer on the branch. */
  offBranch: number[];
  changes: TaskChange[];
  /** What their own commits did to notes and skills. */
  edits: FileEdit[];
  /** They did more than add commits. */
  rewritten: boolean;
}

interface Move {
  from: string;
  to: string;
  planFile: string;
  /** The tip of the branch that the run started from, whose commits the owner may have merged in. */
  baseTip: string | undefined;
}

export async function readOwnerMove(repository: Repository, state: RunState, move: Move): Promise<OwnerMove> {
  const rewritten = !(await repository.isAncestor(move.from, move.to));
  const offBranch = await findOffBranch(repository, state, move, rewritten);
  const own = await readOwnCommits(repository, move);
  return { offBranch, rewritten, edits: own.edits, changes: [...own.changes, ...changesFor(state, offBranch)] };
}

/** A task whose commit has gone is open again, and one whose commit has come back is done again. */
export function changesFor({ landings }: RunState, offBranch: number[]): TaskChange[] {
  const entries = [...landings];
  const gone = entries.filter(([iteration, { onBranch }]) => onBranch && offBranch.includes(iteration));
  const back = entries.filter(([iteration, { onBranch }]) => !onBranch && !offBranch.includes(iteration));
  const served = ({ task, finishes }: Landing) => [task.key, task.parentKey ?? [], finishes].flat();
  return [
    ...gone.flatMap(([, landing]) => served(landing)).map((key) => ({ kind: 'reopened' as const, key })),
    ...back.flatMap(([, { finishes }]) => finishes).map((key) => ({ kind: 'done' as const, key })),
  ];
}

/** A commit is known by its trailers, which outlast a rebase. One that has lost them counts while its files stand. */
async function findOffBranch(repository: Repository, state: RunState, { from, to }: Move, rewritten: boolean) {
  const commits = (await readCommits(repository, [`${state.base}..${to}`, '--'])).filter(({ runs }) =>
    runs.includes(state.id),
  );
  const present = new Set(commits.flatMap(({ reverted, iterations }) => (reverted ? [] : iterations)));
  const reverted = new Set(commits.flatMap((commit) => (commit.reverted ? commit.iterations : [])));
  const moved = new Set(await repository.changedPaths(from, to));
  const isUndone = async ({ commit }: Landing) => {
    if (!(await repository.resolve(`${commit}^{commit}`))) return true;
    const paths = await repository.changedPaths(`${commit}^`, commit);
    return paths.length === 0 || paths.some((path) => moved.has(path));
  };
  const offBranch: number[] = [];
  for (const [iteration, landing] of state.landings) {
    if (present.has(iteration) || (landing.onBranch && !landing.published)) continue;
    if (!landing.onBranch || reverted.has(iteration) || (rewritten && (await isUndone(landing))))
      offBranch.push(iteration);
  }
  return offBranch;
}

/** The ticks, tasks and notes in the commits that the owner has made on the run branch. */
async function readOwnCommits(repository: Repository, { from, to, planFile, baseTip }: Move) {
  const range = [to, `^${from}`, ...(baseTip ? [`^${baseTip}`] : [])];
  const commits = await readCommits(repository, ['--no-merges', ...range, '--', PATHS.kelix, planFile]);
  const changes: TaskChange[] = [];
  const edits: FileEdit[] = [];
  for (const { id } of commits.filter(({ runs, reverts }) => runs.length + reverts.length === 0).reverse()) {
    const [before, after] = await Promise.all([`${id}^`, id].map((commit) => repository.read(commit, planFile)));
    changes.push(...changesBetween(parseBacklog(before ?? ''), parseBacklog(after ?? '')));
    const own = await editsBetween(repository, { from: `${id}^`, to: id, planFile });
    // Taking Kelix's files off the branch is no wish to lose them.
    edits.push(...own.filter((edit) => edit.after));
  }
  return { changes, edits };
}
