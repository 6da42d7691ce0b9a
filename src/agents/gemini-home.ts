import { mkdirSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import stripJsonComments from 'strip-json-comments';
import { HOOK_TIMEOUT_SECONDS } from '../policy/hook.ts';
import { geminiHome } from '../sandbox/accounts.ts';
import { namesIn, parseJson, readIfThere, writeFile } from '../util/files.ts';
import type { Adapter } from './types.ts';

/** Gemini writes to its home, and the owner's is read-only. So whatever starts it gets another. */
export const withGeminiHome = (adapter: Adapter): Adapter => ({
  ...adapter,
  launch(call) {
    createTemporaryHome(join(call.scratch, '.gemini'), call.hook);
    const launch = adapter.launch(call);
    // The new home trusts no folder. Over ACP it works without that, and trust would load the repository's settings.
    const isSettled = launch.args.some((arg) => /^--(skip-trust|(experimental-)?acp)$/.test(arg));
    const trust = basename(adapter.program ?? '') === 'gemini' && !isSettled ? ['--skip-trust'] : [];
    // It reads settings before flags. Started once, and untrusted until then, it never loads the repository's.
    const env = { GEMINI_CLI_HOME: call.scratch, GEMINI_CLI_NO_RELAUNCH: 'true', GEMINI_CLI_TRUST_WORKSPACE: '' };
    return { ...launch, args: [...trust, ...launch.args], env: { ...launch.env, ...env } };
  },
});

/** A home for one call, with the owner's login and settings. What Gemini decides to remember is deleted with it. */
function createTemporaryHome(folder: string, hook: string): void {
  const home = geminiHome();
  mkdirSync(folder);
  for (const name of namesIn(home)) {
    if (name === 'GEMINI.md') writeFile(join(folder, name), readIfThere(join(home, name)) ?? '');
    else if (!/^(settings\.json.*|tmp|history|projects\.json|trustedFolders\.json|installation_id)$/.test(name))
      symlinkSync(join(home, name), join(folder, name));
  }
  const own =
    parseJson<{ security?: object; hooks?: { BeforeTool?: object[] } }>(
      stripJsonComments(readIfThere(join(home, 'settings.json')) ?? ''),
    ) ?? {};
  const policyHook = {
    matcher: 'run_shell_command|read_file',
    hooks: [{ type: 'command', command: hook, timeout: HOOK_TIMEOUT_SECONDS * 1000 }],
  };
  const settings = {
    ...own,
    security: { ...own.security, folderTrust: { enabled: true } },
    hooksConfig: { enabled: true },
    hooks: { ...own.hooks, BeforeTool: [policyHook, ...(own.hooks?.BeforeTool ?? [])] },
  };
  writeFile(join(folder, 'settings.json'), JSON.stringify(settings));
}
