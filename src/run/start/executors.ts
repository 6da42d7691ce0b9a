import type { AgentRunner } from '../../call/call.ts';
import { runAgent } from '../../call/run-agent.ts';
import { runChecks } from '../../checks/run-checks.ts';
import { type Checker, inSlots } from '../../checks/slots.ts';
import type { Workspace } from '../../checks/workspace.ts';
import { Cluster } from '../../cluster/coordinator/cluster.ts';
import { accessOf } from '../../cluster/coordinator/project.ts';
import type { Halt } from '../../project/halt.ts';
import type { Journal } from '../../state/journal.ts';

interface ExecutorsParts {
  workspace: Workspace;
  snapshot: string;
  journal: Journal;
  halt: Halt;
}

/** Where a night's agents and checks run: here, or on the machines of its cluster. */
export async function openExecutors({ workspace, ...parts }: ExecutorsParts) {
  const { repository, launcher } = workspace;
  const { config, root } = launcher;
  const access = accessOf(root, config);
  const cluster = access && (await Cluster.open({ ...parts, access, config, repository }));
  const checksHere: Checker = (job, control) => runChecks(job, { ...control, workspace });
  const agentHere: AgentRunner = (job, control) => runAgent(job, { ...control, workspace });
  return {
    runChecks: inSlots(config.verify.parallel, cluster?.runChecks ?? checksHere),
    runAgent: cluster && config.cluster.agents ? cluster.runAgent : agentHere,
    close: () => cluster?.close(),
  };
}
