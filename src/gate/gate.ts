import { join } from 'node:path';
import { noOutcomes, overlay } from '../backlog/overlay.ts';
import type { OpenRun } from '../branch/open-run.ts';
import type { AgentCalls } from '../call/call.ts';
import type { CheckJob, CheckReport } from '../checks/job.ts';
import type { Checker } from '../checks/slots.ts';
import { isKelixPath, phaseContextPath } from '../config/paths.ts';
import type { Approval, ForReviewer, Refusal, Review, Shape } from '../evidence/facts.ts';
import { review } from '../evidence/review/review.ts';
import { newFiles } from '../evidence/review/written-tests.ts';
import type { Halt } from '../project/halt.ts';
import { assignmentFor, taskSlot } from '../prompt/iteration.ts';
import { withLog } from '../util/excerpt.ts';
import type { Baseline } from './baseline.ts';
import { finishedBy, holdsUnder } from './finishes.ts';
import { changesOnLanding } from './outcome.ts';
import { placeRecords, placeTask } from './place.ts';
import type { Ahead, Placement } from './placement.ts';
import { endOf, type Submission, type TaskSubmission } from './submission.ts';

interface GateParts {
  run: OpenRun & { check: Checker };
  baseline: Baseline;
  calls: AgentCalls;
  halt: Halt;
  reviewPrompt: string;
}

/** Does to one submission what the queue asks for: places, checks, reviews or lands it. It decides nothing. */
export class Gate {
  readonly #parts: GateParts;

  constructor(parts: GateParts) {
    this.#parts = parts;
  }

  /** `tip` is the run's own, or the commit that it will be once those ahead have landed. */
  async place(
    submission: Submission,
    tip: string,
    ahead: Ahead | undefined,
    shape: Shape,
  ): Promise<Placement | Refusal> {
    const { run } = this.#parts;
    const { project, repository, journal, backlog, records, commands, committer } = run;
    const ticks = ahead?.finishes.map((key) => ({ kind: 'done' as const, key }));
    const target = {
      tip,
      state: journal.state,
      backlog: ticks ? overlay(backlog.current, noOutcomes(), ticks) : backlog.current,
      config: project.config,
      commands,
      snapshot: records.snapshot,
      committer,
      shape,
      baseline: ahead?.baseline ?? (await this.#baselineFor(submission, tip)),
    };
    return submission.kind === 'task'
      ? placeTask(repository, submission, target)
      : placeRecords(run, submission, target);
  }

  /** A tip that the owner has moved is checked before a task is judged against it. */
  async #baselineFor({ kind }: Submission, tip: string): Promise<CheckReport> {
    const { run, baseline } = this.#parts;
    const isNeeded = run.commands.length > 0 && (kind === 'task' || run.project.config.verify.known_failures);
    return baseline.of(tip) ?? (isNeeded ? baseline.check() : { checks: [] });
  }

  /** `worker` is whose work it is, if anyone's. */
  async check(job: CheckJob, signal: AbortSignal, worker?: string): Promise<CheckReport> {
    const { check, journal } = this.#parts.run;
    const ofMutant = job.mutant && `seeing whether the tests notice a fault in ${job.mutant.path}`;
    const onProgress = (doing: string) => journal.emit({ type: 'activity', worker, doing: ofMutant ?? doing });
    const { failure, ...report } = await check(job, { signal, onProgress });
    const log = join(journal.folder, job.log);
    return { ...report, failure: failure && { ...failure, output: withLog(failure.output, log) } };
  }

  async review(submission: TaskSubmission, commit: string, found: ForReviewer): Promise<Review> {
    const { started, task, edits, ending, reviewers, slot } = submission;
    const { run, calls, halt, reviewPrompt } = this.#parts;
    const { project, repository, journal, backlog, records, commands } = run;
    const { config } = project;
    if (!reviewers) return { kind: 'approved' };
    journal.emit({ type: 'activity', worker: started.worker, doing: 'in review' });
    const files = await newFiles(repository, commit, found.tests);
    const head = files.size ? await repository.commit({ parents: [commit], message: 'earlier review', files }) : commit;
    // Without the author's notes.
    const tree = await records.layOver(head, new Map([...records.edited(), ...backlog.files('agent')]));
    const phase = task.phase ?? backlog.preference.phase;
    const { finishes } = finishedBy(submission, journal.state, backlog.current);
    const isDone = journal.state.goal ? ending.sentinel === true : edits.claimed;
    return review(
      { calls, halt, repository, config },
      {
        runId: journal.state.id,
        started,
        agents: reviewers,
        template: reviewPrompt,
        claim: { isDone, already: edits.already, others: finishes.filter(({ id }) => id !== task.id) },
        task: taskSlot({ ...assignmentFor(task, backlog.current, journal.state, commands), isForReview: true }, config),
        decisions: (phase && (await repository.read(tree, phaseContextPath(phase)))) || '',
        found,
        diff: await repository.patch(commit),
        head,
        tree,
        snapshot: records.snapshot,
        slot,
      },
    );
  }

  /** Writes the landing into the journal, which is what moves the tip. */
  land(submission: Submission, { commit, finishes, facts }: Placement, approval: Approval): void {
    const { project, journal, backlog, records, commands } = this.#parts.run;
    const { report, flags, proof, earlierTests, findings, allowed, review: verdict } = approval;
    this.#parts.baseline.set(commit, report);
    if (submission.kind === 'records') {
      journal.emit({ type: 'passed', commit, checks: report.checks, knownFailures: report.tests?.failed });
      journal.emit({ type: 'records_landed', commit, complete: submission.complete });
      return;
    }
    const { task, edits, candidate } = submission;
    const situation = { task, edits, backlog: backlog.current, state: journal.state, loop: project.config.loop };
    const caveats = [...submission.caveats, ...(verdict?.caveats ?? []).map((text) => `The reviewer: ${text}`)];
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
      findings,
      caveats: caveats.length ? caveats : undefined,
      remarks: verdict && 'remarks' in verdict ? verdict.remarks : undefined,
      onlyStep: verdict?.kind === 'step' || undefined,
      added: [
        ...candidate.changes.filter(({ kind, path }) => kind === 'added' && !isKelixPath(path)),
        ...facts.shape.added,
      ]
        .slice(0, 100)
        .map(({ path }) => path),
      allowed: allowed.slice(0, 50),
      knownFailures: report.tests?.failed,
      changes: changesOnLanding(situation, finishes),
      records: records.store(candidate.edits),
    });
  }
}
