import type { Backlog } from '../backlog/task.ts';
import { isRecordPath } from '../config/paths.ts';
import { adviceToResolve } from '../git/advice.ts';
import { Committer } from '../git/committer.ts';
import { parkedRef } from '../git/refs.ts';
import type { RunRepository } from '../git/run-repository.ts';
import type { Records } from '../records/records.ts';
import type { RunEvent } from '../state/events.ts';
import type { Journal } from '../state/journal.ts';
import { KelixError } from '../util/errors.ts';
import { shellQuote, short, some } from '../util/text.ts';
import { movedLandings, type OwnCommit, ownCommits } from './own-commits.ts';
import { readOwnerMove } from './owner-move.ts';
import type { Restacker } from './restack.ts';
import { commitsBetween } from './tripwire.ts';

export class BranchDeleted extends KelixError {}

export const committerFor = (repository: RunRepository, journal: Journal): Committer =>
  new Committer(repository, (message) => journal.emit({ type: 'warning', message, lasting: true }));

interface RunBranchParts {
  repository: RunRepository;
  journal: Journal;
  planFile: string;
  committer: Committer;
}

type Rewrite = Omit<Extract<RunEvent, { type: 'tip_moved' }>, 'type'>;

/** Keeps the run's tip and its branch in the owner's repository in step. */
export class RunBranch {
  readonly #repository: RunRepository;
  readonly #journal: Journal;
  readonly #planFile: string;
  readonly #committer: Committer;
  #parked: string | undefined;

  constructor({ repository, journal, planFile, committer }: RunBranchParts) {
    this.#repository = repository;
    this.#journal = journal;
    this.#planFile = planFile;
    this.#committer = committer;
  }

