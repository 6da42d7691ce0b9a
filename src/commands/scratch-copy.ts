import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Answer, adviceFor, callAgent, troubleOf } from '../agents/call.ts';
import { createAgents } from '../agents/registry.ts';
import type { Agent } from '../agents/types.ts';
import { numbered } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import { Checkout } from '../git/checkout.ts';
import { openRunRepository, processOwner, workspaceOf, worktreeIn } from '../git/layout.ts';
import { snapshotOwnerFiles } from '../git/owner-files.ts';
import type { RunRepository } from '../git/run-repository.ts';
import type { Worktree } from '../git/worktree.ts';
import type { Site } from '../sandbox/launcher.ts';
import { openSandbox } from '../sandbox/sandbox.ts';
import { makeRecordFolder, newRunId } from '../state/journal.ts';
import { KelixError } from '../util/errors.ts';
import { remove } from '../util/files.ts';

/** Work outside a run, such as planning: a throwaway copy of the checkout, with a run's guards. */
export interface Errand {
  id: string;
  /** Its transcripts and its ledger. */
  folder: string;
  site: Site;
  repository: RunRepository;
  worktree: Worktree;
  head: string;
  /** What the worktree starts as: `head` with the owner's .kelix files. */
  snapshot: string;
  /** Throws unless the agent ends well. */
  ask(prompt: string): Promise<Answer>;
}

export interface ErrandRequest {
  root: string;
  config: Config;
  signal: AbortSignal;
  warn?: (text: string) => void;
  /** Called before each agent call, which may take minutes. */
  onAsk?: () => void;
}

export async function withErrand<T>(
  { root, config, signal, warn, onAsk }: ErrandRequest,
  purpose: string,
  work: (errand: Errand) => Promise<T>,
): Promise<T> {
  const checkout = await Checkout.open(root);
  const head = await checkout.head();
  const id = newRunId(root);
  const name = `${purpose}-${id}`;
  const { sandbox, warning } = await openSandbox(root, checkout.commonDir, config);
  if (warning) warn?.(warning);
  try {
    const repository = await openRunRepository(checkout, name);
    const snapshot = await snapshotOwnerFiles(repository, head);
    // A mark of its own, so that a run which starts meanwhile does not take its agent for a leftover.
    const site = { root, config, sandbox, owner: `errand-${processOwner(root)}`, signal, ownersCommit: snapshot };
    const worktree = worktreeIn(repository, purpose);
    await worktree.checkout(snapshot);
    const folder = makeRecordFolder(root, name);
    const record = (event: object) =>
      appendFileSync(join(folder, 'ledger.jsonl'), `${JSON.stringify({ v: 1, at: Date.now(), ...event })}\n`);
    let agent: Agent | undefined;
    let calls = 0;
    const ask = async (prompt: string) => {
      onAsk?.();
      agent ??= createAgents(root, config)[0];
      const transcript = join(folder, `iter-${numbered(++calls)}`);
      const answer = await callAgent(site, agent, { prompt, worktree, transcript, ledger: { purpose, record } });
      const trouble =
        answer.failure && answer.failure.kind !== 'other' ? adviceFor(agent, answer.failure) : troubleOf(answer);
      if (trouble) throw new KelixError(`${trouble}\nIts transcript is ${transcript}.log`, 1);
      return answer;
    };
    return await work({ id, folder, site, repository, worktree, head, snapshot, ask });
  } finally {
    remove(workspaceOf(root, name));
  }
}
