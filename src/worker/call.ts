import { type Answer, adviceFor, callAgent, type Request } from '../agents/call.ts';
import type { Agent, Failure } from '../agents/types.ts';
import type { Run, WorkerPlan } from '../run/types.ts';
import type { End } from '../state/events.ts';
import { addUsage, dollars, UNKNOWN_USAGE } from '../state/ledger.ts';
import { pause } from '../util/async.ts';
import { duration } from '../util/text.ts';
import { clockTime, parseDuration } from '../util/time.ts';
import { spentBudget } from './budget.ts';

type Question = Omit<Request, 'ledger' | 'budget' | 'onTool'>;

export interface Order {
  ledger: Omit<Request['ledger'], 'record' | 'worker'>;
  /** `again` is true when an earlier call was cut off, and may have left work behind. */
  ask(agent: Agent, again: boolean): Question | Promise<Question>;
  /** Whether a call that was cut off had already done what was wanted. */
  isFinished?(): boolean;
}

const MAX_OUTAGE_TRIES = 7;
const LEAST_USD = 0.0001;

/** How long to leave a provider alone after its nth refusal in a row. */
export function restFor({ kind, until }: Failure, tries: number, now: number): number {
  const stated = until && until > now ? until - now : undefined;
  if (stated) return stated + Math.min(stated / 10, 30_000);
  return kind === 'limit' ? Math.min(5000 * 3 ** tries, 1_800_000) : Math.min(2000 * 3 ** tries, 600_000);
}

/** Gets an answer from the worker's agent or a fallback, waiting out limits and outages. Halts the run when no wait can help. */
export async function serve(run: Run, worker: WorkerPlan, order: Order): Promise<Answer> {
  const { plan, journal, halt, rests } = run;
  const maxWait = parseDuration(String(plan.config.agent.max_wait)) ?? 0;
  const restOf = (agent: Agent) => rests.get(agent.label)?.until ?? 0;
  const tries = { limit: 0, outage: 0 };
  let answer: Answer | undefined;
  let waited = 0;
  const giveUp = (failure: Failure, end?: End): Answer => {
    if (end) halt.request(end, 'after-iteration');
    return { how: 'exit', exitCode: 1, durationMs: 0, final: '', output: '', usage: UNKNOWN_USAGE, ...answer, failure };
  };

  for (;;) {
    const agent = worker.agents.find((one) => restOf(one) <= Date.now());
    if (!agent) {
      const [{ until, failure }] = worker.agents
        .flatMap(({ label }) => rests.get(label) ?? [])
        .sort((a, b) => a.until - b.until) as [{ until: number; failure: Failure }];
      if (halt.end) return giveUp(failure);
      const length = until - Date.now();
      waited += length;
      if (waited > maxWait) {
        const reason = `waiting until ${clockTime(until)} would pass agent.max_wait (${duration(maxWait)}): ${failure.message}`;
        return giveUp(failure, { status: failure.kind === 'limit' ? 'budget' : 'error', reason });
      }
      journal.emit({
        type: 'waiting',
        worker: worker.id,
        until,
        reason: `${failure.kind === 'limit' ? 'a usage limit' : 'an outage'}: ${failure.message}`,
      });
      // By the wall clock, a second at a time: a timer stands still while a laptop sleeps.
      while (Date.now() < until && !halt.end) await pause(Math.min(1000, until - Date.now()), halt.soon);
      journal.emit({ type: 'waiting', worker: worker.id, reason: '' });
      if (halt.end) return giveUp(failure);
      continue;
    }

    // What the other workers' calls may still spend is not this one's to have.
    while (run.reserved.size && (unreserved(run) ?? 1) < LEAST_USD && !halt.end) await pause(200, halt.soon);
    const gone = (unreserved(run) ?? 1) < LEAST_USD && (spentBudget(plan.budget, journal.state.spent) ?? halt.end);
    if (gone) return giveUp({ kind: 'budget', message: gone.reason }, gone);
    answer = await call(run, worker, agent, order, answer !== undefined);
    const { failure } = answer;
    if (!failure || failure.kind === 'other' || failure.kind === 'session' || answer.how === 'aborted') return answer;
    const spent = spentBudget(plan.budget, journal.state.spent);
    const onlyItsShare =
      failure.kind === 'budget' && !spent && !halt.end && plan.workers.length > 1 && answer.usage.costUsd;
    if (onlyItsShare && !order.isFinished?.()) continue;
    if (onlyItsShare) return answer;
    if (failure.kind === 'budget')
      return giveUp(
        failure,
        spent ?? {
          status: 'budget',
          reason: `too little is left of the budget${plan.budget.cost ? ` of ${dollars(plan.budget.cost)}` : ''}`,
        },
      );
    if (failure.kind === 'limit' || failure.kind === 'outage') {
      if (failure.kind === 'outage' && tries.outage >= MAX_OUTAGE_TRIES)
        return giveUp(failure, {
          status: 'error',
          reason: `${agent.name} stayed unreachable for ${duration(waited)}: ${failure.message}`,
        });
      rests.set(agent.label, { until: Date.now() + restFor(failure, tries[failure.kind]++, Date.now()), failure });
      const next = worker.agents.find((one) => restOf(one) <= Date.now());
      if (next)
        journal.emit({
          type: 'warning',
          message: `${next.label} takes over while ${agent.label} is unavailable: ${failure.message}`,
        });
    } else if (agent === worker.agents[0])
      return giveUp(failure, { status: 'error', reason: adviceFor(agent, failure) });
    else {
      rests.set(agent.label, { until: Number.POSITIVE_INFINITY, failure });
      journal.emit({ type: 'warning', message: `The fallback ${adviceFor(agent, failure)}` });
    }
    if (order.isFinished?.() || halt.end || spent) return giveUp(failure, spent);
  }
}

async function call(run: Run, worker: WorkerPlan, agent: Agent, order: Order, again: boolean): Promise<Answer> {
  const { plan, site, journal } = run;
  const sharers = Math.min(plan.workers.length, run.schedule.open.length) - run.reserved.size;
  const budget = callBudget(run, Math.max(1, sharers));
  run.reserved.set(worker.id, budget?.maxCostUsd ?? 0);
  try {
    return await callAgent(site, agent, {
      ...(await order.ask(agent, again)),
      ledger: { ...order.ledger, worker: worker.id, record: journal.emit },
      budget,
      onTool: (doing) => journal.emit({ type: 'activity', worker: worker.id, doing }),
    });
  } finally {
    run.reserved.delete(worker.id);
  }
}

const unreserved = ({ plan: { budget }, journal, reserved }: Run): number | undefined =>
  budget.cost &&
  [...reserved.values()].reduce((left, cap) => left - cap, budget.cost - (journal.state.spent.costUsd ?? 0));

/** A share for each of the calls that may start now, so that they stay within the cap together. */
export function callBudget(run: Run, sharers: number): Request['budget'] {
  const left = unreserved(run);
  return {
    maxCostUsd: left && left / sharers,
    isSpentBy: (usage) => spentBudget(run.plan.budget, addUsage(run.journal.state.spent, usage)) !== undefined,
  };
}
