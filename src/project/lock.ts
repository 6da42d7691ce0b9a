import { join, relative } from 'node:path';
import { topOf } from '../config/paths.ts';
import { commonDirOf, gitDirOf } from '../git/checkout.ts';
import { type Holder, holderOf, takeLease } from '../process/lease.ts';
import { KelixError } from '../util/errors.ts';
import { hash } from '../util/text.ts';
import { clockTime } from '../util/time.ts';

export interface Runner {
  command: string;
  root: string;
  since: number;
  runId?: string;
}

function lockFolder(root: string): string {
  const prefix = relative(topOf(root), root);
  return join(commonDirOf(gitDirOf(root) ?? join(root, '.git')), prefix ? `kelix-lock-${hash(prefix)}` : 'kelix-lock');
}

export const liveRunner = (root: string): Holder<Runner> | undefined => holderOf<Runner>(lockFolder(root));

/** One runner for each project of a repository. The lock of a process that has died holds nobody back. */
export async function withLock<T>(
  root: string,
  command: string,
  work: (nameRun: (runId: string) => void) => Promise<T>,
): Promise<T> {
  const runner = { command, root, since: Date.now() };
  const taken = takeLease<Runner>(lockFolder(root), runner);
  if ('holder' in taken) throw heldBy(taken.holder, root);
  const { lease } = taken;
  try {
    return await work((runId) => lease.update({ ...runner, runId }));
  } finally {
    lease.release();
  }
}

export function requireUnlocked(root: string): void {
  const holder = liveRunner(root);
  if (holder) throw heldBy(holder, root);
}

function heldBy(holder: Holder<Runner>, root: string): KelixError {
  const what = `\`kelix ${holder.command}\` (pid ${holder.pid}${holder.runId ? `, run ${holder.runId}` : ''})`;
  const where = holder.root === root ? 'this repository' : holder.root;
  return new KelixError(
    `${what} has been running in ${where} since ${clockTime(holder.since)}. Wait for it, follow it with \`kelix watch\`, or end it with \`kelix stop\`.`,
  );
}
