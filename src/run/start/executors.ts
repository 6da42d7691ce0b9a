import type { AgentRunner } from '../../call/call.ts';
import { runAgent } from '../../call/run-agent.ts';
import { runChecks } from '../../checks/run-checks.ts';
import { type Checker, createSlots, type Slots } from '../../checks/slots.ts';
import { Workspace } from '../../checks/workspace.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import type { Halt } from '../../project/halt.ts';
import type { Project } from '../../project/project.ts';
import type { Launcher } from '../../sandbox/launcher.ts';
import type { Journal } from '../../state/journal.ts';

interface Wiring extends Pick<Launcher, 'sandbox' | 'owner'> {
  repository: RunRepository;
  logFolder: string;
  slots?: Slots;
  /** Only a run's jobs go to the cluster. */
  run?: { snapshot: string; journal: Journal; halt: Halt };
}

/** Where agents and checks run, by night and by day: here, or on the machines of the cluster. */
export async function openExecutors(project: Project, { repository, logFolder, run, slots, ...launcher }: Wiring) {
  const { config } = project;
  const workspace = await Workspace.open(repository, { config, ...launcher }, logFolder);
  const cluster = run && config.cluster.url ? await openCluster(project, repository, run) : undefined;
  const checksHere: Checker = (job, control) => runChecks(job, { ...control, workspace });
  const agentHere: AgentRunner = (job, control) => runAgent(job, { ...control, workspace });
  return {
    workspace,
    runChecks: (slots ?? createSlots(config.verify.parallel))(cluster?.runChecks ?? checksHere),
    runAgent: cluster && config.cluster.agents ? cluster.runAgent : agentHere,
    close: () => cluster?.close(),
  };
}

export type Executors = Awaited<ReturnType<typeof openExecutors>>;

async function openCluster({ root, config }: Project, repository: RunRepository, run: NonNullable<Wiring['run']>) {
  const [{ Cluster }, { accessOf }] = await Promise.all([
    import('../../cluster/coordinator/cluster.ts'),
    import('../../cluster/coordinator/project.ts'),
  ]);
  const access = accessOf(root, config);
  return access && Cluster.open({ ...run, access, config, repository });
}
