import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from '../process/supervise.ts';
import { createQueue } from '../util/async.ts';
import { isWithin } from '../util/files.ts';
import { shellQuote } from '../util/text.ts';
import type { Bridge } from './bridges.ts';
import type { Confinement } from './confinement.ts';

// What Kelix takes from @anthropic-ai/sandbox-runtime: the macOS profile, and the proxy behind a host list.

type Manager = typeof import('@anthropic-ai/sandbox-runtime').SandboxManager;
let opened: Promise<Manager> | undefined;

const inTurn = createQueue();
const NO_FILES = { allowWrite: [], denyWrite: [], denyRead: [] };
const limitedTo = (hosts: string[]) => ({ allowedDomains: hosts, deniedDomains: [], allowLocalBinding: true });

/** Without `hosts` the network is open, and no proxy starts. */
function openRuntime(hosts: string[] | undefined): Promise<Manager> {
  opened ??= (async () => {
    const { SandboxManager } = await import('@anthropic-ai/sandbox-runtime');
    if (!hosts) return SandboxManager;
    const signals = ['SIGINT', 'SIGTERM'] as const;
    const own = signals.flatMap((name) => process.listeners(name));
    await SandboxManager.initialize({ network: limitedTo(hosts), filesystem: NO_FILES });
    // It would close the proxy at the first Ctrl-C, while the iteration is still to finish.
    for (const name of signals)
      for (const listener of process.listeners(name)) if (!own.includes(listener)) process.off(name, listener);
    return SandboxManager;
  })();
  return opened;
}

/** The proxy would keep the process alive. */
export async function closeRuntime(): Promise<void> {
  const manager = await opened?.catch(() => undefined);
  opened = undefined;
  await manager?.reset();
}

export async function inSeatbelt(
  command: Command,
  confinement: Confinement,
  hosts: string[] | undefined,
): Promise<Command> {
  const { writable, readOnly, hidden, readable } = confinement;
  // Here a denial wins at any depth, so a folder that holds something writable cannot be listed.
  const denyWrite = readOnly.filter((path) => !writable.some((inner) => isWithin(path, inner)));
  const filesystem = { allowWrite: writable, denyWrite, denyRead: hidden, allowRead: readable };
  const line = [
    'env',
    `TMPDIR=${tmpdir()}`,
    `CLAUDE_CODE_TMPDIR=${process.env.CLAUDE_CODE_TMPDIR || tmpdir()}`,
    // zsh would write here-documents to /tmp, and Gradle would look for its daemons among the owner's.
    `TMPPREFIX=${join(tmpdir(), 'zsh')}`,
    `GRADLE_OPTS=${command.env.GRADLE_OPTS ?? ''} -Dorg.gradle.daemon.registry.base=${join(tmpdir(), `kelix-${randomUUID()}`)}`,
    command.file,
    ...command.args,
  ]
    .map(shellQuote)
    .join(' ');
  const manager = await openRuntime(hosts);
  // These two are read from its one config alone, so calls take turns. Without trustd, TLS fails in Go programs.
  const wrapped = await inTurn(() => {
    const network = hosts ? { ...limitedTo(hosts), allowUnixSockets: writable } : ({} as ReturnType<typeof limitedTo>);
    manager.updateConfig({ network, filesystem: NO_FILES, enableWeakerNetworkIsolation: !hosts });
    return manager.wrapWithSandbox(line, undefined, { filesystem });
  });
  return { ...command, file: '/bin/sh', args: ['-c', wrapped] };
}

const PORT = 3128;

/** For Linux: the variables that name the proxy, and the way to it. */
export async function throughProxy(hosts: string[]): Promise<{ env: NodeJS.ProcessEnv; bridge: Bridge }> {
  const manager = await openRuntime(hosts);
  const { generateProxyEnvVars } = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js');
  const socket = manager.getLinuxHttpSocketPath() ?? '';
  const pairs = generateProxyEnvVars(PORT, undefined, undefined, manager.getProxyAuthToken(), true).map((pair) =>
    pair.split(/=(.*)/s),
  );
  // Loopback is the sandbox's own, for a test's servers, unless the owner lists all of it.
  const direct = ['localhost', '127.0.0.1'].filter((name) => !hosts.includes(name)).join(',');
  const env = {
    ...Object.fromEntries(pairs),
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: '1',
  };
  return { env, bridge: { port: PORT, socket } };
}
