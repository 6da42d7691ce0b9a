import { type Answer, troubleOf } from '../agents/call.ts';
import { freeId } from '../backlog/edit.ts';
import { block, type TaskChange } from '../backlog/overlay.ts';
import type { AgentEdits } from '../backlog/reconcile.ts';
import { parentFinishedBy } from '../backlog/select.ts';
import { type Backlog, checksOf, keyOf, type NewTask, pathsIn, type Task, trustedNotes } from '../backlog/task.ts';
import { type Candidate, changesCode, collectCandidate } from '../queue/candidate.ts';
import type { Refusal } from '../queue/gate.ts';
import { review } from '../queue/review.ts';
import { scrub } from '../secrets/secrets.ts';
import { type IterationEnded, type IterationStarted, isCutShort } from '../state/events.ts';
import { costsAnAttempt, workOn } from '../state/state.ts';
import { KelixError } from '../util/errors.ts';
import { matcher } from '../util/glob.ts';
import { count, gist, lastLines, oneLine } from '../util/text.ts';
import { keepAttempt } from './attempt.ts';
import type { Run, Worker } from './types.ts';
import { courseOf, type Evidence } from './verdict.ts';

export interface Finished {
  started: IterationStarted;
  began: number;
  task: Task;
  edits: AgentEdits;
  hasMail: boolean;
  /** Absent when finished work is judged after an interruption. */
  answer?: Answer;
  sentinel?: boolean;
}

type Result = Omit<IterationEnded, 'type' | 'iteration' | 'worker' | 'task' | 'durationMs'>;

/** Takes an iteration's files to the gate, and records what came of them. */
export async function settle(run: Run, worker: Worker, finished: Finished): Promise<IterationEnded> {
  const { plan, journal, board, gate, repository } = run;
  const { started, edits, answer } = finished;
  const { iteration } = started;
  // The owner may have added a note while the agent worked.
  const task =
    board.current.tasks.find((other) => other.id === finished.task.id && keyOf(other) === started.task.key) ??
    finished.task;
  const allow = [task, board.current.byId.get(task.parent ?? '')].flatMap((holder) =>
    pathsIn(trustedNotes(holder).allow),
  );
  let ended: IterationEnded | undefined;
  const record = (result: Result) => {
    const about = { iteration, worker: worker.id, task: started.task, durationMs: Date.now() - finished.began };
    ended = {
      type: 'iteration_ended',
      ...about,
      rationale: answer?.rationale,
      agentExit: answer?.exitCode,
      sentinel: finished.sentinel || undefined,
      ...result,
    };
    journal.emit(ended);
    return ended;
  };

  const candidate = await collect(worker, started, plan.config.loop.plan_file);
  if (typeof candidate === 'string')
    return record(setback(run, task, edits, { outcome: 'refused', reason: candidate }));
  await run.tripwire?.check(candidate);
  const changedCode = changesCode(candidate, matcher(allow));
  // Only an iteration that began on an attempt can hold changes that are not its own.
  const touched =
    started.tree === started.from ||
    (await repository.changedPaths(started.tree, candidate.tree)).some((path) => !candidate.dropped.includes(path));
  const landedBefore =
    workOn(journal.state, started.task.key).hasLanded || board.current.tasks.some(({ parent }) => parent === task.id);
  const course = courseOf({
    edits,
    changedCode,
    touched,
    landedBefore,
    hasOwnCheck: checksOf(task).length > 0,
    hasMail: finished.hasMail,
    ending: endingOf(answer),
  });

  let refusal: Refusal | undefined;
  if (course.kind === 'gate') {
    journal.emit({ type: 'activity', worker: worker.id, doing: 'at the gate' });
    refusal = await gate.submit({
      iteration,
      task: started.task,
      candidate,
      allow,
      terms: () => termsOf(run, task, edits),
      review: plan.config.review.enabled ? (commit) => review(run, worker, task, iteration, commit) : undefined,
      land({ flags, ...landing }) {
        if (!changedCode && !landedBefore) flags.push('was finished without a code change');
        const outcome = edits.claimed ? 'done' : edits.subtasks.length ? 'split' : 'progress';
        record({ outcome, reason: (answer && troubleOf(answer)) ?? '', changedCode, flags, ...landing });
        worker.worktree.markLanded();
      },
    });
  } else if (!isCutShort(course.outcome) && touched) refusal = (await gate.inspect(candidate, allow)).refusal;
  if (ended) return ended;

  const outcome = refusal?.kind ?? (course.kind === 'end' ? course.outcome : 'refused');
  const split = outcome === 'split' ? `it split the task into ${count(edits.subtasks.length, 'subtask')}` : undefined;
  const reason =
    refusal?.reason ??
    (course.kind === 'end' ? course.reason : undefined) ??
    split ??
    (answer && troubleOf(answer)) ??
    '';
  const worthKeeping =
    refusal !== undefined || (isCutShort(outcome) && (candidate.changes.length > 0 || edits.claimed));
  const attempt = worthKeeping
    ? await keepAttempt(repository, journal.state.id, started, candidate, refusal?.restore ?? [])
    : undefined;
  if (attempt && outcome === 'interrupted' && edits.claimed) attempt.finished = edits;
  const output = refusal
    ? refusal.output
    : outcome === 'crashed' || outcome === 'empty'
      ? lastLines(answer?.output ?? '', 15)
      : undefined;
  return record(setback(run, task, edits, { outcome, reason, output, attempt, checks: refusal?.checks }));
}

