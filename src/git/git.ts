import type { Readable } from 'node:stream';
import { execa } from 'execa';
import { withoutGitLocation } from '../sandbox/environment.ts';
import { KelixError } from '../util/errors.ts';
import { findExecutable, MB } from '../util/files.ts';

export interface GitOptions {
  cwd?: string;
  env?: Record<string, string>;
  input?: string | Buffer | Readable;
  /** As for `git -c`. */
  settings?: string[];
  /** Exit codes that are answers, not failures. */
  accept?: number[];
  timeoutMs?: number;
}

export interface GitResult {
  code: number;
  bytes: Buffer;
  /** Without the last newline. */
  text: string;
  stderr: string;
}

export const MAX_GIT_OUTPUT = 100 * MB;

/** git ran, and exited with an error. */
export class GitFailed extends KelixError {}

export class GitOutputTooLarge extends KelixError {}

const QUIET = {
  'core.hooksPath': '/dev/null',
  // These are the events of plumbing. git 2.54 can switch the config's hooks off only by name: see `hooksOff`.
  'hook.reference-transaction.enabled': 'false',
  'hook.post-index-change.enabled': 'false',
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
const NO_PROMPTS = { GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0', LC_ALL: 'C' };

/** Runs git plumbing with hooks and prompts off. */
export async function runGit(
  args: string[],
  { cwd = '.', env = {}, input, settings = [], accept = [], timeoutMs }: GitOptions = {},
): Promise<GitResult> {
  const flags = [...SETTINGS, ...settings.flatMap((setting) => ['-c', setting])];
  const result = await execa('git', [...flags, ...args.map((arg) => arg.replaceAll('\0', ''))], {
    cwd,
    env: { ...withoutGitLocation(process.env), ...NO_PROMPTS, ...env },
    extendEnv: false,
    ...(input === undefined ? { stdin: 'ignore' } : { input }),
    encoding: 'buffer',
    stripFinalNewline: false,
    maxBuffer: MAX_GIT_OUTPUT,
    // So that Ctrl-C reaches the runner alone, which may want to finish its iteration.
    detached: true,
    reject: false,
    timeout: timeoutMs,
  });
  const { exitCode: code } = result;
  if (result.isMaxBuffer) throw new GitOutputTooLarge(`git ${args[0]} printed over ${MAX_GIT_OUTPUT / MB} MB`, 1);
  if (result.timedOut) throw new KelixError(`git ${args[0]} gave no answer in ${(timeoutMs ?? 0) / 1000} s`, 1);
  if (code === undefined) {
    requireGit();
    throw new KelixError(`git ${args[0]} failed: ${result.signal ?? result.originalMessage}`, 1);
  }
  const [bytes, stderr] = [Buffer.from(result.stdout), Buffer.from(result.stderr).toString()];
  if (code !== 0 && !accept.includes(code))
    throw new GitFailed(`git ${args[0]} failed: ${stderr.trim() || `exit ${code}`}`, 1);
  return { code, bytes, stderr, text: bytes.toString().replace(/\n$/, '') };
}

export function requireGit(): void {
  if (!findExecutable('git')) throw new KelixError('git cannot be started. Install git 2.38 or later.');
}

export const splitZ = (text: string): string[] => text.split('\0').filter(Boolean);

/** A path as git reads it in a C-style string. */
export const quotePath = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
