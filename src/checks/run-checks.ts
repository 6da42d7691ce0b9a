import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { endLeftovers } from '../process/leftovers.ts';
import { type Log, openLog } from '../process/log.ts';
import { withinMemory } from '../process/memory.ts';
import { createStreamScrubber } from '../secrets/secrets.ts';
import { plain } from '../util/text.ts';
import { type CheckJob, type CheckReport, checkJobSchema, checkReportSchema } from './job.ts';
import { withOverlay } from './overlay.ts';
import { describeFailure, Round } from './round.ts';
import { answeredByCandidate } from './servers.ts';
import { withServices } from './services.ts';
import { slotVariables } from './slots.ts';
import type { Execution } from './workspace.ts';

/** Runs setup and the checks on a clean checkout of a commit, in a worktree that no agent touches. */
export async function runChecks(given: CheckJob, execution: Execution): Promise<CheckReport> {
  const began = Date.now();
  const { workspace } = execution;
  const job = await withOverlay(workspace.repository, checkJobSchema.parse(given));
  await endLeftovers();
  const log = openCommandLog(join(workspace.logFolder, job.log));
  const report = await runWithRetries(job, execution, log).finally(log.close);
  if (report.failure && job.isCandidate) workspace.open(job.worktree).dependencies.distrust(job.tree);
  return checkReportSchema.parse({ ...report, durationMs: Date.now() - began });
}

export function openCommandLog(path: string): Log {
  const clean = createStreamScrubber();
  return openLog(path, (text) => clean(plain(text)));
}

/** A check that fails may have mended the files, so each retry starts from the commit, and with the first check. */
async function runWithRetries(job: CheckJob, execution: Execution, log: Log): Promise<CheckReport> {
  const failures = [...job.commands, ...job.taskCommands].map(() => 0);
  for (;;) {
    const { checks, failure, tests } = await answeredByCandidate(execution, (isCutOff) =>
      runOnce(job, execution, log, isCutOff),
    );
    const last = checks.length - 1;
    if (failure?.stage === 'check') failures[last] = (failures[last] ?? 0) + 1;
    if (failure?.stage === 'check' && (failures[last] ?? 0) <= job.retries && !execution.signal.aborted) continue;
    const isFlaky = (at: number) => failures[at] !== 0 && !(failure && at === last);
    return { failure, tests, checks: checks.map((one, at) => ({ ...one, flaky: isFlaky(at) })) };
  }
}

async function runOnce(
  job: CheckJob,
  { workspace, signal, onProgress }: Execution,
  log: Log,
  isCutOff: boolean,
): Promise<CheckReport> {
  const { commit, tree, setup, timeoutSeconds } = job;
  const { launcher } = workspace;
  const { dependencies } = workspace.open(job.worktree);
  const env = slotVariables(job.slot, job.services);
  const failed = await dependencies.prepare({
    head: commit,
    tree,
    setup,
    env,
    log,
    signal,
    onProgress,
    isForChecks: true,
  });
  if (failed) return { checks: [], failure: describeFailure('setup', failed) };
  const { place } = dependencies;
  const where = { ...place, env: { ...place.env, ...env }, log, signal, timeoutSeconds, isCutOff };
  if (isCutOff) log.write('[a server of the checkout is up, so what follows has a network of its own]\n');
  const run = (owner: string, until: AbortSignal) => {
    const [marked, here] = [
      { ...launcher, owner },
      { ...where, signal: until },
    ];
    return withServices(marked, job, here, (shared) => new Round(marked, job, { ...here, shared, onProgress }).run());
  };
  if (!job.mutant) return run(launcher.owner, signal);
  // A mutant may turn a loop into one that fills the memory.
  const mark = `${launcher.owner}/${randomUUID()}`;
  return withinMemory(mark, (tooMuch) => run(mark, AbortSignal.any([signal, tooMuch])));
}
