import { changesBetween, type TaskChange } from '../backlog/overlay.ts';
import { parseBacklog } from '../backlog/parse.ts';
import { PATHS } from '../config/paths.ts';
import type { Repository } from '../git/repository.ts';
import type { RunRepository } from '../git/run-repository.ts';
import type { Journal } from '../state/journal.ts';
import { parkedRef } from '../state/merge-state.ts';
import { KelixError } from '../util/errors.ts';
import { some } from '../util/text.ts';
import { commitsBetween } from './tripwire.ts';

export class BranchDeleted extends KelixError {}

/** Keeps the run's tip and its branch in the owner's repository in step. */
export class RunBranch {
  readonly #repository: RunRepository;
  readonly #journal: Journal;
  readonly #planFile: string;
  #parked: string | undefined;

  constructor(repository: RunRepository, journal: Journal, planFile: string) {
    this.#repository = repository;
    this.#journal = journal;
    this.#planFile = planFile;
  }

  async hasMoved(): Promise<boolean> {
    const { branch, published } = this.#journal.state;
    return published !== undefined && (await this.#repository.source.tipOf(branch)) !== published;
  }

  /** Takes in what the owner did to the branch. True if that changed the tip. */
  async adopt(): Promise<boolean> {
    const { branch, published, tip } = this.#journal.state;
    const theirs = await this.#repository.source.tipOf(branch);
    if (!published || theirs === published) return false;
    if (!theirs) throw new BranchDeleted(`the branch ${branch} was deleted, which discards this run.`, 1);
    if (theirs === tip) {
      this.#journal.emit({ type: 'published', commit: tip, parked: false });
      return false;
    }
    await this.#refuseAgentCommits(published, theirs);
    const contained = tip === published || (await this.#repository.isAncestor(tip, theirs));
    const commit = contained ? theirs : await this.#join(published, tip, theirs);
    const changes = await backlogChanges(this.#repository, this.#planFile, contained ? tip : published, theirs);
    this.#journal.emit({
      type: 'tip_moved',
      commit,
      why: `took in your changes to ${branch}`,
      changes,
      adopted: theirs,
    });
    return true;
  }

  /** Moves the branch forward to the tip. While the owner has it checked out, the tip is parked beside it. */
  async publish(): Promise<void> {
    const { id, branch, published, tip } = this.#journal.state;
    if (tip === published) return;
    const { source } = this.#repository;
    try {
      await this.#repository.publish(tip, `refs/heads/${branch}`);
    } catch (error) {
      if (!(await this.hasMoved()) && !(await source.isCheckedOut(branch))) throw error;
      if (this.#parked === tip) return;
      await this.#repository.publish(tip, `+${parkedRef(id)}`);
      this.#parked = tip;
      return this.#journal.emit({ type: 'published', commit: tip, parked: true });
    }
    this.#journal.emit({ type: 'published', commit: tip, parked: false });
    if (this.#parked) await source.git(['update-ref', '-d', parkedRef(id)]);
    this.#parked = undefined;
  }

  /** Without a sandbox an agent can reach the branch by its path. What it puts there is not the owner's. */
  async #refuseAgentCommits(published: string, theirs: string): Promise<void> {
    const { branch } = this.#journal.state;
    const { source } = this.#repository;
    const { all, marked } = await commitsBetween(source, published, theirs);
    if (marked.length === 0) return;
    const undone = marked.length === all && !(await source.isCheckedOut(branch));
    if (undone) await source.git(['update-ref', `refs/heads/${branch}`, published, theirs]);
    const advice = undone ? 'The branch is back where it was.' : 'Remove that from the branch, then run again.';
    throw new KelixError(
      `the tripwire halted the run: an agent put unverified work (${some(marked)}) on ${branch}. ${advice}`,
      1,
    );
  }

  async #join(base: string, tip: string, theirs: string): Promise<string> {
    const { id, branch } = this.#journal.state;
    const { tree, conflicts } = await this.#repository.mergeSince(base, tip, theirs);
    const real = conflicts.filter((path) => path !== this.#planFile && path !== PATHS.state);
    if (real.length) {
      await this.#repository.publish(tip, `+${parkedRef(id)}`);
      throw new KelixError(
        `your commits on ${branch} conflict with the run's in ${some(real)}. On that branch run \`git merge ${parkedRef(id)}\`, then run again.`,
        1,
      );
    }
    const files = await this.#repository.versionsIn(tip, conflicts);
    return this.#repository.commit({
      tree,
      parents: [tip, theirs],
      message: `kelix: take in the owner's commits on ${branch}`,
      files,
    });
  }
}

export async function backlogChanges(
  repository: Repository,
  planFile: string,
  from: string,
  to: string,
): Promise<TaskChange[]> {
  const [before, after] = await Promise.all([repository.read(from, planFile), repository.read(to, planFile)]);
  return changesBetween(parseBacklog(before ?? ''), parseBacklog(after ?? ''));
}
