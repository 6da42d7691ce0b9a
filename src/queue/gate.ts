import { type CheckJob, type CheckReport, checkJobFor } from '../checks/job.ts';
import { runChecks } from '../checks/run-checks.ts';
import type { Workspace } from '../checks/workspace.ts';
import type { Config } from '../config/schema.ts';
import { assignmentFor, taskSlot } from '../prompt/iteration.ts';
import type { Halt } from '../state/halt.ts';
import type { Journal } from '../state/journal.ts';
import type { LiveBacklog } from '../state/live-backlog.ts';
import type { Records } from '../state/records/records.ts';
import { createQueue } from '../util/async.ts';
import type { AgentCalls } from '../worker/call.ts';
import type { Approval, Refusal, Review } from './judge.ts';
import { changesOnLanding } from './outcome.ts';
import { placeRecords, placeTask } from './place.ts';
import { review } from './review.ts';
import type { Placement } from './step.ts';
import { endOf, type Submission, type TaskSubmission } from './submission.ts';

interface Parts {
  workspace: Workspace;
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
  readonly #parts: Parts;
  /** The checks have one worktree. */
  readonly #inTurn = createQueue();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  place(submission: Submission, tip: string): Promise<Placement | Refusal> {
    const { workspace, journal, backlog, records, config, commands } = this.#parts;
    const target = {
      tip,
      state: journal.state,
      backlog: backlog.current,
      config,
      commands,
      snapshot: records.snapshot,
    };
    const { repository } = workspace;
    return submission.kind === 'task'
      ? placeTask(repository, submission, target)
      : placeRecords(repository, submission, target);
  }

  /** `worker` is whose work it is, if anyone's. */
  check(job: CheckJob, signal: AbortSignal, worker?: string): Promise<CheckReport> {
    const { workspace, journal } = this.#parts;
    const onProgress = (doing: string) => journal.emit({ type: 'activity', worker, doing });
    return this.#inTurn(() => runChecks(job, { workspace, signal, onProgress }));
  }

  /** Runs the checks on the tip as it is. */
  async checkTip(): Promise<CheckReport> {
    const { workspace, journal, records, halt, config, commands } = this.#parts;
    const commit = journal.state.tip;
    const request = { commit, commands, log: 'baseline.log', snapshot: records.snapshot, isCandidate: false };
    const report = await this.check(await checkJobFor(workspace.repository, config, request), halt.now);
    const { checks, failure } = report;
    const output = failure ? `${failure.reason}\n${failure.output}` : '';
    if (!halt.now.aborted && failure?.stage !== 'setup')
      journal.emit({ type: 'baseline', commit, ok: !failure, checks, output });
    return report;
  }

  async review({ started, task, candidate, reviewers }: TaskSubmission, commit: string): Promise<Review> {
    const { workspace, journal, backlog, records, calls, halt, config, commands, reviewPrompt } = this.#parts;
    if (!reviewers) return { kind: 'approved' };
    journal.emit({ type: 'activity', worker: started.worker, doing: 'in review' });
    return review(calls, halt, {
      runId: journal.state.id,
      started,
      agents: reviewers,
      template: reviewPrompt,
      task: taskSlot(assignmentFor(task, backlog.current, journal.state, commands), config),
      diff: await workspace.repository.patch(commit),
      commit,
      tree: await records.layOver(commit, new Map([...records.edited(candidate.edits), ...backlog.files('agent')])),
    });
  }

  /** Writes the landing into the journal, which is what moves the tip. */
  land(submission: Submission, { commit, finishes }: Placement, { checks, flags }: Approval): void {
    const { journal, backlog, records, config, commands } = this.#parts;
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
      checks,
      flags,
      changes: changesOnLanding(situation, finishes),
      records: records.store(candidate.edits),
    });
  }
}
