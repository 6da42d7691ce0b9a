import { join } from 'node:path';
import { KelixError } from '../base/errors.ts';
import { type Holder, holderOf, type Lease, takeLease } from '../process/lease.ts';
import { commonDirOf, gitDirOf } from './checkout.ts';

export interface Runner {
  command: string;
  root: string;
  since: number;
  runId?: string;
}

const lockFolder = (root: string): string => join(commonDirOf(gitDirOf(root) ?? join(root, '.git')), 'kelix-lock');

export const liveRunner = (root: string): Holder<Runner> | undefined => holderOf<Runner>(lockFolder(root));

/** One runner for each repository. The lock of a process that has died holds nobody back. */
export async function withLock<T>(
  root: string,
  command: string,
  work: (nameRun: (runId: string) => void) => Promise<T>,
): Promise<T> {
  const runner = { command, root, since: Date.now() };
  const taken = takeLease<Runner>(lockFolder(root), runner);
  if ('holder' in taken) {
    const { holder } = taken;
    const what = `\`kelix ${holder.command}\` (pid ${holder.pid}${holder.runId ? `, run ${holder.runId}` : ''})`;
    const where = holder.root === root ? 'this repository' : holder.root;
    throw new KelixError(
      `${what} is already running in ${where}, since ${new Date(holder.since).toLocaleString()}. Wait for it, follow it with \`kelix watch\`, or end it with \`kelix stop\`.`,
    );
  }
  const lease: Lease<Runner> = taken.lease;
  try {
    return await work((runId) => lease.update({ ...runner, runId }));
  } finally {
    lease.release();
  }
}
