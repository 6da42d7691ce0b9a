import { loadConfig } from '../config/load.ts';
import { PATHS } from '../config/paths.ts';
import { Checkout, gitDirOf } from '../git/checkout.ts';
import { liveRunner } from '../project/lock.ts';
import { allRuns, newestRun, type RunRecord, readRun, runIds } from '../state/journal.ts';
import type { RunState } from '../state/state.ts';
import { KelixError } from '../util/errors.ts';
import { mergeStateOf } from './merge-state.ts';
import { restoreRuns, runBranches } from './restore.ts';

/** A checkout's runs, and which of them a command means if it names none. */
export class Runs {
  readonly #checkout: Checkout;
  readonly #planFile: string;
  readonly #branch: string | null;
  /** The ids of those that have a branch. */
  readonly #withBranch: string[];

  private constructor(checkout: Checkout, planFile: string, branch: string | null, withBranch: string[]) {
    this.#checkout = checkout;
    this.#planFile = planFile;
    this.#branch = branch;
    this.#withBranch = withBranch;
  }

  static async of(checkout: Checkout, planFile: string): Promise<Runs> {
    const [branches, branch] = await Promise.all([runBranches(checkout), checkout.branch()]);
    await restoreRuns(checkout, branches, planFile);
    return new Runs(checkout, planFile, branch, [...branches.keys()]);
  }

  /** By its id or its branch. */
  named(name: string): RunRecord {
    const { root } = this.#checkout;
    const id = name.replace(/^.*run-/, '');
    const run = runIds(root).includes(id) && readRun(root, id);
    if (run) return run;
    throw new KelixError(`there is no run ${name} in ${PATHS.runs}. \`kelix status\` lists the open ones.`);
  }

  async startedHere({ baseBranch, ownerHead }: RunState): Promise<boolean> {
    if (this.#branch !== baseBranch) return false;
    return baseBranch !== null || this.#checkout.isAncestor(ownerHead, await this.#checkout.head());
  }

  /** The newest run from this branch toward this goal, or without one, through the backlog. */
  async lastFor(goal: string | undefined): Promise<RunRecord | undefined> {
    for (const run of allRuns(this.#checkout.root))
      if (run.state.goal === goal && (await this.startedHere(run.state))) return run;
    return undefined;
  }

  /** The run whose outcomes lie over the backlog. */
  async forBacklog(): Promise<RunRecord | undefined> {
    const run = (await this.lastFor(undefined)) ?? (await this.current());
    return run?.state.goal === undefined ? run : undefined;
  }

  /** Those with work that is neither merged nor discarded, newest first. */
  async open(): Promise<RunRecord[]> {
    const open: RunRecord[] = [];
    for (const id of this.#withBranch.toSorted().reverse()) {
      const run = readRun(this.#checkout.root, id);
      if (run?.state.landings.size && (await this.#isOpen(run))) open.push(run);
    }
    return open;
  }

  /**
   * The live run, or else this branch's newest. If that is over, or is `wanted` for work that it lacks, an open run
   * toward something else goes before it.
   */
  async current(wanted?: 'work'): Promise<RunRecord | undefined> {
    const { root } = this.#checkout;
    const live = liveRunner(root)?.runId;
    const newest = (live && readRun(root, live)) || (await this.#newestHere());
    if (!newest) return newestRun(root);
    if (live || ((await this.#isOpen(newest)) && (!wanted || newest.state.landings.size))) return newest;
    for (const run of await this.open())
      if ((await this.lastFor(run.state.goal))?.state.id === run.state.id) return run;
    return newest;
  }

  async #newestHere(): Promise<RunRecord | undefined> {
    for (const run of allRuns(this.#checkout.root))
      if (run.state.branch === this.#branch || (await this.startedHere(run.state))) return run;
    return undefined;
  }

  async #isOpen({ state }: RunRecord): Promise<boolean> {
    return (await mergeStateOf(this.#checkout, state, this.#planFile)) === 'open';
  }
}

/** The run that a command names, or else the one that it means. */
export async function requireRun(
  root: string,
  id: string | undefined,
  wanted?: 'work' | 'backlog',
): Promise<RunRecord> {
  const runs = gitDirOf(root) ? await Runs.of(await Checkout.open(root), planFileOf(root)) : undefined;
  if (id && runs) return runs.named(id);
  const run =
    wanted === 'backlog' ? ((await runs?.forBacklog()) ?? (await runs?.current())) : await runs?.current(wanted);
  if (run) return run;
  throw new KelixError('there is no run yet. Start one with `kelix run`.', 1);
}

/** For a command that changes a run: one from another branch must be named. */
export async function requireOwnRun(
  root: string,
  id: string | undefined,
  wanted: 'work' | 'backlog',
): Promise<RunRecord> {
  const run = await requireRun(root, id, wanted);
  const checkout = await Checkout.open(root);
  const { branch, baseBranch } = run.state;
  if (
    id ||
    !baseBranch ||
    [branch, baseBranch, null].includes(await checkout.branch()) ||
    !(await checkout.tipOf(baseBranch))
  )
    return run;
  throw new KelixError(
    `this branch has no run, and the newest one started from ${baseBranch}. Switch to that, or add --run-id ${run.state.id}.`,
    1,
  );
}

/** A config that cannot be read keeps no run from being shown. */
function planFileOf(root: string): string {
  try {
    return loadConfig(root).loop.plan_file;
  } catch {
    return PATHS.backlog;
  }
}
