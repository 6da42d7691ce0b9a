import { join } from 'node:path';
import type { TaskChange } from '../backlog/overlay.ts';
import { type Verification, Verifier } from '../checks/run-checks.ts';
import { numbered, runnersPaths } from '../config/paths.ts';
import type { FileEdits } from '../git/repository.ts';
import type { RunRepository } from '../git/run-repository.ts';
import type { Worktree } from '../git/worktree.ts';
import type { Site } from '../sandbox/launcher.ts';
import { scrub } from '../secrets/secrets.ts';
import type { Check, TaskRef } from '../state/events.ts';
import type { Journal } from '../state/journal.ts';
import { createQueue } from '../util/async.ts';
import { oneLine, some } from '../util/text.ts';
import { Books, type RunnerFiles } from './books.ts';
import { RunBranch } from './branch.ts';
import type { Candidate } from './candidate.ts';
import { Inspector } from './rules/inspect.ts';

export interface Submission {
  iteration: number;
  task: TaskRef;
  candidate: Candidate;
  allow: string[];
  /** What landing would mean, and the checks that it adds. Asked at its turn, since other workers change the answer. */
  terms(): { changes: TaskChange[]; checks: string[] };
  /** A second opinion on the commit that has passed the checks. The gate serves others meanwhile. */
  review?(commit: string): Promise<Refusal | undefined>;
  /** Records the landing in the journal, which is what moves the tip. */
  land(landing: Landing): void;
}

export interface Landing {
  commit: string;
  changes: TaskChange[];
  checks: Check[];
  flags: string[];
  verified: boolean;
}

export interface Refusal {
  kind: 'refused' | 'conflict' | 'interrupted';
  reason: string;
  output?: string;
  checks?: Check[];
  /** Paths that broke an integrity rule. */
  restore?: string[];
}

interface Passed {
  landing: Landing;
  files: Map<string, Buffer>;
  /** The tip that it was checked on. */
  tip: string;
}

export interface GateParts {
  site: Site;
  journal: Journal;
  repository: RunRepository;
  worktree: Worktree;
  commands: string[];
  runnerFiles: RunnerFiles;
}

/** The one place that judges candidates and moves the tip, one at a time. */
export class Gate {
  readonly #parts: GateParts;
  readonly #inTurn = createQueue();
  readonly #branch: RunBranch;
  readonly #books: Books;
  readonly #inspector: Inspector;
  readonly #verifier: Verifier;
  #submitted = 0;

  constructor(parts: GateParts) {
    const { site, journal, repository, worktree } = parts;
    this.#parts = parts;
    this.#branch = new RunBranch(repository, journal, site.config.loop.plan_file);
    this.#books = new Books(repository);
    this.#inspector = new Inspector(repository, site.config);
    this.#verifier = new Verifier(site, worktree);
  }

