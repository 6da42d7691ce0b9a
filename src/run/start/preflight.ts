import { type AgentChoice, choiceOf, createAgents } from '../../agents/registry.ts';
import type { Agent } from '../../agents/types.ts';
import { type BacklogFile, readBacklog, requireBacklog } from '../../backlog/file.ts';
import { type Roadmap, readRoadmap } from '../../backlog/roadmap.ts';
import { Runs } from '../../branch/runs.ts';
import { type Budget, type BudgetOptions, budgetOf, requireReports, type Spending } from '../../call/budget.ts';
import type { Slots } from '../../checks/slots.ts';
import { checkCluster } from '../../cluster/coordinator/project.ts';
import { PATHS } from '../../config/paths.ts';
import { type Config, isReviewOn } from '../../config/schema.ts';
import { requireRecentGit } from '../../git/checkout.ts';
import { openProject, type Project } from '../../project/project.ts';
import { loadTemplate } from '../../prompt/files.ts';
import { loadIterationTemplate } from '../../prompt/iteration.ts';
import { openSandbox, type Protection } from '../../sandbox/sandbox.ts';
import { KelixError } from '../../util/errors.ts';
import type { Fleet } from '../fleet/config.ts';
import type { Role } from '../fleet/roles.ts';
import { checkCheckout } from './check-checkout.ts';

export interface RunOptions extends AgentChoice, BudgetOptions {
  maxIterations?: number;
  role?: string;
  goal?: string;
  force?: boolean;
  fresh?: boolean;
  runId?: string;
  verify?: boolean;
  prime?: boolean;
  /** `kelix auto` needs no backlog, and builds on nothing of the checkout. */
  isAuto?: boolean;
}

export interface Worker {
  id: string;
  /** Its own agent, then the fallbacks. */
  agents: [Agent, ...Agent[]];
  role?: Role;
  /** After those of the checks, which an agent that runs the tests itself must not disturb. */
  slot: number;
}

/** What the owner's files and flags ask of a night. It is read and checked before a run exists, and never changes. */
export interface Settings extends Project {
  template: string;
  prompts: Record<'review' | 'prime' | 'rebase' | 'delta' | 'distil', string>;
  roadmap: Roadmap;
  prime: boolean;
  backlog: BacklogFile | undefined;
  workers: Worker[];
  /** `agent.escalate`, and `review.agent` with the fallbacks. */
  escalation?: Agent;
  reviewers?: Worker['agents'];
  /** For each worker. With 0 the run is only primed. */
  maxIterations: number;
  /** Empty under --no-verify. */
  commands: string[];
  budget: Budget;
  protection: Protection;
  goal?: string;
  force: boolean;
  fresh: boolean;
  /** The run to continue, if the owner names one. */
  runId?: string;
  notices: string[];
  /** Set where several nights run at once. `sharers` is how many. */
  sharing?: Sharing;
}

export interface Sharing {
  spending: Spending;
  slots: Slots;
  sharers: number;
}

/** Everything that can be refused before a run exists. */
export async function preflight(root: string, options: RunOptions, fleet?: Fleet): Promise<Settings> {
  const [project] = await Promise.all([openProject(root), requireRecentGit()]);
  const { config, checkout, planFile } = project;
  await checkout.head();
  const { role, runId } = options;
  const goal = runId ? (await (await Runs.of(project)).named(runId)).state.goal : options.goal;
  const backlog = goal || options.isAuto ? readBacklog(root, planFile) : requireBacklog(root, planFile);
  const members: (AgentChoice & Pick<Worker, 'id' | 'role'>)[] = fleet?.members ?? [
    { id: 'solo', role: role ? { prompt: role } : undefined },
  ];
  const workers = members.map(({ id, role: own, agent, model }, at) => ({
    id,
    slot: config.verify.parallel + at,
    role: own,
    // A model on the command line was meant for the agent there, or in kelix.toml.
    agents: createAgents(root, config, {
      agent: agent ?? options.agent,
      model: model ?? (agent ? undefined : options.model),
    }),
  }));
  const { escalation, reviewers } = namedAgents(root, config);
  const agents = [...workers.flatMap((worker) => worker.agents), escalation ?? [], reviewers ?? []].flat();
  const budget = budgetOf(config, options);
  requireReports(budget, agents);
  const commands = options.verify === false ? [] : config.verify.commands;
  if (commands.length === 0 && options.verify !== false) {
    throw new KelixError(
      'there are no checks to verify work with. Set [verify] commands in .kelix/kelix.toml, such as ["npm test"], or run with --no-verify.',
    );
  }
  const notices = await checkCheckout(checkout, config, agents);
  if (commands.length === 0) notices.push('--no-verify: work lands without your checks, and none of it is verified.');
  const protection = await openSandbox(root, checkout.commonDir, config);
  notices.push(...unenforced(config, agents), ...(await checkCluster(checkout, config)));
  const maxIterations = options.maxIterations || fleet?.maxIterations || config.loop.max_iterations;
  const prime = options.prime ?? config.agent.prime;
  const template = loadIterationTemplate(root, config, {
    primed: prime,
    isGoal: Boolean(goal),
    isFleet: workers.length > 1,
  });
  const prompts = Object.fromEntries(
    ['review', 'prime', 'rebase', 'delta', 'distil'].map((name) => [name, loadTemplate(root, name)]),
  ) as Settings['prompts'];
  const roadmap = readRoadmap(root);
  notices.push(
    ...roadmap.findings.slice(0, 5).map(({ line, message, fix }) => `${PATHS.roadmap}:${line}: ${message}; ${fix}`),
  );
  return {
    ...project,
    template,
    prompts,
    roadmap,
    prime,
    backlog,
    workers,
    escalation,
    reviewers,
    maxIterations,
    commands,
    budget,
    protection,
    goal,
    notices,
    force: options.force ?? false,
    runId,
    fresh: options.fresh ?? false,
  };
}

function namedAgents(root: string, config: Config): Pick<Settings, 'escalation' | 'reviewers'> {
  const named = (entry: string | undefined) => (entry ? createAgents(root, config, choiceOf(entry)) : undefined);
  return {
    escalation: named(config.agent.escalate)?.[0],
    reviewers: isReviewOn(config) ? named(config.review.agent) : undefined,
  };
}

function unenforced({ security }: Config, agents: Agent[]): string[] {
  const bare = agents.find(({ hooked }) => !hooked);
  const online = security.network === 'none' && agents.find(({ account }) => account);
  return [
    bare &&
      security.deny_extra.length + security.allow_only.length > 0 &&
      `The ${bare.name} agent, as it is started here, has no hook, so security.deny_extra and allow_only are not enforced.`,
    online && `security.network = "none" also keeps ${online.name} from its model. List its API's host instead.`,
  ].filter((notice) => typeof notice === 'string');
}
