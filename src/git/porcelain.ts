import { simpleGit } from 'simple-git';
import { withoutGitLocation } from '../sandbox/environment.ts';
import { messageOf } from '../util/errors.ts';
import { GitFailed, requireGit } from './git.ts';

/** Runs git in the owner's checkout as they would run it: with their environment, settings and hooks. `silentMs` ends one that hangs. */
export async function porcelain(root: string, args: string[], silentMs?: number): Promise<string> {
  requireGit();
  const git = simpleGit({
    baseDir: root,
    timeout: silentMs ? { block: silentMs } : undefined,
    allowEnvironment: Object.keys(withoutGitLocation(process.env)),
    // These guard against a stranger's environment, and this one is the owner's.
    unsafe: { allowUnsafeConfigEnvCount: true },
    // Left alone, it takes a failure that prints nothing for a success.
    errors: (error, { exitCode, stdErr, stdOut }) =>
      error ?? (exitCode ? Buffer.concat([...stdErr, ...stdOut, Buffer.from(' ')]) : undefined),
  });
  return git.raw(args).catch((error) => {
    throw new GitFailed(`git ${args.find((arg) => !arg.startsWith('-'))} failed: ${messageOf(error).trim()}`, 1);
  });
}
