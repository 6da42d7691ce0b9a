import { randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import { execa } from 'execa';
import { pause } from '../util/async.ts';
import { starterMark } from './leftovers.ts';
import { createLineBuffer } from './lines.ts';
import { endTree, killTree, MARKER } from './tree.ts';

export interface Command {
  file: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string | Readable;
}

export interface Supervision {
  /** Marks the whole tree, so that `kelix stop` can find it without the runner. */
  owner: string;
  signal: AbortSignal;
  /** 0 for none. */
  timeoutMs: number;
  idle?: { ms: number; activeSince: (time: number) => boolean };
  /** Gets whole lines only, one or more at a time. */
  onLines: (text: string, stream: 'stdout' | 'stderr') => void;
}

export interface Ending {
  how: 'exit' | 'timeout' | 'idle' | 'aborted' | 'unstartable';
  exitCode: number;
  durationMs: number;
}

const DRAIN_MS = 500;
const LONGEST_TIMER = 2 ** 31 - 1;
const running = new Set<() => void>();
// execa cleans up no detached child.
process.on('exit', () => {
  for (const kill of running) kill();
});

/** Runs one command. When this returns, the command and everything that it started have ended. */
export async function supervise(
  command: Command,
  { owner, signal, timeoutMs, idle, onLines }: Supervision,
): Promise<Ending> {
  if (signal.aborted) return { how: 'aborted', exitCode: 130, durationMs: 0 };
  const began = Date.now();
  // Marks add up, so that a Kelix started by a check stays inside the outer one's tree.
  const mark = `${owner}/${randomUUID()}`;
  const child = execa(command.file, command.args, {
    cwd: command.cwd,
    env: { ...command.env, PWD: command.cwd, [MARKER]: `${command.env[MARKER] ?? ''} ${starterMark()} ${mark}` },
    extendEnv: false,
    stdin: command.input === undefined ? 'ignore' : 'pipe',
    detached: true,
    buffer: false,
    reject: false,
  });
  const { pid } = child;
  if (pid === undefined) {
    onLines(`cannot start ${command.file}: ${(await child).code ?? 'unknown cause'}\n`, 'stderr');
    return { how: 'unstartable', exitCode: 127, durationMs: 0 };
  }
  const tree = { group: pid, mark, began };
  const kill = () => killTree(tree);
  running.add(kill);
  const stdin = child.stdin?.on('error', () => {});
  if (stdin && typeof command.input === 'object') command.input.pipe(stdin);
  else stdin?.end(command.input);

  let finish: (how: Ending['how']) => void = () => {};
  const finished = new Promise<Ending['how']>((resolve) => {
    finish = resolve;
  });
  let failure: unknown;
  const guarded = (action: () => void) => {
    try {
      action();
    } catch (error) {
      failure ??= error;
      finish('aborted');
    }
  };
  let lastActive = began;
  const closed = (['stdout', 'stderr'] as const).map((name) => {
    const lines = createLineBuffer((text) => onLines(text, name));
    child[name].on('data', (chunk: Buffer) => {
      lastActive = Date.now();
      guarded(() => lines.push(chunk));
    });
    return new Promise<void>((resolve) => child[name].once('close', resolve)).then(() => guarded(lines.flush));
  });

  const abort = () => finish('aborted');
  const checkIdle = () => {
    if (!idle || Date.now() - lastActive < idle.ms) return;
    if (idle.activeSince(Date.now() - idle.ms)) lastActive = Date.now() - idle.ms / 2;
    else finish('idle');
  };
  const deadline = timeoutMs ? setTimeout(() => finish('timeout'), Math.min(timeoutMs, LONGEST_TIMER)) : undefined;
  const watchdog = idle?.ms ? setInterval(checkIdle, 250) : undefined;
  signal.addEventListener('abort', abort);
  // Not execa's promise: that waits for every grandchild that holds a pipe.
  child.once('exit', () => finish('exit'));

  const how = await finished;
  clearTimeout(deadline);
  clearInterval(watchdog);
  signal.removeEventListener('abort', abort);
  await endTree(tree);
  running.delete(kill);
  const drained = new AbortController();
  await Promise.race([Promise.all(closed), pause(DRAIN_MS, drained.signal)]);
  drained.abort();
  child.stdout.destroy();
  child.stderr.destroy();
  await Promise.all(closed);
  if (failure) throw failure;
  const exitCode = how === 'exit' ? (child.exitCode ?? 128) : how === 'aborted' ? 130 : 124;
  return { how, exitCode, durationMs: Date.now() - began };
}
