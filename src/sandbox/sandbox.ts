import { join } from 'node:path';
import { execa } from 'execa';
import { stateFolder } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import type { Command } from '../process/supervise.ts';
import { KelixError, messageOf } from '../util/errors.ts';
import { findExecutable, movedPath, readIfThere, writeFile } from '../util/files.ts';
import { oneLine } from '../util/text.ts';
import { type Bridge, bridgeOwnersPorts, withBridges } from './bridges.ts';
import { ISOLATION, mounts } from './bubblewrap.ts';
import type { Access, Confinement } from './confinement.ts';
import { confine } from './confinement.ts';
import { remedyFor } from './remedy.ts';
import { inSeatbelt, throughProxy } from './runtime.ts';

export interface Sandbox {
  name: 'bubblewrap' | 'Seatbelt';
  wrap(command: Command, access: Access): Promise<Command>;
}

/** A sandbox that has been seen to work here, or the warning that stands in its place. */
export type Protection = { sandbox: Sandbox; warning?: undefined } | { sandbox?: undefined; warning: string };

const MODES = ['auto', 'required', 'off'];
const EXPOSURE = 'agents, checks and setup can read and change whatever you can';
const WITHOUT = `To go without one, set sandbox = "off" under [security] in .kelix/kelix.toml, or KELIX_SANDBOX=off. Then ${EXPOSURE}.`;

class NoSandbox extends KelixError {}

export async function openSandbox(root: string, gitDir: string, config: Config): Promise<Protection> {
  const { network } = config.security;
  const mode = process.env.KELIX_SANDBOX?.trim().toLowerCase() || config.security.sandbox;
  if (!MODES.includes(mode)) throw new KelixError(`KELIX_SANDBOX must be one of ${MODES.join(', ')}, not "${mode}".`);
  const exposure = `${EXPOSURE}${network === 'open' ? '' : ', and security.network is not enforced'}`;
  if (mode === 'off') return { warning: `No sandbox: it is switched off, so ${exposure}.` };
  const hosts = network === 'open' ? undefined : network === 'none' ? [] : network;
  const owners = process.platform === 'darwin' ? [] : bridgeOwnersPorts(hosts ?? []);
  const confinementOf = (access: Access) => confine(root, gitDir, config, access);
  const sandbox: Sandbox =
    process.platform === 'darwin'
      ? { name: 'Seatbelt', wrap: (command, access) => inSeatbelt(command, confinementOf(access), hosts) }
      : {
          name: 'bubblewrap',
          wrap: (command, access) =>
            inBubblewrap(command, access, {
              confinement: confinementOf(access),
              root,
              gitDir,
              ...(access.isCutOff ? { hosts: [], owners: [] } : { hosts, owners }),
            }),
        };
  const missing = missingPackages(hosts, config);
  const obstacle = missing.length
    ? `the package ${missing.join(' and ')} is not installed`
    : await probe(sandbox).catch((error) => oneLine(messageOf(error)));
  if (!obstacle) return { sandbox };
  const told = (cause: string, otherwise: string) => [cause, ...remedyFor(missing), otherwise].join('\n');
  if (mode === 'required') throw new NoSandbox(told(`Kelix needs a sandbox, but ${obstacle}.`, WITHOUT));
  if (hosts)
    throw new KelixError(told(`security.network cannot be enforced, since ${obstacle}.`, 'Or set it to "open".'));
  return { warning: `No sandbox: ${obstacle}. Without one, ${exposure}.` };
}

/** What the owner should hear before any work, if a sandbox is required here and none works. */
export const whyNoSandbox = (root: string, config: Config): Promise<string | undefined> =>
  openSandbox(root, join(root, '.git'), config).then(
    () => undefined,
    (error) => (error instanceof NoSandbox ? error.message : undefined),
  );

interface Limits {
  root: string;
  gitDir: string;
  confinement: Confinement;
  /** Undefined for an open network. */
  hosts: string[] | undefined;
  /** To the ports of this machine that the list names. */
  owners: Bridge[];
}

async function inBubblewrap(
  plain: Command,
  access: Access,
  { root, gitDir, confinement, hosts, owners }: Limits,
): Promise<Command> {
  const blank = join(stateFolder(root), 'blank');
  if (readIfThere(blank) !== '') writeFile(blank, '');
  const proxy = hosts?.length ? await throughProxy(hosts) : undefined;
  const { ports = [], serves } = (hosts && access.shared) || {};
  const outward = [...(proxy ? [proxy.bridge] : []), ...owners.filter(({ port }) => !ports.includes(port))];
  const services = ports.map((port) => ({ port, serves, socket: `/tmp/.kelix-port-${port}` }));
  const command = withBridges({ ...plain, env: { ...plain.env, ...proxy?.env } }, [...outward, ...services]);
  const network = hosts ? ['--unshare-net', ...outward.flatMap(({ socket }) => ['--bind', socket, socket])] : [];
  const { view } = access;
  const cwd = view ? movedPath(command.cwd, view.worktree, view.toWorktree) : command.cwd;
  const args = [...ISOLATION, ...mounts(confinement, plain, access, { blank, gitDir }), ...network, '--chdir', cwd];
  return { ...command, file: findExecutable('bwrap') ?? 'bwrap', args: [...args, '--', command.file, ...command.args] };
}

function missingPackages(hosts: string[] | undefined, { verify }: Config): string[] {
  const needed = [
    { program: 'bwrap', name: 'bubblewrap', when: true },
    { program: 'socat', name: 'socat', when: hosts && hosts.length + verify.services.length > 0 },
    { program: 'rg', name: 'ripgrep', when: hosts?.length },
  ].filter(({ when }) => when && process.platform !== 'darwin');
  return needed.flatMap(({ program, name }) => (findExecutable(program) ? [] : name));
}

/** Why the sandbox does not work, if it does not. */
async function probe(sandbox: Sandbox): Promise<string | undefined> {
  const env = { PATH: process.env.PATH };
  const { file, args } = await sandbox.wrap(
    { file: '/bin/sh', args: ['-c', ':'], cwd: '/', env },
    { writable: [], worktree: '/' },
  );
  const { failed, stderr } = await execa(file, args, { reject: false, timeout: 20_000, stdin: 'ignore' });
  return failed ? `${sandbox.name} does not work here (${oneLine(stderr ?? '', 200) || 'it failed'})` : undefined;
}
