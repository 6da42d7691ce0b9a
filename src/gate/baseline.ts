import { join } from 'node:path';
import type { OpenRun } from '../branch/open-run.ts';
import { explainFailure } from '../checks/causes.ts';
import { type CheckReport, checkJobFor } from '../checks/job.ts';
import type { Checker } from '../checks/slots.ts';
import type { Workspace } from '../checks/workspace.ts';
import { runCanary } from '../evidence/canary.ts';
import type { Halt } from '../project/halt.ts';
import { hash } from '../util/text.ts';

const TOGETHER = "That is the run's work merged with your new commits. Commit a fix, or have a task revised.";

/** What the checks give on the tip. It is kept here, since a large project has too many tests to name in the journal. */
export class Baseline {
  readonly #run: OpenRun & { check: Checker };
  readonly #halt: Halt;
  #last: { commit: string; report: CheckReport } | undefined;

  constructor(run: OpenRun & { check: Checker }, halt: Halt) {
    this.#run = run;
    this.#halt = halt;
  }

  /** Undefined if the owner has moved the tip since its last check. */
  of(commit: string): CheckReport | undefined {
    return this.#last?.commit === commit ? this.#last.report : undefined;
  }

  set(commit: string, report: CheckReport): void {
    this.#last = { commit, report };
  }

  /** Runs the checks on the tip as it is. A failure's output leads with its cause. */
  async check(): Promise<CheckReport> {
    const { project, repository, journal, records, commands, check } = this.#run;
    const { checkout, config } = project;
    const signal = this.#halt.now;
    const commit = journal.state.tip;
    const request = { commit, commands, log: 'baseline.log', snapshot: records.snapshot };
    const onProgress = (doing: string) => journal.emit({ type: 'activity', doing });
    const report = await check(await checkJobFor(repository, config, request), { signal, onProgress });
    const { checks, failure, tests } = report;
    this.set(commit, report);
    const cause = commit === journal.state.unchecked && failure?.stage === 'check' ? TOGETHER : undefined;
    const output = failure
      ? await explainFailure(checkout, config, failure, join(journal.folder, request.log), cause)
      : '';
    const knownFailures = failure ? undefined : tests?.failed;
    if (!signal.aborted && (failure?.stage ?? 'check') === 'check')
      journal.emit({ type: 'baseline', commit, ok: !failure, checks, output, knownFailures });
    return { ...report, failure: failure && { ...failure, output } };
  }

  /** Finds out whether the checks notice broken code, once for a run and its checks. They must be green on the tip. */
  async runCanary(workspace: Workspace): Promise<void> {
    const { journal, records, commands, check } = this.#run;
    const { tip: commit, canary, health } = journal.state;
    const checks = hash(commands.join('\n'));
    const baseline = this.#last?.report;
    if (commands.length === 0 || !baseline || !health?.ok || canary?.checks === checks) return;
    journal.emit({ type: 'activity', doing: 'seeing whether the checks notice broken code' });
    const request = { commit, commands, snapshot: records.snapshot, baseline };
    const warning = await runCanary(request, workspace, (job) => check(job, { signal: this.#halt.soon }));
    if (!this.#halt.end) journal.emit({ type: 'canary', checks, warning });
  }
}