  /** Runs the checks on the tip as it is. */
  baseline(): Promise<Verification> {
    const { journal, commands, site } = this.#parts;
    return this.#inTurn(async () => {
      const commit = journal.state.tip;
      const result = await this.#verifier.verify(commit, commands, join(journal.folder, 'baseline.log'), false);
      const { checks, failure } = result;
      const output = failure ? `${failure.reason}\n${failure.output}` : '';
      if (!site.signal.aborted && failure?.stage !== 'setup')
        journal.emit({ type: 'baseline', commit, ok: !failure, checks, output });
      return result;
    });
  }

  /** Brings the tip up to date with the owner's branch and backlog, and with tasks that were blocked or filed. */
  async keepBooks(): Promise<void> {
    const { journal, runnerFiles } = this.#parts;
    const { state } = journal;
    const areKept = () => this.#books.areOnTip(runnerFiles([]));
    // A submission looks at the branch itself, and a worker should not queue behind one for that.
    if (areKept() && (this.#submitted > 0 || (state.tip === state.published && !(await this.#branch.hasMoved()))))
      return;
    do {
      await this.#inTurn(async () => {
        await this.#adopt();
        const files = runnerFiles([]);
        if (!this.#books.areOnTip(files)) await this.#commitBooks(files);
        this.#books.remember(files);
        await this.#branch.publish();
      });
    } while (!areKept());
  }

  /** Lands files under .kelix/ that are no task's work. A check may read those too, so it says why if one fails. */
  addKelixFiles(files: FileEdits, what: string, logFile: string): Promise<string | undefined> {
    const { journal, repository, commands } = this.#parts;
    return this.#inTurn(async () => {
      await this.#adopt();
      const commit = await repository.commit({ parents: [journal.state.tip], message: `kelix: ${what}`, files });
      const { failure } = await this.#verifier.verify(commit, commands, logFile, true);
      if (failure) return failure.reason;
      if (await this.#adopt()) return 'you changed the run branch meanwhile';
      journal.emit({ type: 'tip_moved', commit, why: what });
      await this.#branch.publish();
      return undefined;
    });
  }

  async #commitBooks(files: Map<string, Buffer>): Promise<void> {
    const { journal, repository } = this.#parts;
    const { tip } = journal.state;
    const commit = await repository.commit({
      parents: [tip],
      message: 'kelix: update the backlog',
      files: await this.#books.asEdits(files),
    });
    if ((await repository.changedPaths(tip, commit)).length)
      journal.emit({ type: 'tip_moved', commit, why: 'updated the backlog' });
  }

  /** The integrity rules alone, for a candidate that has nothing to land. */
  async inspect(
    candidate: Candidate,
    allow: string[],
    checks: string[] = [],
  ): Promise<{ refusal?: Refusal; flags: string[] }> {
    const { violations, flags } = await this.#inspector.inspect(
      candidate,
      this.#parts.journal.state.tip,
      allow,
      checks,
    );
    if (violations.length === 0) return { flags };
    const reasons = [...new Set(violations.map(({ reason }) => reason))];
    const output = reasons.length > 1 ? reasons.slice(0, 40).join('\n') : undefined;
    return {
      flags,
      refusal: { kind: 'refused', reason: some(reasons, 1), output, restore: violations.map(({ path }) => path) },
    };
  }

  /** Lands the candidate, or says why not. */
  async submit(submission: Submission): Promise<Refusal | undefined> {
    const inTurn = <T>(job: () => Promise<T>) => {
      this.#submitted++;
      return this.#inTurn(() => this.#adopt().then(job)).finally(() => this.#submitted--);
    };
    if (!submission.review) return inTurn(() => this.#land(submission));
    const first = await inTurn(() => this.#judge(submission));
    if (!('landing' in first)) return first;
    const rejection = await submission.review(first.landing.commit);
    return rejection ? { ...rejection, checks: first.landing.checks } : inTurn(() => this.#land(submission, first));
  }

  /** An earlier verdict holds while the tip, and what the landing means, are what they were. */
  async #land(submission: Submission, earlier?: Passed): Promise<Refusal | undefined> {
    const holds =
      earlier?.tip === this.#parts.journal.state.tip &&
      JSON.stringify(submission.terms().changes) === JSON.stringify(earlier.landing.changes);
    let verdict = holds ? earlier : await this.#judge(submission);
    // The owner may have committed on the branch while the checks ran.
    while ('landing' in verdict && (await this.#adopt())) verdict = await this.#judge(submission);
    if (!('landing' in verdict)) return verdict;
    submission.land(verdict.landing);
    this.#books.remember(verdict.files);
    this.#inspector.tipChanged(submission.candidate.changes.flatMap(({ path, oldPath }) => [path, oldPath]));
    await this.#branch.publish();
    return undefined;
  }

  async #adopt(): Promise<boolean> {
    if (!(await this.#branch.adopt())) return false;
    this.#books.remember(undefined);
    this.#inspector.tipChanged();
    return true;
  }

  async #judge(submission: Submission): Promise<Refusal | Passed> {
    const { site, journal, repository, commands, runnerFiles } = this.#parts;
    const { candidate, iteration, task } = submission;
    const { id, tip } = journal.state;
    const interrupted: Refusal = { kind: 'interrupted', reason: 'stopped before the checks had finished' };
    if (site.signal.aborted) return interrupted;
    const terms = submission.terms();
    const { refusal, flags } = await this.inspect(candidate, submission.allow, terms.checks);
    if (refusal) return refusal;
    const placed = await this.#placeOn(tip, candidate);
    if ('kind' in placed) return placed;

    const all = [...commands, ...terms.checks];
    const files = runnerFiles(terms.changes);
    const dropped = await repository.versionsIn(
      tip,
      candidate.dropped.filter((path) => !files.has(path)),
    );
    const trailers = [
      `Run: ${id}`,
      `Task: ${task.id}`,
      `Iteration: ${iteration}`,
      ...(all.length ? all : ['none']).map((command) => `Checks: ${command}`),
    ];
    const message = scrub(
      `${oneLine(`${task.id}: ${task.title}`)}\n\n${trailers.map((trailer) => `Kelix-${oneLine(trailer)}`).join('\n')}`,
    );
    const commit = await repository.commit({
      tree: placed.tree,
      parents: [tip],
      message,
      files: new Map([...dropped, ...(await this.#books.asEdits(files))]),
    });
    const { checks, failure } = await this.#verifier.verify(
      commit,
      all,
      join(journal.folder, `verify-${numbered(iteration)}.log`),
      true,
    );
    if (failure && site.signal.aborted) return interrupted;
    if (failure) return { kind: 'refused', reason: failure.reason, output: failure.output, checks };
    return { tip, files, landing: { commit, changes: terms.changes, checks, flags, verified: commands.length > 0 } };
  }

  async #placeOn(tip: string, { from, tree }: Candidate): Promise<{ tree: string } | Refusal> {
    if (tip === from) return { tree };
    const { repository, site } = this.#parts;
    const runners = runnersPaths(site.config.loop.plan_file);
    const own = await repository.commit({ tree, parents: [from], message: 'candidate' });
    const merged = (await repository.isAncestor(from, tip))
      ? await repository.merge(tip, own)
      : await repository.mergeSince(from, tip, own);
    const conflicts = merged.conflicts.filter((path) => !runners.includes(path));
    if (conflicts.length === 0) return merged;
    const output = (await repository.patch(from, tree, runners)).slice(0, 12_000);
    return { kind: 'conflict', reason: `it conflicts with work that landed meanwhile, in ${some(conflicts)}`, output };
  }
}
