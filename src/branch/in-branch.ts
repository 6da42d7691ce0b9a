import { isGeneratedPath, isRecordPath } from '../config/paths.ts';
import type { Project } from '../project/project.ts';
import type { OpenedPull, RunState } from '../state/state.ts';
import { addedToLanding } from './amended.ts';
import { type Change, type ChangedCommit, readChanged, whatBrought } from './changes.ts';
import { ownCommits } from './own-commits.ts';
import { type CommitInfo, readCommits } from './trailers.ts';

/** What of a run is in one of the owner's branches. */
export interface InBranch {
  /** The commit that brought each iteration's work. */
  merged: Map<number, string>;
  /** The iterations that it had, and that the owner has reverted there. */
  reverted: number[];
  /** Also what the owner put on the run branch. */
  hasAllWork: boolean;
  hasRecords: boolean;
}

interface Sought {
  state: RunState;
  /** The newest commit of its branch. */
  work: string;
  offBranch: number[];
  /** The owner has changed Kelix's files on its branch, and the journal lacks that. */
  hasOwnEdits: boolean;
}

type Commit = CommitInfo & ChangedCommit;

/** Looks for a run's work in a branch: by its commits and their trailers, by its pull requests, and by its content. */
export async function readInBranch(project: Project, run: Sought, tip: string): Promise<InBranch | undefined> {
  const { checkout } = project;
  const { state, work, offBranch } = run;
  const wasMerged = [...state.landings.values()].some(({ mergedIn }) => mergedIn);
  if (!state.hasOwnCommits || (!wasMerged && tip === state.ownerHead)) return undefined;
  const range = [`${state.base}..${tip}`, '--'];
  const landed = [...state.landings.values()].map(({ commit }) => commit);
  const [infos, changed, own] = await Promise.all([
    readCommits(checkout, range),
    readChanged(checkout, range),
    readChanged(checkout, ['--no-walk', '--ignore-missing', state.base, work, ...landed, '--']),
  ]);
  const commits = infos.map((info) => ({ paths: [], time: 0, ...changed.get(info.id), ...info }));
  const search = new Search(project, run, { tip, commits, own });
  search.byTrailers();
  search.byPulls();
  const isAncestor = work !== state.ownerHead && changed.has(work);
  const whole = isAncestor ? { hasRecords: true } : await search.byContent();

  const isReverted = (id: string) => commits.some((one) => one.id === id && one.reverted);
  const merged = new Map([...search.found].filter(([, id]) => !isReverted(id)));
  await search.forgetCancelled();
  const reverted = [...search.found.keys()].filter((iteration) => !merged.has(iteration));
  const withCode = [...state.landings].filter(([at, { changedCode }]) => changedCode && !offBranch.includes(at));
  const hasTasks = merged.size > 0 && withCode.every(([iteration]) => search.found.has(iteration));
  // The owner's commits may have kept some of the run's from reaching its branch.
  const hasParked = withCode.every(([at, { published }]) => published || work === state.tip || search.found.has(at));
  const hasWhole = whole !== undefined && hasParked && (whole.hasRecords || !run.hasOwnEdits);
  const hasAllWork = hasWhole || (hasTasks && !(await search.lacksOwnersWork()));
  return { merged, reverted, hasAllWork, hasRecords: whole?.hasRecords === true || search.hasRecords() };
}

class Search {
  /** The commit that brought each iteration's work, whether or not it was reverted since. */
  readonly found = new Map<number, string>();
  readonly #project: Project;
  readonly #run: Sought;
  readonly #tip: string;
  /** The branch's commits since the run began, newest first. */
  readonly #commits: Commit[];
  readonly #own: Map<string, ChangedCommit>;
  /** The pushed commits whose pull request is merged. */
  readonly #pulled = new Set<string>();

  constructor(
    project: Project,
    run: Sought,
    read: { tip: string; commits: Commit[]; own: Map<string, ChangedCommit> },
  ) {
    this.#project = project;
    this.#run = run;
    this.#tip = read.tip;
    this.#commits = read.commits;
    this.#own = read.own;
  }

  byTrailers(): void {
    const { id, landings } = this.#run.state;
    for (const [iteration, { commit, mergedIn }] of landings) {
      // Trailers on a commit that changes none of the files are mere words.
      const isCopy = (one: Commit) =>
        one.runs.includes(id) && one.iterations.includes(iteration) && this.#touches(one, [iteration]);
      const all = this.#commits.filter((one) => one.id === commit || one.id === mergedIn || isCopy(one));
      const found = all.find(({ reverted }) => !reverted) ?? all[0];
      if (found) this.found.set(iteration, found.id);
    }
  }

