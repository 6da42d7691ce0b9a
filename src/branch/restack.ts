import { type CheckReport, checkJobFor } from '../checks/job.ts';
import type { Checker } from '../checks/slots.ts';
import type { Execution } from '../checks/workspace.ts';
import { isRecordPath } from '../config/paths.ts';
import type { Committer } from '../git/committer.ts';
import { KelixError } from '../util/errors.ts';
import { short, some } from '../util/text.ts';

/** One commit to put onto another parent. */
export interface Pick {
  commit: string;
  /** For a task's commit, its own checks. The owner's commits have none, and need not pass any. */
  checks?: string[];
  /** The other parents of a merge. */
  merges?: string[];
  /** A records commit into which the owner has amended work. Only that work is wanted. */
  isAmendedRecords?: boolean;
}

export interface Stack {
  tip: string;
  /** The new id of each commit, by its old one. */
  moved: Map<string, string>;
}

export interface Misfit {
  misfit: string;
  reason: string;
  /** It fits, but fails the checks. */
  isRed?: boolean;
}

interface RestackerParts {
  execution: Execution;
  check: Checker;
  committer: Committer;
  commands: string[];
  /** The owner's commit with their .kelix files. */
  snapshot: string;
}

/** Puts landed commits onto another base, and checks each one again. It moves no branch. */
export class Restacker {
  readonly #parts: RestackerParts;

  constructor(parts: RestackerParts) {
    this.#parts = parts;
  }

  async onto(base: string, picks: Pick[]): Promise<Stack | Misfit> {
    const stack = { tip: base, moved: new Map<string, string>() };
    let report: CheckReport | undefined;
    for (const pick of picks) {
      const commit = await this.#place(pick, stack.tip);
      if (typeof commit !== 'string') return commit;
      report = pick.checks && (await this.#check(commit, pick.checks, report ?? (await this.#baseline(stack.tip))));
      if (report?.failure) return { misfit: pick.commit, reason: report.failure.reason, isRed: true };
      stack.tip = commit;
      stack.moved.set(pick.commit, commit);
    }
    return stack;
  }

  /** Runs the project's checks on a commit as it is. */
  checkTip(commit: string): Promise<CheckReport> {
    return this.#check(commit, [], undefined);
  }

  async #place({ commit, merges = [], isAmendedRecords }: Pick, tip: string): Promise<string | Misfit> {
    const { repository, launcher } = this.#parts.execution.workspace;
    const parent = (await repository.resolve(`${commit}^`)) ?? tip;
    if (parent === tip) return commit;
    const { tree, conflicts } = await repository.mergeSince(parent, tip, commit);
    const isRecord = (path: string) => isRecordPath(path, launcher.config.loop.plan_file);
    const inCode = conflicts.filter((path) => !isRecord(path));
    if (inCode.length) return { misfit: commit, reason: `it conflicts in ${some(inCode)}` };
    if (isAmendedRecords) {
      const files = await repository.versionsIn(tip, (await repository.changedPaths(parent, commit)).filter(isRecord));
      return this.#parts.committer.commit({
        tree,
        parents: [tip],
        message: 'Keep what was amended into the records',
        files,
      });
    }
    const files = await repository.versionsIn(commit, conflicts);
    const content = await repository.commit({ tree, parents: [tip], message: 'picked', files });
    return this.#parts.committer.copy(commit, content, [tip, ...merges]);
  }

  /** Only known failures need one. */
  async #baseline(commit: string): Promise<CheckReport> {
    return this.#parts.execution.workspace.launcher.config.verify.known_failures
      ? this.checkTip(commit)
      : { checks: [] };
  }

  async #check(commit: string, taskCommands: string[], baseline: CheckReport | undefined): Promise<CheckReport> {
    const { execution, check, commands, snapshot } = this.#parts;
    const { repository, launcher } = execution.workspace;
    const request = { commit, commands, taskCommands, snapshot, baseline, log: 'restack.log' };
    const report = await check(await checkJobFor(repository, launcher.config, request), execution);
    if (execution.signal.aborted)
      throw new KelixError(`the checks of ${short(commit)} were interrupted. Nothing was changed.`, 1);
    return report;
  }
}
