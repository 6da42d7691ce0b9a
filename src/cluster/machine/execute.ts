import { createAgent, requireInstalled } from '../../agents/registry.ts';
import type { Job, Work } from '../../call/job.ts';
import { runAgent } from '../../call/run-agent.ts';
import { missingTool } from '../../checks/causes.ts';
import type { CheckReport } from '../../checks/job.ts';
import { runChecks } from '../../checks/run-checks.ts';
import type { Execution } from '../../checks/workspace.ts';
import { findAddedSecrets } from '../../evidence/rules/secrets.ts';
import { GitOutputTooLarge } from '../../git/git.ts';
import type { Launcher } from '../../sandbox/launcher.ts';
import { tokensOf, type Usage } from '../../state/ledger.ts';
import type { RemoteJob } from '../protocol.ts';

/** The commits and trees that a job needs. */
export function objectsOf(remote: RemoteJob): string[] {
  const { tree, setup } = remote.job;
  const own =
    remote.kind === 'agent' ? [remote.job.head] : [remote.job.commit, ...(remote.job.added ?? []).map(({ id }) => id)];
  return [...own, tree, ...(setup ? [setup.ownersCommit] : [])];
}

export function requireAgent({ kind, job }: RemoteJob, { root, config }: Launcher): void {
  if (kind === 'agent')
    requireInstalled(root, createAgent(root, config, { agent: job.agent.name, model: job.agent.model }));
}

/** A slot has worktrees of its own, whichever the coordinator had in mind. */
export async function execute(remote: RemoteJob, execution: Execution, spent: Usage | undefined) {
  if (remote.kind === 'checks') return runChecks({ ...remote.job, worktree: 'gate' }, execution);
  const { job } = remote;
  const worktree = job.setup ? 'agent' : 'reader';
  const work = await runAgent({ ...job, worktree, limits: less(job.limits, spent) }, execution);
  return { ...work, secrets: await secretsIn(job, work, execution) };
}

/** The program for want of which the job failed. */
export function lackIn({ failure }: CheckReport | Work): string | undefined {
  if (!failure || !('output' in failure)) return undefined;
  // A test may print "not found" too. A shell that means it exits with 127, and make with 2.
  const isOrdinary = 'stage' in failure && failure.stage === 'check' && !/exit (127|2)$/.test(failure.reason);
  return isOrdinary ? undefined : missingTool(failure);
}

/** What an earlier holder of the job has used is gone from its share of the budget. */
function less(limits: Job['limits'], spent: Usage | undefined): Job['limits'] {
  const { maxCostUsd, maxTokens } = limits;
  return {
    ...limits,
    maxCostUsd: maxCostUsd && Math.max(0.0001, maxCostUsd - (spent?.costUsd ?? 0)),
    maxTokens: maxTokens && Math.max(1, maxTokens - ((spent && tokensOf(spent)) ?? 0)),
  };
}

/** Only this machine knows the values of its own keys. */
async function secretsIn(
  { head }: Job,
  { tree }: Work,
  { workspace: { repository } }: Execution,
): Promise<Work['secrets']> {
  const changes = await repository.diff(head, tree).catch((error) => {
    // The coordinator refuses it for that.
    if (!(error instanceof GitOutputTooLarge)) throw error;
  });
  return findAddedSecrets(repository, head, changes ?? []);
}
