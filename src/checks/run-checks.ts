import { join } from 'node:path';
import { type Log, openLog } from '../process/log.ts';
import { guardHint, HINT } from '../sandbox/hints.ts';
import { type Launcher, runShell, type ShellOptions, type ShellResult } from '../sandbox/launcher.ts';
import { createStreamScrubber } from '../secrets/secrets.ts';
import type { Check } from '../state/events.ts';
import { oneLine, plain } from '../util/text.ts';
import { type CheckJob, type CheckReport, checkJobSchema, checkReportSchema } from './job.ts';
import type { Execution } from './workspace.ts';

/** Runs setup and the checks on a clean checkout of a commit, in a worktree that no agent touches. */
export async function runChecks(given: CheckJob, execution: Execution): Promise<CheckReport> {
  const job = checkJobSchema.parse(given);
  const { workspace } = execution;
  const log = openCommandLog(join(workspace.logFolder, job.log));
  const report = await runCommands(job, execution, log).finally(log.close);
  const { dependencies } = workspace.open(WORKTREE);
  // What a refused candidate's setup built must not serve the next one.
  if (report.failure && job.isCandidate && dependencies.installedFor === job.tree) dependencies.forget();
  return checkReportSchema.parse(report);
}

export function openCommandLog(path: string): Log {
  const clean = createStreamScrubber();
  return openLog(path, (text) => clean(plain(text)));
}

const WORKTREE = 'gate';

async function runCommands(
  job: CheckJob,
  { workspace, signal, onProgress }: Execution,
  log: Log,
): Promise<CheckReport> {
  const { commit, tree, setup, timeoutSeconds } = job;
  const { launcher } = workspace;
  const { worktree, dependencies } = workspace.open(WORKTREE);
  await worktree.checkout(commit, tree);
  await dependencies.sweep(setup.keep);
  const failed = await dependencies.install({ head: commit, tree, setup }, { log, signal });
  if (failed) return { checks: [], failure: describeFailure(launcher, job, 'setup', failed) };
  const where = { cwd: worktree.path, writable: worktree.writable, log, signal, timeoutSeconds };
  const checks: Check[] = [];
  for (const command of job.commands) {
    onProgress?.(`checking: ${oneLine(command, 100)}`);
    const { result, flaky } = await runWithRetries(launcher, command, { ...where, retries: job.retries });
    const { exitCode, durationMs, how } = result;
    checks.push({ command, exitCode, durationMs, timedOut: how === 'timeout', flaky });
    if (exitCode !== 0) return { checks, failure: describeFailure(launcher, job, 'check', result) };
  }
  return { checks };
}

async function runWithRetries(launcher: Launcher, command: string, options: ShellOptions & { retries: number }) {
  let result = await runShell(launcher, command, options);
  const failedFirst = result.exitCode !== 0;
  for (let retry = 0; result.exitCode !== 0 && retry < options.retries; retry++)
    result = await runShell(launcher, command, options);
  return { result, flaky: failedFirst && result.exitCode === 0 };
}

function describeFailure(
  launcher: Launcher,
  { isCandidate }: CheckJob,
  stage: 'setup' | 'check',
  { command, how, exitCode, output }: ShellResult,
): CheckReport['failure'] {
  const what = stage === 'setup' ? 'the setup command' : 'the check';
  const reason = `${what} \`${command}\` ${how === 'timeout' ? 'timed out' : `failed with exit ${exitCode}`}`;
  // The owner's own code failing here, and not in their checkout, is the first sign of a guard in the way.
  const hint = !isCandidate && !output.includes(HINT) && guardHint(launcher, '', true);
  return { stage, reason, output: hint ? `${output}\n${hint}`.trimStart() : output };
}
