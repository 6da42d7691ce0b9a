import type { ChildProcessWithoutNullStreams as Child } from 'node:child_process';
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import { resolve } from 'node:path';
import { shellQuote } from '../util/text.ts';

// Runs the runner's own short commands, of which an iteration waits for about ten.

export interface Quick {
  argv: [string, ...string[]];
  cwd: string;
  env: Record<string, string>;
  input?: string | Buffer;
  /** Output past this many bytes ends it. */
  limit: number;
}

export interface Output {
  /** 127 if it could not be started. */
  code: number;
  /** Undefined if it was over the limit. */
  bytes: Buffer | undefined;
  stderr: string;
}

/** `base` must be the same for every call. */
export function runQuick(
  base: NodeJS.ProcessEnv,
  { argv: [file, ...args], cwd, env, input, limit }: Quick,
): Promise<Output> {
  // Detached, so that Ctrl-C reaches the runner alone.
  if (input !== undefined) {
    const child = spawn(file, args, { cwd, env: { ...base, ...env }, detached: true });
    child.stdin.on('error', () => {}).end(input);
    return collect(child, limit);
  }
  // Forking Node takes as long as the command itself, and forking a waiting shell next to nothing.
  const shell = waiting.pop() ?? openShell(base);
  const settings = Object.entries(env).map(([name, value]) => `${name}=${shellQuote(value)}`);
  const command = [...settings, ...[file, ...args].map((word) => shellQuote(word.replaceAll('\0', '')))].join(' ');
  const mark = randomUUID();
  hold(shell, 'ref');
  shell.stdin.write(
    `cd ${shellQuote(resolve(cwd))} && ${command} </dev/null; printf '%3d${mark}' $?; printf ${mark} >&2; cd /\n`,
  );
  return collect(shell, limit, mark).finally(() => {
    hold(shell, 'unref');
    if (shell.exitCode === null && shell.signalCode === null && !shell.killed) waiting.push(shell);
  });
}

let waiting: Child[] = [];

/** It ends by itself when the runner does, and its input closes. */
function openShell(env: NodeJS.ProcessEnv): Child {
  const shell = spawn('/bin/sh', [], { cwd: '/', env, detached: true });
  shell.stdin.on('error', () => {});
  return shell.once('exit', () => {
    waiting = waiting.filter((other) => other !== shell);
  });
}

function hold(shell: Child, how: 'ref' | 'unref'): void {
  for (const handle of [shell, shell.stdin as Socket, shell.stdout as Socket, shell.stderr as Socket]) handle[how]();
}

/** Reads until the child ends, or until both of its streams end in the mark. */
function collect(child: Child, limit: number, mark?: string): Promise<Output> {
  return new Promise((done) => {
    const chunks: Buffer[] = [];
    let [size, end, stderr] = [0, '', ''];
    const finish = (code: number, extra = 0) => {
      child.off('close', onClose).off('error', onError);
      for (const stream of [child.stdout, child.stderr]) stream.removeAllListeners('data');
      done({
        code,
        bytes: size > limit ? undefined : Buffer.concat(chunks).subarray(0, size - extra),
        stderr: stderr.replace(mark ?? '', ''),
      });
    };
    const check = () =>
      mark &&
      end.endsWith(mark) &&
      stderr.endsWith(mark) &&
      finish(Number(end.slice(-mark.length - 3, -mark.length)), mark.length + 3);
    const [onClose, onError] = [(code: number | null) => finish(code ?? -1), () => finish(127)];
    child.on('close', onClose).on('error', onError);
    child.stdout.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > limit) return void (child.kill() && child.stdout.destroy());
      chunks.push(chunk);
      end = (end + chunk.toString('latin1', Math.max(0, chunk.length - 50))).slice(-50);
      check();
    });
    child.stderr.on('data', (chunk: Buffer) => {
      stderr = (stderr + chunk).slice(-20_000);
      check();
    });
  });
}
