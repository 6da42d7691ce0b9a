import type { Worktree } from '../git/worktree.ts';
import { openLog } from '../process/log.ts';
import { guardHint, HINT } from '../sandbox/hints.ts';
import { runShell, type ShellResult, type Site } from '../sandbox/launcher.ts';
import { createStreamScrubber } from '../secrets/secrets.ts';
import type { Check } from '../state/events.ts';
import { plain } from '../util/text.ts';
import { Dependencies } from './dependencies.ts';

export interface Verification {
  checks: Check[];
  failure?: { stage: 'setup' | 'check'; reason: string; output: string };
}

export function openCommandLog(path: string) {
  const clean = createStreamScrubber();
  return openLog(path, (text) => clean(plain(text)));
}

/** Runs commands on a clean checkout, in a worktree that no agent touches. */
export class Verifier {
  readonly #site: Site;
  readonly #worktree: Worktree;
  readonly #dependencies: Dependencies;

  constructor(site: Site, worktree: Worktree) {
    this.#site = site;
    this.#worktree = worktree;
    this.#dependencies = new Dependencies(site, worktree);
  }

  async verify(commit: string, commands: string[], logFile: string, isCandidate: boolean): Promise<Verification> {
    const log = openCommandLog(logFile);
    const checks: Check[] = [];
    const fail = (stage: 'setup' | 'check', { command, how, exitCode, output }: ShellResult): Verification => {
      // What a refused candidate's setup built must not serve the next one.
      if (isCandidate && this.#dependencies.installedFor === commit) this.#dependencies.forget();
      const reason = `${stage === 'setup' ? 'the setup command' : 'the check'} \`${command}\` ${how === 'timeout' ? 'timed out' : `failed with exit ${exitCode}`}`;
      // The owner's own code failing here, and not in their checkout, is the first sign of a guard in the way.
      const hint = !isCandidate && !output.includes(HINT) && guardHint(this.#site, '', true);
      return { checks, failure: { stage, reason, output: hint ? `${output}\n${hint}`.trimStart() : output } };
    };

    try {
      await this.#worktree.checkout(commit);
      await this.#dependencies.sweep();
      const before = this.#dependencies.installedFor;
      const failed = await this.#dependencies.install(commit, log);
      if (failed) return fail('setup', failed);
      // Setup may have rewritten tracked files, and it is the commit that is being judged.
      if (this.#dependencies.installedFor !== before) await this.#worktree.checkout(commit);
      const where = { cwd: this.#worktree.path, writable: this.#worktree.writable, log };
      for (const command of commands) {
        let result = await runShell(this.#site, command, where);
        let retries = 0;
        for (; result.exitCode !== 0 && retries < this.#site.config.verify.retries; retries++)
          result = await runShell(this.#site, command, where);
        const { exitCode, durationMs } = result;
        checks.push({
          command,
          exitCode,
          durationMs,
          timedOut: result.how === 'timeout',
          flaky: retries > 0 && exitCode === 0,
        });
        if (exitCode !== 0) return fail('check', result);
      }
      return { checks };
    } finally {
      log.close();
    }
  }
}
