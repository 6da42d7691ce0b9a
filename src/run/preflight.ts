import { posix } from 'node:path';
import { type AgentChoice, createAgents } from '../agents/registry.ts';
import type { Agent } from '../agents/types.ts';
import { readBacklog, requireBacklog } from '../backlog/file.ts';
import { readRoadmap } from '../backlog/roadmap.ts';
import { loadConfig } from '../config/load.ts';
import { isKelixPath, PATHS } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import { Checkout, requireRecentGit } from '../git/checkout.ts';
import { loadIterationTemplate } from '../prompt/iteration.ts';
import { loadTemplate } from '../prompt/template.ts';
import { openSandbox } from '../sandbox/sandbox.ts';
import { KelixError } from '../util/errors.ts';
import { count, some } from '../util/text.ts';
import { type BudgetOptions, planBudget } from '../worker/budget.ts';
import type { Fleet } from './fleet/config.ts';
import type { Plan, WorkerPlan } from './types.ts';

export interface RunOptions extends AgentChoice, BudgetOptions {
  maxIterations?: number;
  role?: string;
  goal?: string;
  force?: boolean;
  fresh?: boolean;
  verify?: boolean;
  prime?: boolean;
}

/** Everything that can be refused before a run exists. */
export async function preflight(root: string, options: RunOptions, crew?: Fleet): Promise<Plan> {
  const config = loadConfig(root);
  const [checkout] = await Promise.all([Checkout.open(root), requireRecentGit()]);
  await checkout.head();
  const { goal, role } = options;
  const backlog = goal ? readBacklog(root, config.loop.plan_file) : requireBacklog(root, config.loop.plan_file);
  const members: (AgentChoice & Omit<WorkerPlan, 'agents'>)[] = crew?.members ?? [
    { id: 'solo', role: role ? { prompt: role } : undefined },
  ];
  const workers = members.map(({ id, role: own, agent, model }) => ({
    id,
    role: own,
    // A model on the command line was meant for the agent there, or in kelix.toml.
    agents: createAgents(root, config, {
      agent: agent ?? options.agent,
      model: model ?? (agent ? undefined : options.model),
    }),
  }));
  const agents = workers.flatMap((worker) => worker.agents);
  const budget = planBudget(config, options, agents);
  const commands = options.verify === false ? [] : config.verify.commands;
  if (commands.length === 0 && options.verify !== false) {
    throw new KelixError(
      'there are no checks to verify work with. Set [verify] commands in .kelix/kelix.toml, such as ["npm test"], or run with --no-verify.',
    );
  }
  const notices = await checkCheckout(checkout, config, agents);
  if (commands.length === 0) notices.push('--no-verify: work lands without your checks, and none of it is verified.');
  const protection = await openSandbox(root, checkout.commonDir, config);
  notices.push(...unenforced(config, agents));
  const maxIterations = options.maxIterations || crew?.maxIterations || config.loop.max_iterations;
  const prime = options.prime ?? config.agent.prime;
  const template = loadIterationTemplate(root, config, prime);
  const prompts = Object.fromEntries(
    ['review', 'prime', 'rebase', 'delta', 'distil'].map((name) => [name, loadTemplate(root, name)]),
  ) as Plan['prompts'];
  const roadmap = readRoadmap(root);
  notices.push(
    ...roadmap.findings.slice(0, 5).map(({ line, message, fix }) => `${PATHS.roadmap}:${line}: ${message}; ${fix}`),
  );
  return {
    checkout,
    config,
    template,
    prompts,
    roadmap,
    prime,
    staleClaimMs: crew?.staleClaimMs ?? 900_000,
    backlog,
    workers,
    maxIterations,
    commands,
    budget,
    protection,
    goal,
    notices,
    force: options.force ?? false,
    fresh: options.fresh ?? false,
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

/** Throws if no run could start from the checkout, and returns what the owner should know if one can. */
export async function checkCheckout(checkout: Checkout, { git, loop }: Config, agents: Agent[]): Promise<string[]> {
  const [branch, changed, name] = await Promise.all([
    checkout.branch(),
    checkout.uncommitted(),
    checkout.git(['check-ref-format', '--branch', `${git.branch_prefix}run-0`], { accept: [1, 128] }),
  ]);
  if (name.code)
    throw new KelixError(
      `git.branch_prefix "${git.branch_prefix}" does not make a valid branch name. Use something like "kelix/".`,
    );
  const folder = git.branch_prefix.split('/').slice(0, -1).join('/');
  if (folder && (await checkout.tipOf(folder)))
    throw new KelixError(
      `a branch named ${folder} keeps git from making ${git.branch_prefix}… branches. Rename it, or change git.branch_prefix.`,
    );
  const isKelixOwn = (path: string) =>
    isKelixPath(path) || path === loop.plan_file || /^(kelix\.toml$|\.kiro\/\w+\/kelix[.-])/.test(path);
  const uncommitted = changed.filter((path) => !isKelixOwn(path));
  for (const { program } of agents) {
    const path = program?.includes('/') ? posix.normalize(program) : '';
    if (uncommitted.includes(path) && !(await checkout.resolve(`HEAD:${path}`)))
      throw new KelixError(
        `the agent's program ${program} is not committed, so no worktree will have it. Commit it, or give its full path.`,
      );
  }
  if (git.isolation === 'none' && (!branch || branch === 'main' || branch === 'master')) {
    throw new KelixError(
      `git.isolation = "none" would move ${branch ?? 'a detached HEAD'} unattended. Switch to another branch, or use "worktree".`,
    );
  }
  if (git.isolation !== 'worktree' && uncommitted.length) {
    throw new KelixError(
      `git.isolation = "${git.isolation}" needs a clean tree. Commit or stash ${some(uncommitted)}.`,
    );
  }
  return [
    uncommitted.length
      ? `The run leaves out ${count(uncommitted.length, 'uncommitted file')}: ${some(uncommitted)}.`
      : '',
    checkout.hasIdentity
      ? ''
      : 'git has no user.name or user.email here, so commits are made as "Kelix <kelix@localhost>".',
  ].filter(Boolean);
}
