import { join } from 'node:path';
import type { Answer } from '../agents/answer.ts';
import { runAgentProcess } from '../agents/process.ts';
import { createAgent } from '../agents/registry.ts';
import { openCommandLog } from '../checks/run-checks.ts';
import type { Execution, Workspace } from '../checks/workspace.ts';
import { GitFailed } from '../git/git.ts';
import { emptyOutbox, readOutbox } from '../memory/mail.ts';
import { fileName, oneLine } from '../util/text.ts';
import { type Job, jobSchema, noWork, type Work, workSchema } from './job.ts';

/** Puts a job's files into a worktree, runs one agent process there, and takes the files that it leaves. */
export async function runAgent(given: Job, execution: Execution): Promise<Work> {
  const job = jobSchema.parse(given);
  const failure = await prepareWorktree(job, execution);
  if (failure) return { ...noWork(job.tree), failure };
  const { worktree } = execution.workspace.open(job.worktree);
  emptyOutbox(worktree.path);
  worktree.label = job.transcript;
  const answer = await startAgent(job, execution);
  if (job.readOnly) execution.workspace.discard(job.worktree);
  const files = job.readOnly ? noWork(job.tree) : await takeFiles(job, execution.workspace);
  return workSchema.parse({ ...files, answer });
}

async function prepareWorktree(job: Job, { workspace, signal, onProgress }: Execution): Promise<Work['failure']> {
  const { head, tree, setup } = job;
  const { KELIX_SLOT, KELIX_PORT } = job.env;
  const env = { KELIX_SLOT, KELIX_PORT };
  const { worktree, dependencies } = workspace.open(job.worktree);
  if (!setup) {
    await worktree.checkout(head, tree);
    await worktree.tidy();
    return undefined;
  }
  onProgress?.('preparing the worktree');
  const log = openCommandLog(
    join(workspace.logFolder, `setup-${fileName(job.env.KELIX_AGENT_ID ?? job.worktree)}.log`),
  );
  const failed = await dependencies.prepare({ head, tree, setup, env, log, signal }).finally(log.close);
  onProgress?.('the agent is working');
  // On an earlier attempt's files, a failing setup is what the agent is here to mend.
  if (!failed || tree !== head || signal.aborted) return undefined;
  return { kind: 'setup', command: failed.command, output: failed.output };
}

function startAgent(job: Job, { workspace, signal, onProgress, onUsage }: Execution): Promise<Answer> {
  const { launcher, logFolder } = workspace;
  const { prompt, session, env, limits } = job;
  const { name, model, earlierCalls } = job.agent;
  const { place } = workspace.open(job.worktree).dependencies;
  return runAgentProcess(launcher, createAgent(launcher.root, launcher.config, { agent: name, model }), {
    prompt,
    session,
    env,
    limits,
    earlierCalls,
    cwd: place.cwd,
    access: job.readOnly ? { ...place, writable: [] } : place,
    transcript: join(logFolder, job.transcript),
    signal,
    onTool: onProgress,
    onUsage,
  });
}

async function takeFiles(job: Job, workspace: Workspace): Promise<Work> {
  const { worktree } = workspace.open(job.worktree);
  try {
    return { ...(await worktree.readFiles()), mail: readOutbox(worktree.path), message: worktree.commitMessage };
  } catch (error) {
    if (!(error instanceof GitFailed)) throw error;
    workspace.discard(job.worktree);
    return { ...noWork(job.tree), failure: { kind: 'files', message: oneLine(error.message) } };
  }
}
