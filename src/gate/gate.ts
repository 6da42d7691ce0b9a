import { join } from 'node:path';
import { noOutcomes, overlay } from '../backlog/overlay.ts';
import type { Backlog } from '../backlog/task.ts';
import { Restacker } from '../branch/restack.ts';
import type { AgentCalls } from '../call/call.ts';
import { explainFailure } from '../checks/causes.ts';
import { type CheckJob, type CheckReport, checkJobFor } from '../checks/job.ts';
import { serversInCheckout } from '../checks/servers.ts';
import type { Checker } from '../checks/slots.ts';
import type { Workspace } from '../checks/workspace.ts';
import { isKelixPath } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import { runCanary } from '../evidence/canary.ts';
import type { Approval, Refusal, Review } from '../evidence/facts.ts';
import { review } from '../evidence/review.ts';
import type { Committer } from '../git/committer.ts';
import type { Halt } from '../project/halt.ts';
import { assignmentFor, taskSlot } from '../prompt/iteration.ts';
import type { LiveBacklog } from '../records/live-backlog.ts';
import type { Records } from '../records/records.ts';
import type { Journal } from '../state/journal.ts';
import { hash } from '../util/text.ts';
import { holdsUnder } from './finishes.ts';
import { changesOnLanding } from './outcome.ts';
import { placeRecords, placeTask } from './place.ts';
import type { Ahead, Placement } from './placement.ts';
import { endOf, type Submission, type TaskSubmission } from './submission.ts';

interface GateParts {
  workspace: Workspace;
  checker: Checker;
  committer: Committer;
  journal: Journal;
  backlog: LiveBacklog;
  records: Records;
  calls: AgentCalls;
  halt: Halt;
  config: Config;
  /** The owner's checks. Empty under --no-verify. */
  commands: string[];
  reviewPrompt: string;
}

/** Does to one submission what the queue asks for: places, checks, reviews or lands it. It decides nothing. */
export class Gate {
  readonly #parts: GateParts;
  readonly #warned = new Set<string>();
  /** What the checks last gave on a tip. A large project has too many tests to name in the journal. */
  #baseline: { commit: string; report: CheckReport } | undefined;

  constructor(parts: GateParts) {
    this.#parts = parts;
  }