  byPulls(): void {
    for (const pull of this.#run.state.pulls) {
      const { merged, pushes } = pull;
      const commit = this.#commits.find((one) => (merged ? one.id === merged.commit : isSquashOf(pull, one)));
      // What was pushed after the merge is no part of it.
      const push = commit && (merged ? merged.push : pushes.findLast(({ at }) => at < commit.time + 1000));
      if (!push || !(merged || this.#touches(commit, push.iterations))) continue;
      this.#pulled.add(push.commit);
      this.#note(push.iterations, commit.id);
    }
  }

  /** Says whether the branch has the run as a whole. */
  async byContent(): Promise<{ hasRecords: boolean } | undefined> {
    const { state, work, offBranch } = this.#run;
    const standing = [...state.landings.keys()].filter((iteration) => !offBranch.includes(iteration));
    const published = standing.filter((iteration) => state.landings.get(iteration)?.published);
    const whole = await this.#find({ commit: work }, work === state.tip ? standing : published);
    if (whole) return whole;
    if (state.published && state.published !== work) await this.#findMissing({ commit: state.published }, published);
    for (const { branch, commit, iterations } of state.pushes.toReversed()) {
      await this.#findMissing({ commit }, iterations);
      if (this.#isMissing(iterations))
        for (const edited of await this.#editsOf(branch, commit))
          await this.#findMissing({ commit: edited }, iterations);
    }
    for (const iteration of standing) {
      const { commit = '' } = state.landings.get(iteration) ?? {};
      await this.#findMissing({ commit, paths: this.#pathsOf([iteration]) }, [iteration]);
    }
    return undefined;
  }

  /** A copy and its revert cancel out when the owner merges both at once into the run branch, which then still has the work. */
  async forgetCancelled(): Promise<void> {
    const { state } = this.#run;
    for (const [iteration, id] of this.found) {
      const { mergedIn } = state.landings.get(iteration) ?? {};
      const isRevertedCopy = !mergedIn && this.#commits.some((one) => one.id === id && one.reverted);
      if (isRevertedCopy && (await this.#cameInReverted(id))) this.found.delete(iteration);
    }
  }

  /** A revert that is merged later than the copy takes the run's own work along. */
  async #cameInReverted(copy: string): Promise<boolean> {
    const { checkout } = this.#project;
    const { state, work } = this.#run;
    const own = await readCommits(checkout, ['--first-parent', work, `^${this.#tip}`, '--'], 'all');
    for (const { id } of own.toReversed())
      if (await checkout.isAncestor(copy, id))
        return (await readCommits(checkout, [`${state.base}..${id}`, '--'])).some(
          (one) => one.id === copy && one.reverted,
        );
    return false;
  }

  /** A records commit that is older than the run's newest commit is an earlier night's. */
  hasRecords(): boolean {
    const { state, work } = this.#run;
    const isNewest = ({ isRecords, runs, reverted, time }: Commit) =>
      isRecords && runs.includes(state.id) && !reverted && time >= (this.#own.get(work)?.time ?? Number.NaN);
    return this.#pulled.has(work) || this.#commits.some(isNewest);
  }

  async lacksOwnersWork(): Promise<boolean> {
    const { state, work } = this.#run;
    if (this.#pulled.has(work)) return false;
    const { checkout, planFile } = this.#project;
    const commits = await ownCommits(checkout, planFile, { ...state, tip: work }, this.#tip);
    for (const one of commits) {
      const { commit, landing, isRecords, isTakeIn, merges } = one;
      if (isRecords || isTakeIn || (landing && !(await addedToLanding(this.#project, checkout, one, this.#branch))))
        continue;
      if (landing || merges.length) return true;
      const paths = await checkout.changedPaths(`${commit}^`, commit);
      if (!(await whatBrought(this.#project, { commit, paths }, this.#branch))) return true;
    }
    return false;
  }

  get #branch() {
    return { tip: this.#tip, since: this.#run.state.ownerHead, commits: this.#commits };
  }

  #isMissing(iterations: number[]): boolean {
    const missing = iterations.filter((iteration) => !this.found.has(iteration));
    return missing.length > 0 && this.#commits.some((one) => this.#touches(one, missing));
  }

  async #findMissing(change: Change, iterations: number[]): Promise<void> {
    if (this.#isMissing(iterations)) await this.#find(change, iterations);
  }

  async #find(change: Change, iterations: number[]) {
    const brought = await whatBrought(this.#project, change, this.#branch);
    if (brought) this.#note(iterations, brought.commit);
    return brought;
  }

  /** Where a reviewer has taken a pushed branch, as far as the owner has fetched that. */
  async #editsOf(branch: string, pushed: string): Promise<string[]> {
    const list = ['for-each-ref', '--format=%(objectname)', `--contains=${pushed}`, `refs/remotes/*/${branch}`];
    const { text } = await this.#project.checkout.git(list, { accept: [129] });
    return (text.match(/^[0-9a-f]{40,}$/gm) ?? []).filter((commit) => commit !== pushed);
  }

  #note(iterations: number[], commit: string): void {
    for (const iteration of iterations) if (!this.found.has(iteration)) this.found.set(iteration, commit);
  }

  #pathsOf(iterations: number[]): string[] {
    return iterations
      .flatMap((iteration) => this.#own.get(this.#run.state.landings.get(iteration)?.commit ?? '')?.paths ?? [])
      .filter((path) => !isGeneratedPath(path, this.#project.planFile));
  }

  /** A commit that changed nothing but Kelix's files has no path to compare. */
  #touches({ paths }: Commit, iterations: number[]): boolean {
    const own = this.#pathsOf(iterations).filter((path) => !isRecordPath(path, this.#project.planFile));
    return own.length === 0 || own.some((path) => paths.includes(path));
  }
}

/** What GitHub and Gitea call a squash, unless someone words it otherwise. */
const isSquashOf = ({ title, number }: OpenedPull, { subject }: CommitInfo): boolean =>
  subject === `${title} (#${number})`;
