import { KelixError, messageOf } from '../util/errors.ts';
import type { Checkout } from './checkout.ts';

/** Runs a git command that changes the owner's checkout as they would run it: with their settings and their hooks. */
export async function porcelain(checkout: Checkout, args: string[]): Promise<void> {
  const { simpleGit } = await import('simple-git');
  const git = simpleGit({
    baseDir: checkout.root,
    allowEnvironment: ['GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM', 'GIT_CONFIG_NOSYSTEM'],
    // Left alone, it takes a failure that prints nothing for a success.
    errors: (error, { exitCode, stdErr, stdOut }) =>
      error ?? (exitCode ? Buffer.concat([...stdErr, ...stdOut, Buffer.from(' ')]) : undefined),
  });
  await git.raw(args).catch((error) => {
    throw new KelixError(`git ${args[0]} failed: ${messageOf(error).trim()}`, 1);
  });
}