  /** `tip` is the run's own, or the commit that it will be once those ahead have landed. */
  async place(submission: Submission, tip: string, ahead: Ahead | undefined): Promise<Placement | Refusal> {
    const { workspace, journal, backlog, records, config, commands } = this.#parts;
    const ticks = ahead?.finishes.map((key) => ({ kind: 'done' as const, key }));
    const target = {
      tip,
      state: journal.state,
      backlog: ticks ? overlay(backlog.current, noOutcomes(), ticks) : backlog.current,
      config,
      commands,
      snapshot: records.snapshot,
      committer: this.#parts.committer,
      baseline: ahead?.baseline ?? (await this.#baselineFor(submission, tip)),
    };
    const { repository } = workspace;
    return submission.kind === 'task'
      ? placeTask(repository, submission, target)
      : placeRecords(repository, submission, target);
  }

  /** A tip that the owner has moved is checked before a task is judged against it. */
  async #baselineFor({ kind }: Submission, tip: string): Promise<CheckReport> {
    const { commands, config } = this.#parts;
    if (this.#baseline?.commit === tip) return this.#baseline.report;
    const isNeeded = commands.length > 0 && (kind === 'task' || config.verify.known_failures);
    return isNeeded ? this.checkTip() : { checks: [] };
  }

  forRestacking(): [Restacker, Backlog] {
    const { workspace, checker: check, halt, committer, commands, records, backlog } = this.#parts;
    const execution = { workspace, signal: halt.now };
    return [new Restacker({ execution, check, committer, commands, snapshot: records.snapshot }), backlog.current];
  }

  /** `worker` is whose work it is, if anyone's. */
  async check(job: CheckJob, signal: AbortSignal, worker?: string): Promise<CheckReport> {
    const { checker, journal } = this.#parts;
    await this.#warnOfServers();
    return checker(job, { signal, onProgress: (doing) => journal.emit({ type: 'activity', worker, doing }) });
  }

  /** Runs the checks on the tip as it is. A failure's output leads with its cause. */
  async checkTip(): Promise<CheckReport> {
    const { workspace, journal, records, halt, config, commands } = this.#parts;
    const commit = journal.state.tip;
    const request = { commit, commands, log: 'baseline.log', snapshot: records.snapshot };
    const report = await this.check(await checkJobFor(workspace.repository, config, request), halt.now);
    const { checks, failure, tests } = report;
    this.#baseline = { commit, report };
    const log = join(journal.folder, request.log);
    const output = failure ? await explainFailure(workspace.repository.source, config, failure, log) : '';
    if (!halt.now.aborted && (failure?.stage ?? 'check') === 'check')
      journal.emit({
        type: 'baseline',
        commit,
        ok: !failure,
        checks,
        output,
        knownFailures: failure ? undefined : tests?.failed,
      });
    return { ...report, failure: failure && { ...failure, output } };
  }

  /** Finds out whether the checks notice broken code, once for a run and its checks. They must be green on the tip. */
  async runCanary(): Promise<void> {
    const { workspace, checker, journal, records, halt, commands } = this.#parts;
    const { tip: commit, canary, health } = journal.state;
    const checks = hash(commands.join('\n'));
    const baseline = this.#baseline?.report;
    if (commands.length === 0 || !baseline || !health?.ok || canary?.checks === checks) return;
    journal.emit({ type: 'activity', doing: 'seeing whether the checks notice broken code' });
    const request = { commit, commands, snapshot: records.snapshot, baseline };
    const warning = await runCanary(request, workspace, (job) => checker(job, { signal: halt.soon }));
    if (!halt.end) journal.emit({ type: 'canary', checks, warning });
  }

  async #warnOfServers(): Promise<void> {
    const { workspace, journal, config } = this.#parts;
    for (const message of await serversInCheckout(workspace.repository.source, config)) {
      if (!this.#warned.has(message)) journal.emit({ type: 'warning', message, lasting: true });
      this.#warned.add(message);
    }
  }

  async review(
    { started, task, candidate, edits, ending, reviewers }: TaskSubmission,
    commit: string,
  ): Promise<Review> {
    const { workspace, journal, backlog, records, calls, halt, config, commands, reviewPrompt } = this.#parts;
    if (!reviewers) return { kind: 'approved' };
    journal.emit({ type: 'activity', worker: started.worker, doing: 'in review' });
    return review(calls, halt, {
      runId: journal.state.id,
      started,
      agents: reviewers,
      template: reviewPrompt,
      claim: { isDone: journal.state.goal ? ending.sentinel === true : edits.claimed, already: edits.already },
      task: taskSlot(assignmentFor(task, backlog.current, journal.state, commands), config),
      diff: await workspace.repository.patch(commit),
      commit,
      tree: await records.layOver(commit, new Map([...records.edited(candidate.edits), ...backlog.files('agent')])),
    });
  }

  /** Writes the landing into the journal, which is what moves the tip. */
  land(submission: Submission, { commit, finishes }: Placement, approval: Approval): void {
    const { journal, backlog, records, config, commands } = this.#parts;
    const { report, flags, proof, earlierTests, allowed, review: verdict } = approval;
    this.#baseline = { commit, report };
    if (submission.kind === 'records') {
      journal.emit({ type: 'records_landed', commit, complete: submission.complete });
      return;
    }
    const { task, edits, candidate } = submission;
    const situation = { task, edits, backlog: backlog.current, state: journal.state, loop: config.loop };
    const unfinished = edits.subtasks.length ? 'split' : 'progress';
    journal.emit({
      ...endOf(submission),
      outcome: edits.claimed ? 'done' : unfinished,
      commit,
      verified: commands.length > 0,
      changedCode: candidate.changedCode,
      checks: report.checks,
      flags: [...holdsUnder(submission, journal.state, backlog.current).flatMap((hold) => hold.flags), ...flags],
      proof,
      earlierTests,
      remarks: verdict && 'remarks' in verdict ? verdict.remarks : undefined,
      onlyStep: verdict?.kind === 'step' || undefined,
      added: candidate.changes
        .filter(({ kind, path }) => kind === 'added' && !isKelixPath(path))
        .slice(0, 100)
        .map(({ path }) => path),
      allowed: allowed.slice(0, 50),
      knownFailures: report.tests?.failed,
      changes: changesOnLanding(situation, finishes),
      records: records.store(candidate.edits),
    });
  }
}
