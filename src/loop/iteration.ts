import { join } from 'node:path';
import { parseBacklog } from '../backlog/parse.ts';
import { type AgentEdits, readAgentEdits } from '../backlog/reconcile.ts';
import { keyOf, type Task } from '../backlog/task.ts';
import { KelixError } from '../base/errors.ts';
import { readUntrusted } from '../base/files.ts';
import { numbered, PATHS } from '../config/paths.ts';
import { openCommandLog } from '../gate/verify.ts';
import type { IterationEnded, IterationStarted } from '../journal/events.ts';
import { workOn } from '../journal/state.ts';
import { gatherContext } from '../prompt/context.ts';
import { iterationPrompt } from '../prompt/iteration.ts';
import { saysComplete } from '../security/untrusted.ts';
import { resumeAttempt } from './attempt.ts';
import { serve } from './serve.ts';
import { settle } from './settle.ts';
import type { Run, Worker } from './types.ts';

const NO_EDITS: AgentEdits = { claimed: false, subtasks: [], proposed: [] };

/** One fresh agent process on one task, and the verdict on what it left. */
export async function runIteration(run: Run, worker: Worker, task: Task, iteration: number): Promise<IterationEnded> {
  const { plan, journal, board } = run;
  const began = Date.now();
  const ref = { id: task.id, title: task.title, key: keyOf(task) };
  journal.emit({ type: 'activity', worker: worker.id, doing: 'preparing the worktree' });
  const { from, tree, carried } = await prepare(run, worker, ref.key);
  const started: IterationStarted = { type: 'iteration_started', iteration, worker: worker.id, task: ref, from, tree };
  const readBacklog = () => {
    const text = readUntrusted(worker.worktree.path, plan.config.loop.plan_file) ?? '';
    return text === board.current.text ? board.current : parseBacklog(text);
  };
  const given = readBacklog();
  journal.emit(started);

  const work = workOn(journal.state, ref.key);
  if (carried && work.carry?.finished)
    return settle(run, worker, { started, began, task, edits: work.carry.finished, hasMail: false });
  const { health } = journal.state;
  const assignment = {
    task,
    parent: board.current.byId.get(task.parent ?? ''),
    isGoal: plan.goal !== undefined,
    work: carried ? work : { ...work, carry: undefined },
    role: worker.role?.prompt,
    commands: plan.commands,
    redTip: health?.ok === false ? health.output : undefined,
  };
  const context = gatherContext(worker.worktree.path, plan.config);
  let prompt = '';
  const env = {
    KELIX_TASK_ID: task.id,
    KELIX_RUN_ID: journal.state.id,
    KELIX_ITERATION: String(iteration),
    KELIX_AGENT_ID: worker.id,
  };
  const readEdits = () => (plan.goal ? NO_EDITS : readAgentEdits(given, readBacklog(), task));
  const answer = await serve(run, worker, {
    ledger: { purpose: 'iteration', iteration, task: ref.key },
    isFinished: () => readEdits().claimed,
    ask(_, again) {
      prompt = iterationPrompt(plan.template, plan.config, { ...assignment, again }, context);
      return {
        prompt,
        worktree: worker.worktree,
        env,
        transcript: join(journal.folder, `iter-${numbered(iteration)}`),
      };
    },
  });
  const edits = readEdits();
  return settle(run, worker, {
    started,
    began,
    task,
    edits,
    answer,
    hasMail: false,
    sentinel: saysComplete(answer.final, prompt),
  });
}

/** Puts the tip, or the task's last attempt on top of it, into the worker's worktree. */
async function prepare(
  { plan, journal, repository, site }: Run,
  worker: Worker,
  key: string,
): Promise<{ from: string; tree: string; carried: boolean }> {
  const from = journal.state.tip;
  const { carry } = workOn(journal.state, key);
  const resumed = carry && (await resumeAttempt(repository, carry, from, [plan.config.loop.plan_file, PATHS.state]));
  const content = resumed ?? from;
  await worker.worktree.checkout(from, content);
  await worker.worktree.tidy();
  const log = openCommandLog(join(journal.folder, `setup-${worker.id}.log`));
  const before = worker.dependencies.installedFor;
  const failed = await worker.dependencies.install(content, log).finally(log.close);
  // On an attempt's files a failing setup is what the agent is here to mend.
  if (failed && !resumed && !site.signal.aborted)
    throw new KelixError(
      `the setup command \`${failed.command}\` failed. Fix it, or [worktree] setup. It printed:\n${failed.output}`,
      1,
    );
  if (failed || worker.dependencies.installedFor !== before) await worker.worktree.checkout(from, content);
  return { from, tree: content, carried: resumed !== undefined };
}
