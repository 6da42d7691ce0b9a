import { join } from 'node:path';
import { ancestorsOf, type Backlog, keyOf, type Task } from '../backlog/task.ts';
import { commitsOfTask } from '../branch/history.ts';
import type { CallRequest } from '../call/call.ts';
import { setupOf } from '../checks/setup.ts';
import { slotVariables } from '../checks/slots.ts';
import { numbered } from '../config/paths.ts';
import { newFiles } from '../evidence/review/written-tests.ts';
import { doubtsOf, wordsOf } from '../evidence/verdict.ts';
import { workerWorktree } from '../git/layout.ts';
import type { RunRepository } from '../git/run-repository.ts';
import { filesAt } from '../memory/files.ts';
import { Recall } from '../memory/recall.ts';
import { type Context, gatherContext } from '../prompt/context.ts';
import { type Assignment, assignmentFor, iterationPrompt } from '../prompt/iteration.ts';
import type { FileEdit } from '../records/edits.ts';
import type { LiveBacklog } from '../records/live-backlog.ts';
import type { Records } from '../records/records.ts';
import { scrub } from '../secrets/secrets.ts';
import type { IterationStarted, ReviewersTest } from '../state/events.ts';
import type { Journal } from '../state/journal.ts';
import { workOn } from '../state/state.ts';
import { writeFile } from '../util/files.ts';
import { some } from '../util/text.ts';
import type { Priming } from './prime/primer.ts';
import type { Settings, Worker } from './start/preflight.ts';
import { type StartingFiles, startingFiles } from './starting-files.ts';

/** What one iteration starts from. */
export interface Brief {
  task: Task;
  worker: Worker;
  started: IterationStarted & { head: string };
  /** As it is in the agent's files. */
  backlog: Backlog;
  context: Context;
  files: StartingFiles;
  earlier: Assignment['earlier'];
}

interface BriefingParts {
  settings: Pick<Settings, 'config' | 'template' | 'commands' | 'goal'>;
  repository: RunRepository;
  journal: Journal;
  backlog: LiveBacklog;
  records: Records;
}

/** Turns a task into what its agent is given: the files, and the prompt. */
export class Briefing {
  readonly #parts: BriefingParts;
  readonly #recall: Recall;

  constructor(parts: BriefingParts) {
    this.#parts = parts;
    this.#recall = new Recall(parts.repository.source.root);
  }

  /**
   * The tip with the records laid over it, and on top of that the task's last attempt. Undefined if the task cannot
   * start after all, since the held work that it needs must be done again.
   */
  async prepare(worker: Worker, task: Task, iteration: number): Promise<Brief | undefined> {
    const { settings, repository, journal, backlog, records } = this.#parts;
    const { config } = settings;
    const { tip } = journal.state;
    const files = await startingFiles(repository, journal, {
      task,
      backlog: backlog.current,
      planFile: config.loop.plan_file,
    });
    if ('unfit' in files) return this.#release(files.unfit.tasks);
    const { held } = files;
    const given = backlog.current;
    const generated = backlog.files('agent');
    const withRecords = (commit: string, edits: FileEdit[]) =>
      records.layOver(commit, new Map([...records.edited(edits), ...generated]));
    const head = await withRecords(held?.commit ?? tip, []);
    const { commit, sentBack } = await this.#withSentBack(files.commit, task);
    const tree = files.resumed || held || sentBack ? await withRecords(commit, files.edits) : head;
    // Without the attempt: a note or a skill counts only once its work has landed.
    const context = gatherContext(
      this.#recall,
      await filesAt(repository, head),
      config,
      task,
      backlog.preference.phase,
    );
    for (const message of context.warnings) journal.emit({ type: 'warning', message });
    const [parentKey, grandparentKey] = ancestorsOf(backlog.current, task).map(keyOf);
    const ref = { id: task.id, title: task.title, key: keyOf(task), parentKey, grandparentKey };
    const { skills } = context;
    return {
      task,
      worker,
      backlog: given,
      context,
      files,
      earlier: task.notes.revise ? await earlierWork(repository, tip, task) : undefined,
      started: {
        type: 'iteration_started',
        iteration,
        worker: worker.id,
        task: ref,
        from: tip,
        held,
        head,
        tree,
        gateOnly: files.resumed?.finished && true,
        sentBack,
        skills,
      },
    };
  }

