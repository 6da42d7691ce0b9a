import { type Answer, adviceFor, NO_ANSWER } from '../agents/answer.ts';
import type { Agent, Failure } from '../agents/types.ts';
import type { Control } from '../checks/workspace.ts';
import type { Config } from '../config/schema.ts';
import type { Repository } from '../git/repository.ts';
import type { Halt } from '../project/halt.ts';
import type { End, EventOf, RunEvent } from '../state/events.ts';
import { dollars, totalOf } from '../state/ledger.ts';
import { pause } from '../util/async.ts';
import { KelixError } from '../util/errors.ts';
import { duration } from '../util/text.ts';
import { clockTime, parseDuration } from '../util/time.ts';
import { type Assigned, readBacklogEdits } from './backlog-edits.ts';
import type { Spending } from './budget.ts';
import { type Cooldown, Cooldowns, cooldownMs } from './cooldowns.ts';
import { type Job, noWork, type Work } from './job.ts';

export interface CallRequest {
  /** Its rows in the cost ledger. */
  ledger: Pick<EventOf<'agent_called'>, 'purpose' | 'iteration' | 'task'> & { worker: string };
  /** The agent, then its fallbacks. */
  agents: [Agent, ...Agent[]];
  job: Omit<Job, 'agent' | 'session' | 'limits'>;
  /** A conversation to fork or keep, and the prompt that goes with it. No fallback can use either. */
  fork?: Pick<Job, 'session' | 'prompt'>;
  /** Once this task is ticked, a call that was cut off is not made again. */
  assigned?: Assigned;
  /** How many calls may run at once, and so share what is left of the budget. */
  sharers?: number;
  /** For a call that the night can do without: a cap on its time, and any stop ends it at once. */
  optional?: { timeoutSeconds: number };
}

export interface CallResult {
  work: Work & { answer: Answer };
  /** Set when no further call can work either. */
  end?: End;
}

/** `runAgent`, here or on another machine. */
export type AgentRunner = (job: Job, control: Control) => Promise<Work>;

interface AgentCallsParts {
  runAgent: AgentRunner;
  repository: Repository;
  config: Config;
  spending: Spending;
  halt: Halt;
  emit: (event: RunEvent) => void;
}

/** What one call has been through so far. */
interface Tries {
  work: Work;
  limit: number;
  outage: number;
  waitedMs: number;
}

type Next = 'again' | { failure?: Failure; end?: End };

const MOST_OUTAGES = 7;
const CUT_OFF =
  'An agent that was working on this was cut off. Whatever it had changed is still here: see `git status`.';

/** The one way to call an agent. Every call waits out limits and outages, uses the fallbacks and counts against the budget. */
export class AgentCalls {
  readonly #parts: AgentCallsParts;
  readonly #cooldowns = new Cooldowns();
  /** How many processes each worker has started with each agent. */
  readonly #started = new Map<string, number>();
  readonly #warned = new Set<string>();
  #underWay = 0;

  constructor(parts: AgentCallsParts) {
    this.#parts = parts;
  }

  async call(request: CallRequest): Promise<CallResult> {
    const tries: Tries = { work: noWork(request.job.tree), limit: 0, outage: 0, waitedMs: 0 };
    let next: Next = 'again';
    this.#underWay++;
    try {
      while (next === 'again') {
        const choice = this.#cooldowns.pick(request.agents);
        next =
          'agent' in choice ? await this.#try(choice.agent, request, tries) : await this.#wait(choice, request, tries);
      }
    } finally {
      this.#underWay--;
    }
    const { answer = NO_ANSWER } = tries.work;
    return { work: { ...tries.work, answer: { ...answer, failure: next.failure ?? answer.failure } }, end: next.end };
  }

