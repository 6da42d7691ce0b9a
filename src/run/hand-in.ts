import { type Answer, troubleOf } from '../agents/answer.ts';
import type { AgentEdits } from '../backlog/reconcile.ts';
import { allowedPaths, keyOf, type Task } from '../backlog/task.ts';
import type { Tripwire } from '../branch/tripwire.ts';
import type { Work } from '../call/job.ts';
import { type Config, isReviewOn } from '../config/schema.ts';
import { realCaveats } from '../evidence/caveats.ts';
import type { Refusal } from '../evidence/facts.ts';
import { type Candidate, candidateOf } from '../gate/candidate.ts';
import { holdOf } from '../gate/finishes.ts';
import { changesWithoutLanding } from '../gate/outcome.ts';
import { endOf, type TaskSubmission } from '../gate/submission.ts';
import type { RunRepository } from '../git/run-repository.ts';
import type { Queue } from '../queue/queue.ts';
import type { LiveBacklog } from '../records/live-backlog.ts';
import { scrub } from '../secrets/secrets.ts';
import { type Attempt, type IterationEnded, type IterationStarted, isCutShort, type Outcome } from '../state/events.ts';
import type { Journal } from '../state/journal.ts';
import { costsAnAttempt, workOn } from '../state/state.ts';
import { count, lastLines, plain, some, tail } from '../util/text.ts';
import { keepAttempt, keepLeftOut } from './attempt.ts';
import type { Worker } from './start/preflight.ts';

interface HandInParts {
  config: Config;
  repository: RunRepository;
  journal: Journal;
  backlog: LiveBacklog;
  queue: Queue;
  /** Set if the owner names a reviewer. */
  reviewers: Worker['agents'] | undefined;
  /** Set in a run without a sandbox. */
  tripwire: Tripwire | undefined;
}

/** What an iteration's agent left. There is no answer when an earlier attempt is handed in again. */
interface Finished {
  started: IterationStarted;
  began: number;
  task: Task;
  worker: Worker;
  work: Work;
  edits: AgentEdits;
  sentinel: boolean;
  /** The earlier attempt that it began with. */
  resumed?: Attempt;
}

type Failure = Pick<IterationEnded, 'outcome' | 'reason' | 'output' | 'checks' | 'needs' | 'sentBack'> &
  Pick<Refusal, 'restore' | 'held'>;

export interface HandedIn {
  outcome: Outcome;
  landed: boolean;
  /** The reviewer's tests sent it back, and that does not count against it yet. */
  isFree?: boolean;
}

/** Takes an iteration's work to the queue, and records it if it does not land. */
export class HandIn {
  readonly #parts: HandInParts;

  constructor(parts: HandInParts) {
    this.#parts = parts;
  }

  async submit(finished: Finished): Promise<HandedIn> {
    const { journal, queue, tripwire } = this.#parts;
    const { work, edits } = finished;
    const submission = await this.#submissionOf(finished);
    await tripwire?.check(submission.candidate);
    const early = failureBeforeGate(work, edits);
    if (early) return this.#record(submission, early);
    if (!edits.claimed && !submission.candidate.touched)
      return this.#record(submission, withoutCode(work.answer, edits));
    const { started, allow, ending, message, leftOut, caveats } = submission;
    const { closing } = ending;
    // One that breaks a rule is going to be refused, and must not get past that through a crash.
    if (submission.candidate.violations.length === 0)
      journal.emit({
        type: 'submitted',
        iteration: started.iteration,
        tree: work.tree,
        allow,
        edits,
        closing,
        message,
        leftOut,
        caveats,
      });
    journal.emit({ type: 'activity', worker: finished.worker.id, doing: 'at the gate' });
    const refusal = await queue.submit(submission);
    if (!refusal) return { outcome: edits.claimed ? 'done' : 'progress', landed: true };
    const { kind: outcome, ...details } = refusal;
    if (outcome !== 'empty') return this.#record(submission, { outcome, ...details });
    const failure = withoutCode(work.answer, edits);
    return this.#record(submission, edits.claimed ? { ...failure, outcome, reason: refusal.reason } : failure);
  }

