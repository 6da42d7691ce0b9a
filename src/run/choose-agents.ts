import { choiceOf, createAgents } from '../agents/registry.ts';
import type { Agent } from '../agents/types.ts';
import { ancestorsOf, type Backlog, keyOf, type Task } from '../backlog/task.ts';
import { requireReports } from '../call/budget.ts';
import { type RunState, workOn } from '../state/state.ts';
import type { Settings, Worker } from './start/preflight.ts';

interface Situation {
  settings: Pick<Settings, 'checkout' | 'config' | 'budget' | 'escalation'>;
  state: RunState;
  backlog: Backlog;
}

/**
 * Who works on a task: after a refusal the stronger agent, else the one that the task names, else the worker's own.
 * It throws if the task names one that cannot be used.
 */
export function agentsFor(
  task: Task,
  { agents }: Worker,
  { settings, state, backlog }: Situation,
): [Agent, ...Agent[]] {
  const { checkout, config, budget, escalation } = settings;
  const named = [task, ...ancestorsOf(backlog, task)].find((one) => one.agent || one.model);
  const isRefused = workOn(state, keyOf(task)).wasRefused;
  const before = (first: Agent): [Agent, ...Agent[]] => [first, ...agents.filter(({ label }) => label !== first.label)];
  if (escalation && isRefused) return before(escalation);
  if (!named) return agents;
  const choice = choiceOf(named.agent ?? agents[0].name);
  const [first] = createAgents(checkout.root, config, { ...choice, model: named.model ?? choice.model });
  requireReports(budget, [first]);
  return first.label === agents[0].label
    ? agents
    : [first, ...agents.slice(1).filter(({ label }) => label !== first.label)];
}