  /** Whether this worker's agent has nothing more to say, as a mock has after its last script. */
  isUsedUp(worker: string, { label, mostCalls = Number.POSITIVE_INFINITY }: Agent): boolean {
    return (this.#started.get(`${worker} ${label}`) ?? 0) >= mostCalls;
  }

  async #wait({ until, failure }: Cooldown, { ledger: { worker } }: CallRequest, tries: Tries): Promise<Next> {
    const { config, halt, emit } = this.#parts;
    if (halt.end) return { failure };
    const maxWait = parseDuration(String(config.agent.max_wait)) ?? 0;
    const isLimit = failure.kind === 'limit';
    tries.waitedMs += until - Date.now();
    if (tries.waitedMs > maxWait) {
      const reason = `waiting until ${clockTime(until)} would pass agent.max_wait (${duration(maxWait)}): ${failure.message}`;
      return { failure, end: { status: isLimit ? 'budget' : 'error', reason } };
    }
    emit({ type: 'waiting', worker, until, reason: `${isLimit ? 'a usage limit' : 'an outage'}: ${failure.message}` });
    // By the wall clock, a second at a time: a timer stands still while a laptop sleeps.
    while (Date.now() < until && !halt.end) await pause(Math.min(1000, until - Date.now()), halt.soon);
    emit({ type: 'waiting', worker, reason: '' });
    return halt.end ? { failure } : 'again';
  }

  async #try(agent: Agent, request: CallRequest, tries: Tries): Promise<Next> {
    const { spending, halt } = this.#parts;
    while (spending.isAllReserved && !halt.end) await pause(200, halt.soon);
    const end = spending.end ?? (spending.isAllReserved ? halt.end : undefined);
    if (end) return { failure: { kind: 'budget', message: end.reason }, end };
    const work = await this.#runJob(agent, request, tries.work);
    tries.work = { ...work, mail: [...tries.work.mail, ...work.mail] };
    const { failure, how } = work.answer ?? NO_ANSWER;
    if (!failure || failure.kind === 'other' || failure.kind === 'session' || how === 'aborted' || work.failure)
      return {};
    const givenUp =
      failure.kind === 'budget' ? this.#endOfBudget(work, request) : this.#coolDown(agent, failure, request, tries);
    if (givenUp) return { end: givenUp };
    return halt.end || spending.end || (await this.#isTicked(request, work)) ? { end: spending.end } : 'again';
  }

  async #runJob(agent: Agent, request: CallRequest, earlier: Work): Promise<Work> {
    const { runAgent, spending, halt, emit } = this.#parts;
    const { ledger, sharers = 1 } = request;
    // By the time of a second try, others may have finished for good.
    const share = spending.reserve(earlier.answer ? Math.min(sharers, this.#underWay) : sharers);
    const job = this.#jobFor(agent, request, earlier);
    let work: Work | undefined;
    try {
      work = await runAgent(
        { ...job, limits: { ...job.limits, ...share } },
        {
          signal: request.optional ? halt.soon : halt.now,
          onProgress: (doing) => emit({ type: 'activity', worker: ledger.worker, doing }),
        },
      );
    } finally {
      spending.release(share, totalOf(work ? callsIn(work) : []));
    }
    if (work.failure?.kind === 'setup') {
      const { command, output } = work.failure;
      throw new KelixError(
        `the setup command \`${command}\` failed. Fix it, or [worktree] setup. It printed:\n${output}`,
        1,
      );
    }
    for (const answer of callsIn(work)) for (const event of ledgerRows(agent, ledger, answer)) emit(event);
    this.#warnOnce(work.answer?.warning);
    if (agent.mayNotReport && work.answer) this.#warnOnce(spending.noteSilence(agent, work.answer));
    return work;
  }

  #warnOnce(message: string | undefined): void {
    if (!message || this.#warned.has(message)) return;
    this.#warned.add(message);
    this.#parts.emit({ type: 'warning', message });
  }

  /** A later try goes on from the files of the one before. */
  #jobFor(agent: Agent, { ledger, agents, job, fork, optional }: CallRequest, earlier: Work): Job {
    const { timeout_seconds, inactivity_timeout_seconds: idleSeconds } = this.#parts.config.agent;
    const key = `${ledger.worker} ${agent.label}`;
    const earlierCalls = this.#started.get(key) ?? 0;
    this.#started.set(key, earlierCalls + 1);
    const { prompt, session } = agent === agents[0] && fork ? fork : { prompt: job.prompt, session: undefined };
    const timeouts = [timeout_seconds, optional?.timeoutSeconds ?? 0].filter(Boolean);
    return {
      ...job,
      agent: { name: agent.name, model: agent.model, earlierCalls },
      prompt: earlier.answer && !job.readOnly ? `${prompt.trimEnd()}\n\n${CUT_OFF}\n` : prompt,
      session,
      tree: earlier.tree,
      env: { ...job.env, KELIX_PURPOSE: ledger.purpose },
      limits: { timeoutSeconds: timeouts.length ? Math.min(...timeouts) : 0, idleSeconds },
    };
  }

