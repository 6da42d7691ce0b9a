import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Answer, troubleOf } from '../agents/answer.ts';
import { createAgents } from '../agents/registry.ts';
import type { Progress } from '../branch/trial.ts';
import { budgetOf, Spending } from '../call/budget.ts';
import { AgentCalls } from '../call/call.ts';
import type { Workspace } from '../checks/workspace.ts';
import { numbered } from '../config/paths.ts';
import { openRunRepository, processOwner, workspaceOf } from '../git/layout.ts';
import { ownerFilePaths, snapshotOwnerFiles } from '../git/owner-files.ts';
import { Halt } from '../project/halt.ts';
import type { Project } from '../project/project.ts';
import { type Executors, openExecutors } from '../run/start/executors.ts';
import { openSandbox } from '../sandbox/sandbox.ts';
import type { RunEvent } from '../state/events.ts';
import { type Listener, makeRunFolder, newRunId, stamp } from '../state/journal.ts';
import { KelixError } from '../util/errors.ts';
import { removeLarge } from '../util/files.ts';

/** A throwaway copy of the checkout with a run's guards, for work outside a run, such as planning. */
export interface ScratchCopy {
  id: string;
  /** Its transcripts and its ledger. */
  folder: string;
  workspace: Workspace;
  /** Where the agent works. */
  path: string;
  /** The owner's commit with their .kelix files. */
  snapshot: string;
  /** Calls the agent on the files of `tree`, and gives those that it leaves. Throws unless it ends well. */
  ask(prompt: string, tree?: string): Promise<{ answer: Answer; tree: string }>;
}

export interface ScratchRequest extends Project {
  signal: AbortSignal;
  /** Told of warnings, waits and denials. */
  listener?: Listener;
  /** Called before each agent call, which may take minutes. */
  onAsk?: () => void;
  progress?: Progress;
}

export async function withScratchCopy<T>(
  request: ScratchRequest,
  purpose: string,
  work: (copy: ScratchCopy) => Promise<T>,
): Promise<T> {
  const { root, config, checkout, listener } = request;
  const head = await checkout.head();
  const id = newRunId(root);
  const name = `${purpose}-${id}`;
  const { sandbox, warning } = await openSandbox(root, checkout.commonDir, config);
  if (warning) listener?.(stamp({ type: 'warning', message: warning }));
  try {
    const repository = await openRunRepository(checkout, name);
    const snapshot = await snapshotOwnerFiles(repository, head, await ownerFilePaths(checkout));
    const folder = makeRunFolder(root, name);
    // A mark of its own, since the kill switch is for runs.
    const owner = `scratch-${processOwner(root)}`;
    const { workspace, runAgent } = await openExecutors(request, { repository, sandbox, owner, logFolder: folder });
    const ask = createAsk(request, { workspace, runAgent, purpose, snapshot });
    return await work({ id, folder, workspace, path: workspace.open(purpose).worktree.path, snapshot, ask });
  } finally {
    request.progress?.update('removing the clean checkout');
    await removeLarge(workspaceOf(root, name));
    request.progress?.end();
  }
}

function createAsk(
  { root, config, signal, listener, onAsk }: ScratchRequest,
  {
    workspace,
    runAgent,
    purpose,
    snapshot,
  }: Pick<Executors, 'workspace' | 'runAgent'> & Record<'purpose' | 'snapshot', string>,
): ScratchCopy['ask'] {
  const emit = (event: RunEvent) => {
    const stored = stamp(event);
    if (event.type === 'agent_called' || event.type === 'denied')
      appendFileSync(join(workspace.logFolder, 'ledger.jsonl'), `${JSON.stringify(stored)}\n`);
    listener?.(stored);
  };
  // `until` is when a night ends, and says nothing about the day.
  const spending = new Spending(budgetOf({ ...config, budget: { ...config.budget, until: undefined } }, {}));
  const halt = new Halt();
  const { repository } = workspace;
  const calls = new AgentCalls({
    runAgent,
    repository,
    config,
    spending,
    halt,
    emit,
  });
  let asked = 0;
  return async (prompt, tree = snapshot) => {
    onAsk?.();
    const transcript = `iter-${numbered(++asked)}`;
    const job = { prompt, worktree: purpose, head: snapshot, tree, env: {}, transcript };
    const watch = setInterval(() => {
      const end = signal.aborted ? ({ status: 'interrupted', reason: 'it was interrupted' } as const) : spending.late;
      if (end) halt.request(end, 'now');
    }, 100);
    const { work, end } = await calls
      .call({ ledger: { purpose, worker: 'solo' }, agents: createAgents(root, config), job })
      .finally(() => clearInterval(watch));
    const unreadable =
      work.failure?.kind === 'files' ? `the agent's files cannot be read: ${work.failure.message}` : undefined;
    const trouble = troubleOf(work.answer);
    const problem = trouble ? ((end ?? halt.end)?.reason ?? trouble) : unreadable;
    if (problem) throw new KelixError(`${problem}\nIts transcript is ${join(workspace.logFolder, transcript)}.log`, 1);
    return { answer: work.answer, tree: work.tree };
  };
}
