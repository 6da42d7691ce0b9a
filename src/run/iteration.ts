import { join } from 'node:path';
import { parseBacklog } from '../backlog/parse.ts';
import type { AgentEdits } from '../backlog/reconcile.ts';
import { readAgentEdits } from '../backlog/reconcile.ts';
import type { Task } from '../backlog/task.ts';
import { keyOf } from '../backlog/task.ts';
import { openCommandLog } from '../checks/run-checks.ts';
import { numbered, runnersPaths } from '../config/paths.ts';
import { filesIn } from '../memory/files.ts';
import { deliver, emptyOutbox } from '../memory/mail.ts';
import { saysComplete } from '../policy/untrusted.ts';
import { gatherContext } from '../prompt/context.ts';
import { assignmentFor, iterationPrompt } from '../prompt/iteration.ts';
import { scrub } from '../secrets/secrets.ts';
import type { IterationEnded, IterationStarted } from '../state/events.ts';
import { workOn } from '../state/state.ts';
import { KelixError } from '../util/errors.ts';
import { readUntrusted, writeFile } from '../util/files.ts';
import { fileName } from '../util/text.ts';
import type { Order } from '../worker/call.ts';
import { serve } from '../worker/call.ts';
import { resumeAttempt } from './attempt.ts';
import { settle } from './settle.ts';
import type { Run, Worker } from './types.ts';

const NO_EDITS: AgentEdits = { claimed: false, subtasks: [], proposed: [] };

/** One fresh agent process on one task, and the verdict on what it left. */
export async function runIteration(run: Run, worker: Worker, task: Task, iteration: number): Promise<IterationEnded> {
  const { plan, journal, board, primer } = run;
  const { worktree } = worker;
  const began = Date.now();
  const ref = { id: task.id, title: task.title, key: keyOf(task) };
  journal.emit({ type: 'activity', worker: worker.id, doing: 'preparing the worktree' });
  const { from, tree, carried, context } = await prepare(run, worker, task);

  const started: IterationStarted = {
    type: 'iteration_started',
    iteration,
    worker: worker.id,
    task: ref,
    from,
    tree,
    skills: context.skills,
  };
  const readBacklog = () => {
    const text = readUntrusted(worktree.path, plan.config.loop.plan_file) ?? '';
    return text === board.current.text ? board.current : parseBacklog(text);
  };
  const given = readBacklog();
  journal.emit(started);
  const work = workOn(journal.state, ref.key);
  if (carried && work.carry?.finished)
    return settle(run, worker, { started, began, task, edits: work.carry.finished, hasMail: false });

  const manifest = { v: 1, iteration, relevance_query: context.query, items: context.items };
  writeFile(join(journal.folder, `context-${numbered(iteration)}.json`), scrub(JSON.stringify(manifest, null, 2)));
  const assignment = {
    ...assignmentFor(task, board.current, journal.state, plan.commands),
    ...(carried ? {} : { work: { ...work, carry: undefined } }),
    role: worker.role?.prompt,
  };
  const env = {
    KELIX_TASK_ID: task.id,
    KELIX_RUN_ID: journal.state.id,
    KELIX_ITERATION: String(iteration),
    KELIX_AGENT_ID: worker.id,
  };
  const readEdits = () => (plan.goal ? NO_EDITS : readAgentEdits(given, readBacklog(), task));
  emptyOutbox(worktree.path);
  let prompt = '';
  const order: Order = {
    ledger: { purpose: 'iteration', iteration, task: ref.key },
    isFinished: () => readEdits().claimed,
    async ask(agent, again) {
      const { lead = '', notes = '', session } = plan.prime ? await primer.brief(run, worker, agent, from) : {};
      const slots = { ...context.slots, TRUNK_NOTES: { text: notes, cap: notes.length + 1000 } };
      prompt = lead + iterationPrompt(plan.template, plan.config, { ...assignment, again }, slots);
      return { prompt, worktree, env, session, transcript: join(journal.folder, `iter-${numbered(iteration)}`) };
    },
  };
  let answer = await serve(run, worker, order);
  if (plan.prime && (await primer.learn(run, worker, answer))) answer = await serve(run, worker, order);
  const hasMail = deliver(plan.checkout.root, worktree.path, worker.id);
  return settle(run, worker, {
    started,
    began,
    task,
    edits: readEdits(),
    answer,
    hasMail,
    sentinel: saysComplete(answer.final, prompt),
  });
}

/** Puts the tip, or the task's last attempt on top of it, into the worker's worktree. */
async function prepare({ plan, journal, repository, site, board, recall }: Run, worker: Worker, task: Task) {
  const { worktree, dependencies } = worker;
  const from = journal.state.tip;
  const { carry } = workOn(journal.state, keyOf(task));
  const resumed = carry && (await resumeAttempt(repository, carry, from, runnersPaths(plan.config.loop.plan_file)));
  const content = resumed ?? from;
  await worktree.checkout(from);
  await worktree.tidy();
  // From the tip's files: a note or a skill counts only once it has landed.
  const context = gatherContext(recall, filesIn(worktree.path), plan.config, task, board.preference.phase);
  for (const message of context.warnings) journal.emit({ type: 'warning', message });
  if (resumed) await worktree.checkout(from, content);
  const log = openCommandLog(join(journal.folder, `setup-${fileName(worker.id)}.log`));
  const before = dependencies.installedFor;
  const failed = await dependencies.install(content, log).finally(log.close);
  // On an attempt's files a failing setup is what the agent is here to mend.
  if (failed && !resumed && !site.signal.aborted)
    throw new KelixError(
      `the setup command \`${failed.command}\` failed. Fix it, or [worktree] setup. It printed:\n${failed.output}`,
      1,
    );
  if (failed || dependencies.installedFor !== before) await worktree.checkout(from, content);
  return { from, tree: content, carried: resumed !== undefined, context };
}