/** The reason, if git cannot take the files: one without read permission, say, or a name that git forbids. */
async function collect(worker: Worker, started: IterationStarted, planFile: string): Promise<Candidate | string> {
  try {
    return await collectCandidate(worker.worktree, started.from, planFile);
  } catch (error) {
    if (!(error instanceof KelixError) || /space|quota|too large|unable to write/i.test(error.message)) throw error;
    worker.worktree.destroy();
    worker.dependencies.forget();
    return `its files cannot be committed: ${oneLine(error.message)}`;
  }
}

function endingOf(answer: Answer | undefined): Evidence['ending'] {
  if (!answer) return 'clean';
  if (answer.how === 'aborted') return 'stopped';
  // It was at work when the money ran out, so that was an iteration.
  if (answer.failure?.kind === 'budget') return 'broke';
  if (answer.failure && answer.failure.kind !== 'other') return 'unserved';
  return troubleOf(answer) ? 'crashed' : 'clean';
}

/** What landing this iteration does to the backlog, and the checks that it has to pass for that. */
function termsOf(
  { board, journal, plan }: Run,
  task: Task,
  edits: AgentEdits,
): { changes: TaskChange[]; checks: string[] } {
  const changes = file(board.current, [...edits.subtasks, ...edits.proposed]);
  if (edits.claimed) {
    const done = [task, parentFinishedBy(board.current, task)].filter((one) => one !== undefined);
    return {
      changes: [...changes, ...done.map((one) => ({ kind: 'done' as const, key: keyOf(one) }))],
      checks: done.flatMap(checksOf),
    };
  }
  const steps = workOn(journal.state, keyOf(task)).steps + 1;
  const endless = !plan.goal && !edits.subtasks.length && steps >= plan.config.loop.max_steps_per_task;
  const diagnosis =
    edits.blocked ??
    (endless
      ? `${count(steps, 'step')} landed, but the agent never ticked the task. Tick it if it is done, or split it.`
      : undefined);
  return { changes: diagnosis ? [...changes, block(task, scrub(diagnosis))] : changes, checks: [] };
}

/** An iteration that landed nothing may still file tasks, or block its own. */
function setback(
  { board, journal, plan }: Run,
  task: Task,
  edits: AgentEdits,
  result: Omit<Result, 'changes'>,
): Result {
  const { outcome, reason, output } = result;
  if (isCutShort(outcome)) return { ...result, changes: [] };
  const changes = file(board.current, [...(outcome === 'split' ? edits.subtasks : []), ...edits.proposed]);
  const work = workOn(journal.state, keyOf(task));
  const spent = !plan.goal && costsAnAttempt(work, outcome) && work.attempts + 1 >= plan.config.loop.max_attempts;
  // An empty retry says less about the obstacle than the refusal before it.
  const cause = (outcome === 'empty' && work.setbacks.findLast((earlier) => earlier.outcome === 'refused')) || {
    reason,
    output: outcome === 'refused' ? output : '',
  };
  const evidence = cause.output ? ` (${oneLine(gist(cause.output, 3), 200)})` : '';
  const diagnosis =
    edits.blocked ?? (spent ? `${count(work.attempts + 1, 'attempt')} failed: ${cause.reason}${evidence}` : undefined);
  return { ...result, changes: diagnosis ? [...changes, block(task, scrub(diagnosis))] : changes };
}

/** Another worker, or an earlier attempt, may have filed the same task or used the same id. */
function file(backlog: Backlog, tasks: NewTask[]): TaskChange[] {
  const ids = new Map<string, string>();
  return tasks.flatMap((found): TaskChange[] => {
    const task = JSON.parse(JSON.stringify(found), (_, value) =>
      typeof value === 'string' ? scrub(value) : value,
    ) as NewTask;
    if (
      backlog.tasks.some(
        ({ title, parent, status }) => title === task.title && parent === task.parent && status !== 'done',
      )
    )
      return [];
    const id = freeId(task.id, (taken) => backlog.byId.has(taken) || [...ids.values()].includes(taken));
    const deps = task.deps.map((dep) => ids.get(dep) ?? dep);
    ids.set(task.id, id);
    return [{ kind: 'filed', task: { ...task, id, deps } }];
  });
}