  /** Lays the reviewer's tests over an attempt. A power cut may have lost one. */
  async #withSentBack(attempt: string, task: Task): Promise<{ commit: string; sentBack?: ReviewersTest[] }> {
    const { repository, journal } = this.#parts;
    const tests: ReviewersTest[] = [];
    for (const test of workOn(journal.state, keyOf(task)).sentBack ?? [])
      if (await repository.resolve(`${test.id}^{blob}`)) tests.push(test);
    const files = await newFiles(repository, attempt, tests);
    if (files.size === 0) return { commit: attempt };
    const commit = await repository.commit({ parents: [attempt], message: "the reviewer's tests", files });
    return { commit, sentBack: tests.filter(({ path }) => files.has(path)) };
  }

  #release(tasks: Task[]): undefined {
    const { journal } = this.#parts;
    const ids = some(tasks.map(({ id }) => id));
    journal.emit({
      type: 'warning',
      message: `The held work of ${ids} conflicts with what has landed since, so it is done again.`,
    });
    journal.emit({ type: 'tasks_changed', changes: tasks.map((task) => ({ kind: 'reopened', key: keyOf(task) })) });
  }

  /** The call for a brief. What went into its prompt is noted in the run's folder. */
  request(brief: Brief, { notes = '', fork }: Priming): CallRequest {
    const { settings, journal, records } = this.#parts;
    const { task, worker, backlog, context } = brief;
    const { verify } = settings.config;
    const { iteration, head, tree } = brief.started;
    const manifest = { v: 1, iteration, relevance_query: context.query, items: context.items };
    writeFile(join(journal.folder, `context-${numbered(iteration)}.json`), scrub(JSON.stringify(manifest, null, 2)));
    return {
      ledger: { purpose: 'iteration', worker: worker.id, iteration, task: keyOf(task) },
      agents: worker.agents,
      job: {
        prompt: this.#prompt(brief, notes),
        worktree: workerWorktree(worker.id),
        head,
        tree,
        setup: setupOf(settings.config, records.snapshot),
        env: {
          KELIX_TASK_ID: task.id,
          KELIX_RUN_ID: journal.state.id,
          KELIX_ITERATION: String(iteration),
          KELIX_AGENT_ID: worker.id,
          ...slotVariables(worker.slot, verify.services),
        },
        transcript: `iter-${numbered(iteration)}`,
      },
      fork: fork && { session: { from: fork.session }, prompt: fork.lead + this.#prompt(brief, '') },
      assigned: settings.goal ? undefined : { taskId: task.id, planFile: settings.config.loop.plan_file, backlog },
    };
  }

  #prompt({ task, worker, files, context, earlier, started }: Brief, notes: string): string {
    const { settings, journal, backlog } = this.#parts;
    const assignment = assignmentFor(task, backlog.current, journal.state, settings.commands);
    const work = { ...assignment.work, carry: files.resumed, sentBack: started.sentBack };
    const doubts = [...journal.state.landings.values()]
      .flatMap((one) => (one.onBranch && one.task.key === keyOf(task) ? doubtsOf(one.evidence) : []))
      .map(wordsOf);
    const slots = { ...context.slots, TRUNK_NOTES: { text: notes, cap: notes.length + 1000 } };
    return iterationPrompt(
      settings.template,
      settings.config,
      { ...assignment, work, earlier, doubts, role: worker.role?.prompt },
      slots,
    );
  }
}

async function earlierWork(repository: RunRepository, tip: string, task: Task): Promise<Assignment['earlier']> {
  const commits = (await commitsOfTask(repository, tip, task))
    .slice(0, 10)
    .map(({ id }) => id)
    .reverse();
  const patches = await Promise.all(commits.map((commit) => repository.patch(commit)));
  return commits.length ? { commits, diff: patches.join('\n') } : undefined;
}