  async #submissionOf(finished: Finished): Promise<TaskSubmission> {
    const { started, began, worker, work, edits, sentinel, resumed, task: given } = finished;
    const { config, repository, journal, backlog, reviewers } = this.#parts;
    const { tasks } = backlog.current;
    // The owner may have added a note while the agent worked.
    const task = tasks.find((other) => other.id === given.id && keyOf(other) === started.task.key) ?? given;
    const allow = allowedPaths(backlog.current, task);
    const { answer } = work;
    const candidate = await candidateOf(repository, { started, work, allow, planFile: config.loop.plan_file });
    const reason = (answer && troubleOf(answer)) ?? '';
    return {
      kind: 'task',
      started,
      began,
      task,
      allow,
      // Toward a goal the sentinel is the tick, and so offers the files of a refused attempt again.
      candidate:
        journal.state.goal && sentinel
          ? { ...candidate, touched: candidate.touched || candidate.changedCode }
          : candidate,
      edits,
      hasMail: work.mail.length > 0,
      ending: {
        reason,
        rationale: answer?.rationale,
        closing: answer ? closingWords(answer) : resumed?.closing,
        agentExit: answer?.exitCode,
        ignored: edits.ignored?.length ? edits.ignored : undefined,
        sentinel: sentinel || undefined,
      },
      message: work.message ?? resumed?.message,
      ...gapsOf(finished, candidate, keepLeftOut(journal.folder, started, work)),
      slot: worker.slot,
      reviewers: isReviewOn(config) ? (reviewers ?? worker.agents) : undefined,
    };
  }

  async #record(submission: TaskSubmission, { restore, held, ...given }: Failure): Promise<HandedIn> {
    const { config, repository, journal, backlog } = this.#parts;
    const { task, edits, candidate, started } = submission;
    const { outcome } = given;
    const failure = { ...given, reason: given.reason + hintOfIgnored(submission, outcome) };
    const hasFiles = candidate.changes.length + candidate.violations.length > 0 || edits.claimed;
    const isKept = hasFiles && (['refused', 'conflict', 'held'].includes(outcome) || isCutShort(outcome));
    const kept =
      isKept && (await keepAttempt(repository, journal, { iteration: started.iteration, candidate, restore }));
    const mayNeedOnlyGate = failure.needs || (outcome === 'interrupted' && edits.claimed);
    // Its question has been asked, and would block the task once more.
    const finished = mayNeedOnlyGate ? { ...edits, blocked: undefined } : undefined;
    const situation = { task, edits, backlog: backlog.current, state: journal.state, loop: config.loop };
    const isFree = failure.sentBack !== undefined && !costsAnAttempt(workOn(journal.state, started.task.key), failure);
    journal.emit({
      ...endOf(submission),
      ...failure,
      attempt: kept
        ? {
            ...kept,
            finished,
            closing: submission.ending.closing,
            message: submission.message,
            leftOut: submission.leftOut,
            caveats: submission.caveats,
          }
        : undefined,
      hold: held && holdOf(submission, held, journal.state, backlog.current),
      changes: changesWithoutLanding(situation, failure),
    });
    return { outcome, landed: false, isFree };
  }
}

/** What the work lacks, by its agent's word or by git's rules. That of an earlier attempt counts on. */
function gapsOf({ started, edits, resumed }: Finished, { changes }: Candidate, ignored: string[]) {
  const leftOut = [...new Set([...ignored, ...(resumed?.leftOut ?? [])])].filter(
    (path) => !changes.some((change) => change.path === path),
  );
  // With no reviewer's test to dispute, it is a doubt like any other.
  const doubts = started.sentBack || !edits.disputed ? [] : [edits.disputed];
  return {
    leftOut: leftOut.length ? leftOut : undefined,
    caveats: realCaveats(resumed?.caveats, edits.caveats, doubts),
  };
}

/** The work may be all in ignored files, or the checks may miss those. */
const hintOfIgnored = ({ leftOut }: TaskSubmission, outcome: Outcome): string =>
  leftOut && (outcome === 'empty' || outcome === 'refused')
    ? `. git ignores ${some(leftOut)}, which only \`git add -f\` keeps`
    : '';

const closingWords = ({ final }: Answer): string | undefined =>
  tail(
    scrub(plain(final))
      .replace(/^(RATIONALE:.*|\W*KELIX COMPLETE\W*)$/gm, '')
      .trim(),
    1500,
  ) || undefined;

/** Why the work is not for the gate, if it is not. A tick goes there however the agent ended, unless it was stopped. */
function failureBeforeGate({ answer, failure }: Work, { claimed }: AgentEdits): Failure | undefined {
  if (failure?.kind === 'files')
    return { outcome: 'refused', reason: `its files cannot be committed: ${failure.message}` };
  if (failure?.kind === 'lost') return { outcome: 'crashed', reason: failure.message };
  const reason = (answer && troubleOf(answer)) ?? '';
  if (answer?.how === 'aborted') return { outcome: 'interrupted', reason };
  const kind = answer?.failure?.kind ?? 'other';
  if (claimed || kind === 'other') return undefined;
  // It was at work when the money ran out, so that was an iteration.
  return kind === 'budget' ? { outcome: 'interrupted', reason: 'the budget ran out' } : { outcome: 'unserved', reason };
}

/** What an iteration amounts to that has nothing to land. */
function withoutCode(answer: Answer | undefined, { blocked, subtasks }: AgentEdits): Failure {
  if (blocked) return { outcome: 'blocked', reason: blocked };
  if (subtasks.length)
    return { outcome: 'split', reason: `it split the task into ${count(subtasks.length, 'subtask')}` };
  const trouble = answer && troubleOf(answer);
  const output = lastLines(answer?.output ?? '', 15);
  return trouble
    ? { outcome: 'crashed', reason: trouble, output }
    : { outcome: 'empty', reason: 'it changed no code', output };
}
