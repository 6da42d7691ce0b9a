import { join } from 'node:path';
import { type CheckReport, checkJobFor, type Failure } from '../checks/job.ts';
import type { Checker } from '../checks/slots.ts';
import type { Config } from '../config/schema.ts';
import type { Repository } from '../git/repository.ts';
import { scrub } from '../secrets/secrets.ts';
import type { Journal } from '../state/journal.ts';
import { KelixError } from '../util/errors.ts';
import { gist, withLog } from '../util/excerpt.ts';
import { indent, short } from '../util/text.ts';

export interface Red {
  kind: 'red by this change' | 'red already' | 'no answer';
  failure: Failure;
  log: string;
}

export type Trial = { kind: 'green' } | Red;

/** How the owner is shown what is being checked, and how far that has come. */
export interface Progress {
  begin(what: string): void;
  update(doing: string): void;
  end(): void;
}

interface TrialsParts {
  repository: Repository;
  journal: Journal;
  config: Config;
  /** The owner's checks. Empty under --no-verify. */
  commands: string[];
  /** The owner's commit with their .kelix files. */
  snapshot: string;
  check: Checker;
  signal: AbortSignal;
  progress: Progress;
}

interface Request {
  /** Names the commit for the owner, such as "T2 on main". */
  what: string;
  /** The `verify:` commands of its tasks. */
  checks?: string[];
  /** The same work without the change, if that is not the parent. */
  without?: string;
}

/** The one answer to "may this commit move a branch?", outside the queue. */
export class Trials {
  readonly #parts: TrialsParts;
  /** What this command has seen. A check that is red for an outside reason is red for all of them. */
  readonly #reports = new Map<string, CheckReport>();

  constructor(parts: TrialsParts) {
    this.#parts = parts;
  }

  /** A red result is blamed on the change only if the commit without it is green now. */
  async trial(commit: string, parent: string, { what, checks = [], without }: Request): Promise<Trial> {
    const { journal, config, commands } = this.#parts;
    if (commands.length === 0 || (await this.#hasPassed(commit, [...commands, ...checks]))) return { kind: 'green' };
    const below = config.verify.known_failures
      ? await this.#check(parent, [], undefined, 'which tests fail already')
      : { checks: [] };
    const report = await this.#check(commit, checks, below, what);
    const { failure } = report;
    if (!failure) {
      journal.emit({ type: 'passed', commit, checks: report.checks, knownFailures: report.tests?.failed });
      return { kind: 'green' };
    }
    const red = { failure, log: join(journal.folder, logOf(commit)) };
    if (failure.stage === 'cluster') return { kind: 'no answer', ...red };
    const other = await this.#check(without ?? parent, without ? checks : [], below, 'whether that is red anyway');
    if (!other.failure) return { kind: 'red by this change', ...red };
    return { kind: other.failure.stage === 'check' ? 'red already' : 'no answer', ...red };
  }

  async #hasPassed(commit: string, commands: string[]): Promise<boolean> {
    const { repository, journal } = this.#parts;
    const passed = journal.state.passed.filter((one) => commands.every((own) => one.commands.includes(scrub(own))));
    const input = [commit, ...passed.map((one) => one.commit)].map((one) => `${one}^{tree}\n`).join('');
    const [tree, ...trees] = (await repository.git(['cat-file', '--batch-check'], { input })).text.split('\n');
    return trees.includes(tree ?? '');
  }

  async #check(commit: string, taskCommands: string[], baseline: CheckReport | undefined, what: string) {
    const { repository, config, commands, snapshot, check, signal, progress } = this.#parts;
    const request = { commit, commands, taskCommands, snapshot, baseline, log: logOf(commit) };
    const job = await checkJobFor(repository, config, request);
    const key = JSON.stringify([commit, taskCommands, job.known]);
    const seen = this.#reports.get(key);
    if (seen) return seen;
    progress.begin(what);
    const report = await check(job, { signal, onProgress: progress.update }).finally(progress.end);
    if (signal.aborted) throw new KelixError('the checks were interrupted. Nothing was changed.', 1);
    this.#reports.set(key, report);
    return report;
  }
}

const logOf = (commit: string) => `trial-${short(commit)}.log`;

/** The telling lines of what failed, and where the rest is. It starts on a line of its own. */
export function detailsOf({ failure, log }: Red): string {
  const lines = indent(gist(failure.output, 8), '  | ');
  return `${lines && `\n${lines}`}\n  ${withLog('', log)}`;
}
