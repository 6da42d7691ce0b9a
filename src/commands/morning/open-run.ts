import { readBacklog } from '../../backlog/file.ts';
import { readRoadmap } from '../../backlog/roadmap.ts';
import { mergeStateOf } from '../../branch/merge-state.ts';
import { Restacker } from '../../branch/restack.ts';
import { committerFor, RunBranch } from '../../branch/run-branch.ts';
import type { CheckJob } from '../../checks/job.ts';
import { runChecks } from '../../checks/run-checks.ts';
import { Workspace } from '../../checks/workspace.ts';
import { loadConfig } from '../../config/load.ts';
import type { Config } from '../../config/schema.ts';
import { Checkout } from '../../git/checkout.ts';
import type { Committer } from '../../git/committer.ts';
import { openRunRepository, processOwner, removeWorktrees } from '../../git/layout.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import { endTree } from '../../process/tree.ts';
import { LiveBacklog } from '../../records/live-backlog.ts';
import { Records } from '../../records/records.ts';
import { upgradeRun } from '../../run/start/open.ts';
import { recover } from '../../run/start/recover.ts';
import { openSandbox } from '../../sandbox/sandbox.ts';
import { type Journal, openJournal, type RunRecord } from '../../state/journal.ts';
import { KelixError } from '../../util/errors.ts';

/** How a command tells the owner what it does, and learns that they want it to stop. */
export interface Terminal {
  tell(text: string): void;
  warn(text: string): void;
  signal: AbortSignal;
}

/** An open run by day, up to date with what the owner has done to its branch. */
export interface OpenRun {
  checkout: Checkout;
  config: Config;
  journal: Journal;
  repository: RunRepository;
  records: Records;
  backlog: LiveBacklog;
  branch: RunBranch;
  committer: Committer;
}

export async function takeUpRun(checkout: Checkout, config: Config, journal: Journal): Promise<OpenRun> {
  const { root } = checkout;
  const planFile = config.loop.plan_file;
  await upgradeRun(checkout, journal, planFile);
  const repository = await openRunRepository(checkout, journal.state.id);
  const records = await Records.read(repository, journal);
  const committer = committerFor(repository, journal);
  const branch = new RunBranch({ repository, journal, planFile, committer });
  await branch.takeInMove(records);
  await branch.publish();
  const source = { checkout, config, backlog: readBacklog(root, planFile), roadmap: readRoadmap(root) };
  return {
    checkout,
    config,
    journal,
    repository,
    records,
    backlog: new LiveBacklog(source, journal),
    branch,
    committer,
  };
}

/** The caller holds the lock. */
export async function requireOpen(root: string, record: RunRecord, warn: Terminal['warn']): Promise<OpenRun> {
  const config = loadConfig(root);
  const checkout = await Checkout.open(root);
  const journal = openJournal(record, (event) => event.type === 'warning' && warn(event.message));
  const mergeState = await mergeStateOf(checkout, journal.state, config.loop.plan_file);
  if (mergeState !== 'open')
    throw new KelixError(`run ${journal.state.id} is ${mergeState} already, and this needs an open one.`, 1);
  if (!journal.state.end) {
    await endTree({ mark: processOwner(root) });
    await recover(checkout, journal, config.loop.plan_file, true);
  }
  const run = await takeUpRun(checkout, config, journal);
  run.backlog.takeRequests();
  return run;
}

/** Gives `work` the gate's checks, in the sandbox. */
export async function withRestacker<T>(
  run: OpenRun,
  terminal: Terminal,
  work: (restacker: Restacker) => Promise<T>,
): Promise<T> {
  const { checkout, config, journal, repository, records, committer } = run;
  const { root, commonDir } = checkout;
  const { sandbox } = await openSandbox(root, commonDir, config);
  const workspace = await Workspace.open(repository, { config, sandbox, owner: processOwner(root) }, journal.folder);
  let isTold = false;
  const onProgress = () => {
    if (!isTold) terminal.tell('Running your checks on a clean checkout…');
    isTold = true;
  };
  const check = (job: CheckJob) => runChecks(job, execution);
  const execution = { workspace, signal: terminal.signal, onProgress };
  try {
    return await work(
      new Restacker({ execution, check, committer, commands: config.verify.commands, snapshot: records.snapshot }),
    );
  } finally {
    removeWorktrees(root, journal.state.id);
  }
}
