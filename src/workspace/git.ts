import { spawn } from 'node:child_process';
import { codeOf, KelixError } from '../base/errors.ts';
import { MB } from '../base/files.ts';
import { withoutGitLocation } from '../security/environment.ts';

export interface GitOptions {
  cwd?: string;
  env?: Record<string, string>;
  input?: string | Buffer;
  /** As for `git -c`. */
  settings?: string[];
  /** Exit codes that are answers, not failures. */
  accept?: number[];
}

export interface GitResult {
  code: number;
  bytes: Buffer;
  /** Without the last newline. */
  text: string;
  stderr: string;
}

export const MAX_GIT_OUTPUT = 100 * MB;

export class GitOutputTooLarge extends KelixError {}

const QUIET = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.sparseCheckout': 'false',
  'core.splitIndex': 'false',
  'core.untrackedCache': 'false',
  'core.ignoreStat': 'false',
  'core.safecrlf': 'false',
  'submodule.recurse': 'false',
  'protocol.version': '2',
  'protocol.file.allow': 'always',
  'gc.auto': '0',
  'maintenance.auto': 'false',
};
const SETTINGS = Object.entries(QUIET).flatMap(([key, value]) => ['-c', `${key}=${value}`]);
let baseEnv: NodeJS.ProcessEnv | undefined;

/** Runs git plumbing with hooks and prompts off. A plain spawn, because an iteration waits for about eight of these. */
export function runGit(
  args: string[],
  { cwd, env, input, settings = [], accept = [] }: GitOptions = {},
): Promise<GitResult> {
  baseEnv ??= { ...withoutGitLocation(process.env), GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0', LC_ALL: 'C' };
  return new Promise((resolve, reject) => {
    // Detached, so that Ctrl-C reaches the runner alone.
    const child = spawn('git', [...SETTINGS, ...settings.flatMap((setting) => ['-c', setting]), ...args], {
      cwd,
      env: { ...baseEnv, ...env },
      detached: true,
      stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    });
    const chunks: Buffer[] = [];
    let size = 0;
    let stderr = '';
    child.stdin?.on('error', () => {}).end(input);
    child.stdout?.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_GIT_OUTPUT) child.kill();
      else chunks.push(chunk);
    });
    child.stderr?.on('data', (chunk: Buffer) => {
      stderr = (stderr + chunk).slice(-20_000);
    });
    child.on('error', (error) =>
      reject(codeOf(error) === 'ENOENT' ? new KelixError('git cannot be started. Install git 2.38 or later.') : error),
    );
    child.on('close', (exit) => {
      const code = exit ?? -1;
      if (size > MAX_GIT_OUTPUT)
        return reject(new GitOutputTooLarge(`git ${args[0]} printed over ${MAX_GIT_OUTPUT / MB} MB`, 1));
      if (code !== 0 && !accept.includes(code))
        return reject(new KelixError(`git ${args[0]} failed: ${stderr.trim() || `exit ${code}`}`, 1));
      const bytes = Buffer.concat(chunks);
      resolve({ code, bytes, stderr, text: bytes.toString().replace(/\n$/, '') });
    });
  });
}

export const splitZ = (text: string): string[] => text.split('\0').filter(Boolean);

/** A path as git reads it in a C-style string. */
export const quotePath = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
