import type { Answer } from '../agents/answer.ts';
import { block } from '../backlog/overlay.ts';
import type { AgentEdits } from '../backlog/reconcile.ts';
import type { Task } from '../backlog/task.ts';
import { NO_EDITS, readBacklogEdits } from '../call/backlog-edits.ts';
import type { AgentCalls } from '../call/call.ts';
import { noWork, type Work } from '../call/job.ts';
import { withNotesOf } from '../evidence/caveats.ts';
import type { RunRepository } from '../git/run-repository.ts';
import { deliver } from '../memory/mail.ts';
import { saysComplete } from '../policy/untrusted.ts';
import type { Halt } from '../project/halt.ts';
import type { LiveBacklog } from '../records/live-backlog.ts';
import type { Journal } from '../state/journal.ts';
import { KelixError } from '../util/errors.ts';
import type { Brief, Briefing } from './briefing.ts';
import { agentsFor } from './choose-agents.ts';
import type { HandedIn, HandIn } from './hand-in.ts';
import type { Primer } from './prime/primer.ts';
import type { Settings, Worker } from './start/preflight.ts';

interface IterationsParts {
  settings: Settings;
  backlog: LiveBacklog;
  repository: RunRepository;
  journal: Journal;
  halt: Halt;
  briefing: Briefing;
  calls: AgentCalls;
  /** Set in a primed run. */
  primer: Primer | undefined;
  handIn: HandIn;
}

export interface Turn {
  worker: Worker;
  task: Task;
  iteration: number;
  /** How many workers may be calling their agents at the same time. */
  sharers: number;
}

export interface IterationResult extends HandedIn {
  /** The agent said that the goal is met. */
  sentinel: boolean;
}

/** One fresh agent process on one task: brief it, call it, and hand in what it left. */
export class Iterations {
  readonly #parts: IterationsParts;

  constructor(parts: IterationsParts) {
    this.#parts = parts;
  }

  async run({ worker, task, iteration, sharers }: Turn): Promise<IterationResult | undefined> {
    const { journal, briefing, handIn } = this.#parts;
    const began = Date.now();
    const agents = this.#agentsFor(task, worker);
    const brief = agents && (await briefing.prepare(worker, task, iteration));
    if (!brief) return undefined;
    const { started } = brief;
    journal.emit(started);
    const finished = brief.files.resumed?.finished;
    const { work, edits } = finished
      ? { work: noWork(started.tree), edits: finished }
      : await this.#callAgent(brief, task, agents, sharers);
    const sentinel = saysComplete(work.answer?.final ?? '');
    return {
      ...(await handIn.submit({ started, began, task, worker, work, edits, sentinel, resumed: brief.files.resumed })),
      sentinel,
    };
  }

  /** A task that names an agent which cannot be used is blocked, and the night goes on. */
  #agentsFor(task: Task, worker: Worker): Worker['agents'] | undefined {
    const { settings, journal, backlog } = this.#parts;
    try {
      return agentsFor(task, worker, { settings, state: journal.state, backlog: backlog.current });
    } catch (error) {
      if (!(error instanceof KelixError)) throw error;
      this.#blockForAgent(task, error.message);
      return undefined;
    }
  }

  #blockForAgent(task: Task, reason: string): void {
    const changes = [block(task, `It names an agent that cannot be used: ${reason}`)];
    this.#parts.journal.emit({ type: 'tasks_changed', changes });
  }

  async #callAgent(
    brief: Brief,
    task: Task,
    agents: Worker['agents'],
    sharers: number,
  ): Promise<{ work: Work & { answer: Answer }; edits: AgentEdits }> {
    const { settings, repository, halt, briefing, calls, primer } = this.#parts;
    const { worker, started } = brief;
    // Only the agent that made a base can fork it.
    const isOwnAgent = agents[0].label === worker.agents[0].label;
    const call = async () => {
      const priming = (await primer?.brief(worker, started.from)) ?? {};
      const request = briefing.request(brief, isOwnAgent ? priming : { notes: priming.notes });
      const { work, end } = await calls.call({ ...request, agents, sharers });
      const isNamed = !isOwnAgent && agents[0] !== settings.escalation;
      if (end && isNamed && work.answer.failure?.kind === 'setup') this.#blockForAgent(task, end.reason);
      else if (end) halt.request(end, 'after-iteration');
      return { work, assigned: request.assigned };
    };
    const first = await call();
    const { work, assigned } = isOwnAgent && (await primer?.learn(worker, first.work.answer)) ? await call() : first;
    deliver(repository.source.root, work.mail, worker.id);
    // Another try would cost as many machines again.
    if (work.failure?.kind === 'lost') return { work, edits: { ...NO_EDITS, blocked: work.failure.message } };
    const left = { head: started.head, tree: work.tree };
    const edits = assigned ? await readBacklogEdits(repository, left, assigned) : NO_EDITS;
    return { work, edits: withNotesOf(work.answer.final, edits) };
  }
}