  /** Undefined if the call has only used up its share, and can go on with a new one. */
  #endOfBudget({ answer }: Work, { sharers = 1 }: CallRequest): End | undefined {
    const { end, budget } = this.#parts.spending;
    if (end || (Math.max(sharers, this.#underWay) > 1 && answer?.usage.costUsd)) return end;
    return {
      status: 'budget',
      reason: `too little is left of the budget${budget.cost ? ` of ${dollars(budget.cost)}` : ''}`,
    };
  }

  /** Keeps the agent from being called for a while, or says why no wait can help. */
  #coolDown(agent: Agent, failure: Failure, { agents }: CallRequest, tries: Tries): End | undefined {
    const warn = (message: string) => this.#parts.emit({ type: 'warning', message });
    const { kind, message } = failure;
    if (kind !== 'limit' && kind !== 'outage') {
      if (agent === agents[0]) return { status: 'error', reason: adviceFor(agent, failure) };
      this.#cooldowns.start(agent, { until: Number.POSITIVE_INFINITY, failure });
      warn(`The fallback ${adviceFor(agent, failure)}`);
      return undefined;
    }
    if (kind === 'outage' && tries.outage >= MOST_OUTAGES)
      return {
        status: 'error',
        reason: `${agent.name} stayed unreachable for ${duration(tries.waitedMs)}: ${message}`,
      };
    this.#cooldowns.start(agent, { until: Date.now() + cooldownMs(failure, tries[kind]++, Date.now()), failure });
    const next = this.#cooldowns.pick(agents);
    if ('agent' in next && next.agent !== agent)
      warn(`${next.agent.label} takes over while ${agent.label} is unavailable: ${message}`);
    return undefined;
  }

  async #isTicked({ assigned, job: { head } }: CallRequest, { tree }: Work): Promise<boolean> {
    const { repository } = this.#parts;
    return assigned !== undefined && (await readBacklogEdits(repository, { head, tree }, assigned)).claimed;
  }
}

/** One that was stopped before its process began is no call. */
function callsIn({ answer, lostCalls = [] }: Work): Answer[] {
  const hasBegun = answer && (answer.how !== 'aborted' || answer.durationMs > 0);
  return [...lostCalls.map((lost) => ({ ...NO_ANSWER, ...lost })), ...(hasBegun ? [answer] : [])];
}

function ledgerRows(agent: Agent, ledger: CallRequest['ledger'], answer: Answer): RunEvent[] {
  const { denials, usage, durationMs, cacheHit } = answer;
  // Null says that the agent ignored the model, which is then no part of its label either.
  const [model, label] =
    answer.model === null ? [null, agent.name] : [answer.model || agent.model || null, agent.label];
  return [
    ...denials.map((denial) => ({
      type: 'denied' as const,
      worker: ledger.worker,
      iteration: ledger.iteration,
      ...denial,
    })),
    { type: 'agent_called', ...ledger, adapter: agent.name, agent: label, model, usage, durationMs, cacheHit },
  ];
}