  async hasMoved(): Promise<boolean> {
    const { branch, published } = this.#journal.state;
    return published !== undefined && (await this.#repository.source.tipOf(branch)) !== published;
  }

  /** Takes in what the owner did to the run branch. */
  async takeInMove(records: Records): Promise<void> {
    const { state } = this.#journal;
    const { branch, baseBranch, published, tip } = state;
    const { source } = this.#repository;
    const theirs = await source.tipOf(branch);
    if (!published || theirs === published) return;
    if (!theirs) throw new BranchDeleted(`the branch ${branch} was deleted, which discards this run.`, 1);
    if (theirs === tip) return this.#journal.emit({ type: 'published', commit: tip, parked: false });
    await this.#refuseAgentCommits(published, theirs);
    const contained = tip === published || (await this.#repository.isAncestor(tip, theirs));
    const commit = contained ? theirs : await this.#join(published, theirs);
    const baseTip = baseBranch ? await source.tipOf(baseBranch) : undefined;
    const move = { from: published, to: theirs, planFile: this.#planFile, baseTip };
    const { offBranch, changes, edits, rewritten, reworded } = await readOwnerMove(this.#repository, state, move);
    this.#journal.emit({
      type: 'tip_moved',
      commit,
      why: `took in your changes to ${branch}`,
      adopted: theirs,
      owner: rewritten ? { head: await this.#ownerHeadIn(commit) } : undefined,
      offBranch,
      changes,
      records: records.store(edits),
      recordsLost: rewritten,
    });
    if (reworded.length)
      this.#journal.emit({
        type: 'warning',
        message: `Your edit to ${some(reworded)} on ${branch} is not used: only ticks and new tasks are read there. Make it in ${this.#planFile} on ${baseBranch ?? 'your own branch'}.`,
        lasting: true,
      });
  }

  /** The newest of the owner's commits that is still taken in. A merge would read a missing one as the run's deletion. */
  async #ownerHeadIn(commit: string): Promise<string> {
    const { ownerHead, base } = this.#journal.state;
    return (await this.#repository.git(['merge-base', ownerHead, commit], { accept: [1] })).text || base;
  }

  /** Takes in the owner's new commits on the branch that the run started from. */
  async takeInBase(restacker: Restacker, backlog: Backlog): Promise<void> {
    const { branch, baseBranch, ownerHead, published, tip } = this.#journal.state;
    const head = await this.#repository.source.head();
    if (head === ownerHead) return;
    const { marked } = await commitsBetween(this.#repository, ownerHead, head);
    if (marked.length)
      throw new KelixError(
        `an agent, not you, committed ${some(marked)} to ${baseBranch ?? 'your checkout'}, so this run will not take that in. Remove it; or, to keep it, start a new run with \`kelix merge\` or \`kelix run --fresh\`.`,
        1,
      );
    const moved = { type: 'tip_moved', why: 'took in your new commits', owner: { head } } as const;
    if (tip === ownerHead && (!published || (await this.#repository.isAncestor(tip, head))))
      return this.#journal.emit({ ...moved, commit: head });
    if (!(await this.#repository.isAncestor(ownerHead, head))) return this.rebase(head, restacker, backlog);
    const merged = await this.#repository.merge(tip, head);
    const { code, records } = this.#split(merged.conflicts);
    if (code.length)
      throw new KelixError(
        `your new commits conflict with the run's work in ${some(code)}. ${adviceToResolve(this.#repository.source, branch, `git merge ${baseBranch ?? head}`)} Or start over with \`kelix run --fresh\`.`,
        1,
      );
    const isIn = await this.#repository.isAncestor(head, tip);
    const files = await this.#repository.versionsIn(head, records);
    const message = "kelix: take in the owner's new commits";
    const commit = isIn
      ? tip
      : await this.#committer.commit({ tree: merged.tree, parents: [tip, head], message, files });
    this.#journal.emit({ ...moved, commit, recordsLost: records.length > 0 });
  }

  /** The owner has amended or removed a commit that the run builds on. A merge would bring that back. */
  async rebase(head: string, restacker: Restacker, backlog: Backlog): Promise<void> {
    const { state } = this.#journal;
    const { branch, baseBranch, ownerHead } = state;
    await this.requireMovable();
    const commits = await ownCommits(this.#repository, state, backlog, this.#planFile);
    const picks: OwnCommit[] = [];
    for (const one of commits) {
      const takesInOwner = one.merges[0] && (await this.#repository.isAncestor(one.merges[0], ownerHead));
      if (!one.isRecords && !takesInOwner) picks.push({ ...one, merges: [] });
    }
    const stack = await restacker.onto(head, picks);
    if ('misfit' in stack) {
      const task = commits.find(({ commit }) => commit === stack.misfit)?.landing?.task.id;
      const advice =
        stack.isRed && task
          ? `Commit what it needs, or take it off with \`kelix drop ${shellQuote(task)}\`.`
          : adviceToResolve(
              this.#repository.source,
              branch,
              `git rebase --onto ${baseBranch ?? head} ${short(ownerHead)}`,
            );
      throw new KelixError(
        `you have rewritten commits that the run builds on, and its commit ${short(stack.misfit)} no longer fits: ${stack.reason}. Nothing was changed. ${advice}`,
        1,
      );
    }
    const why = 'was put onto your rewritten commits';
    await this.rewrite({ commit: stack.tip, why, owner: { head }, moved: movedLandings(commits, stack.moved) });
  }

  async requireMovable(): Promise<void> {
    const { branch } = this.#journal.state;
    if (await this.#repository.source.isCheckedOut(branch))
      throw new KelixError(
        `${branch} is checked out, so its commits cannot be replaced. Switch to another branch first.`,
        1,
      );
  }

  /** Puts the branch onto commits that do not descend from it. The records are left out, to land anew. */
  async rewrite(event: Rewrite): Promise<void> {
    const { id, branch, published = '' } = this.#journal.state;
    await this.#repository.publish(event.commit, `+${parkedRef(id)}`);
    const input = `update refs/heads/${branch} ${event.commit} ${published}`.trim();
    await this.#repository.source.git(['update-ref', '--stdin'], { input: `${input}\ndelete ${parkedRef(id)}\n` });
    this.#journal.emit({ type: 'tip_moved', ...event, adopted: event.commit, recordsLost: true });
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

  /** Merges the owner's commits with work that had not reached the branch. */
  async #join(published: string, theirs: string): Promise<string> {
    const { id, branch, tip } = this.#journal.state;
    const { tree, conflicts } = await this.#repository.mergeSince(published, tip, theirs);
    const { code, records } = this.#split(conflicts);
    if (code.length) {
      await this.#repository.publish(tip, `+${parkedRef(id)}`);
      throw new KelixError(
        `your commits on ${branch} conflict with the run's in ${some(code)}. On that branch run \`git merge ${parkedRef(id)}\`, then run again.`,
        1,
      );
    }
    const files = await this.#repository.versionsIn(tip, records);
    const message = `kelix: take in the owner's commits on ${branch}`;
    return this.#committer.commit({ tree, parents: [tip, theirs], message, files });
  }

  /** A conflict in the records stops nothing, since the night's end writes them anew. */
  #split(conflicts: string[]): { code: string[]; records: string[] } {
    const isRecord = (path: string) => isRecordPath(path, this.#planFile);
    return { code: conflicts.filter((path) => !isRecord(path)), records: conflicts.filter(isRecord) };
  }
}
