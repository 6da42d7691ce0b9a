import { PATHS } from '../config/paths.ts';
import { RUN_BRANCH } from '../git/refs.ts';
import { liveRunner } from '../project/lock.ts';
import type { Project } from '../project/project.ts';
import { addUnsaved, allRuns, type RunRecord, readRun, runIds } from '../state/journal.ts';
import type { RunState } from '../state/state.ts';
import { KelixError } from '../util/errors.ts';
import { readStanding } from './facts.ts';
import { upgradeOf } from './format-1.ts';
import { outcomeOf } from './move.ts';
import { type Owner, type Rename, readOwner, readRenames } from './owner.ts';
import { renamingOf } from './renames.ts';
import { restoreRun } from './restore.ts';
import type { Standing } from './standing.ts';

/** What a command needs of the run that it means. */
export type Wanted = 'work' | 'backlog';

/**
 * A project's runs at one moment, and which of them a command means if it names none. Each is read as it is now, with
 * what its journal has yet to learn. No journal is written.
 */
export class Runs {
  readonly project: Project;
  readonly owner: Owner;
  readonly #renames: Rename[];
  /** The branch of each run that has one, by the run's id. */
  readonly #branches: Map<string, string>;
  readonly #records = new Map<string, Promise<RunRecord | undefined>>();
  readonly #standings = new Map<string, Promise<Standing>>();

  private constructor(project: Project, owner: Owner, renames: Rename[]) {
    this.project = project;
    this.owner = owner;
    this.#renames = renames;
    const names = [
      ...renames.map(({ before, now }) => [before, now] as const),
      ...[...owner.branches.keys()].map((name) => [name, name] as const),
    ];
    this.#branches = new Map(
      names.flatMap(([first, now]) => (RUN_BRANCH.test(first) ? [[first.slice(-19), now]] : [])),
    );
  }

  static async of(project: Project): Promise<Runs> {
    const [owner, renames] = await Promise.all([readOwner(project.checkout), readRenames(project.checkout)]);
    return new Runs(project, owner, renames);
  }

  /** Newest first, and read only as far as the caller goes. */
  async *all(): AsyncGenerator<RunRecord> {
    for (const id of [...new Set([...runIds(this.project.root), ...this.#branches.keys()])].sort().reverse()) {
      const run = await this.#get(id);
      if (run) yield run;
    }
  }

  standingOf({ state }: RunRecord): Promise<Standing> {
    const standing = this.#standings.get(state.id) ?? readStanding(this.project, state, this.owner);
    this.#standings.set(state.id, standing);
    return standing;
  }

  /** By its id or its branch. */
  async named(name: string): Promise<RunRecord> {
    const id = [...this.#branches].find(([, branch]) => branch === name)?.[0] ?? name.replace(/^.*run-/, '');
    const run = (this.#branches.has(id) || runIds(this.project.root).includes(id)) && (await this.#get(id));
    if (run) return run;
    throw new KelixError(`there is no run ${name} in ${PATHS.runs}. \`kelix status\` lists the open ones.`);
  }

  /** A run whose branch is gone belongs to one that has its commits, and no run of its own. */
  async startedHere({ baseBranch, ownerHead }: RunState): Promise<boolean> {
    const { branch, head, branches } = this.owner;
    if (branch === baseBranch && branch !== null) return true;
    const isOrphan = baseBranch !== null && branch !== null && !branches.has(baseBranch) && this.#mayAdopt(branch);
    return (branch === baseBranch || isOrphan) && !!head && this.project.checkout.isAncestor(ownerHead, head);
  }

  /** The newest run from this branch toward this goal, or without one, through the backlog. */
  lastFor(goal: string | undefined): Promise<RunRecord | undefined> {
    return this.find(async ({ state }) => state.goal === goal && (await this.startedHere(state)));
  }

  /** The run whose outcomes lie over the backlog. */
  async forBacklog(): Promise<RunRecord | undefined> {
    const run = (await this.lastFor(undefined)) ?? (await this.#current());
    return run?.state.goal === undefined ? run : undefined;
  }

  /** Those that have landed work and still have their branch, newest first. */
  async withWork(standing: Standing['run']): Promise<RunRecord[]> {
    const found: RunRecord[] = [];
    for (const id of [...this.#branches.keys()].sort().reverse()) {
      const run = await this.#get(id);
      if (run?.state.landings.size && (await this.standingOf(run)).run === standing) found.push(run);
    }
    return found;
  }

  /** The run that a command names, or else the one that it means. */
  async choose(id: string | undefined, wanted?: Wanted): Promise<RunRecord | undefined> {
    if (id) return this.named(id);
    return (wanted === 'backlog' && (await this.forBacklog())) || this.#current(wanted === 'work');
  }

  /** For a command that changes a run: one from another branch must be named. */
  async requireOwn(id: string | undefined, wanted: Wanted): Promise<RunRecord> {
    const run = (await this.choose(id, wanted)) ?? noRunYet();
    const { branch, baseBranch } = run.state;
    const isHere = [branch, baseBranch, null].includes(this.owner.branch);
    if (id || isHere || !this.owner.branches.has(baseBranch ?? '')) return run;
    throw new KelixError(
      `this branch has no run, and the newest one started from ${baseBranch}. Switch to that, or add --run-id ${run.state.id}.`,
      1,
    );
  }

  /** The newest that fits. */
  async find(fits: (run: RunRecord) => Promise<boolean> | boolean): Promise<RunRecord | undefined> {
    for await (const run of this.all()) if (await fits(run)) return run;
    return undefined;
  }

  /**
   * The live run, or else this branch's newest. If that is over, or lacks work that is needed, an open run toward
   * something else goes before it.
   */
  async #current(needsWork = false): Promise<RunRecord | undefined> {
    const live = liveRunner(this.project.root)?.runId;
    const isHere = async ({ state }: RunRecord) => state.branch === this.owner.branch || this.startedHere(state);
    const newest = (live && (await this.#get(live))) || (await this.find(isHere));
    if (!newest) return this.find(() => true);
    if (live || ((await this.#isOpen(newest)) && (!needsWork || newest.state.landings.size))) return newest;
    for (const run of await this.withWork('open')) if ((await this.lastFor(run.state.goal)) === run) return run;
    return newest;
  }

  async #isOpen(run: RunRecord): Promise<boolean> {
    return (await this.standingOf(run)).run === 'open';
  }

  #mayAdopt(branch: string): boolean {
    if ([...this.#branches.values()].includes(branch)) return false;
    return ![...allRuns(this.project.root)].some(({ state }) => state.baseBranch === branch);
  }

  #get(id: string): Promise<RunRecord | undefined> {
    const run = this.#records.get(id) ?? this.#read(id);
    this.#records.set(id, run);
    return run;
  }

  async #read(id: string): Promise<RunRecord | undefined> {
    const { project, owner } = this;
    const branch = this.#branches.get(id);
    const run = readRun(project.root, id) ?? (branch && (await restoreRun(project, id, branch)));
    if (!run) return undefined;
    const { state } = run;
    for (const event of await upgradeOf(project, run)) addUnsaved(run, event);
    addUnsaved(run, renamingOf(state, owner, this.#renames));
    addUnsaved(run, state.move && (await outcomeOf(project.checkout, owner, state.move)));
    return run;
  }
}

export function noRunYet(): never {
  throw new KelixError('there is no run yet. Start one with `kelix run`.', 1);
}
