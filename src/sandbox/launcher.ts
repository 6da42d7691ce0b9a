import { basename, join } from 'node:path';
import { secondPathOf } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import { createTail, type Log } from '../process/log.ts';
import { type Command, type Ending, type Supervision, supervise } from '../process/supervise.ts';
import { scrub } from '../secrets/secrets.ts';
import { findExecutable, isWithin } from '../util/files.ts';
import { plain, tail } from '../util/text.ts';
import type { Access } from './confinement.ts';
import { withheldVariables, withoutGitLocation } from './environment.ts';
import { guardHint } from './hints.ts';
import { withPlaceholders } from './placeholders.ts';
import { controlSockets } from './places.ts';
import type { Pointers } from './pointers.ts';
import { asShown, redirect, redirectCommand } from './redirect.ts';
import type { Sandbox } from './sandbox.ts';
import { trustIn } from './trust.ts';
import { IN_TMP, type View } from './view.ts';

/** The sandbox and the environment in which agents, checks and setup start on this machine. */
export interface Launcher {
  root: string;
  config: Config;
  /** Marks every process that it starts. */
  owner: string;
  sandbox: Sandbox | undefined;
  /** The top of the owner's checkout, the paths that git tracks there, and what else leads into it. */
  checkout: string;
  tracked: Set<string>;
  pointers: Pointers;
  /** The checkout's ignored files that hold secrets, by their names. */
  secretFiles: string[];
  /** Set on a cluster's worker, whose checkout is only a copy of that. */
  ownersTop?: string;
}

type Place = Pick<Access, 'worktree' | 'isForChecks'>;

export async function launch(
  launcher: Launcher,
  command: Command,
  access: Access,
  supervision: Omit<Supervision, 'owner'>,
): Promise<Ending> {
  const file = findExecutable(command.file, command.cwd);
  if (!file && launcher.sandbox) {
    supervision.onLines(`cannot start ${command.file}: ENOENT\n`, 'stderr');
    return { how: 'unstartable', exitCode: 127, durationMs: 0 };
  }
  const view = viewOf(launcher, access);
  const env = redirect(withoutGitLocation(process.env), view, launcher.pointers);
  for (const [name, value] of Object.entries({ ...trustIn(view, command.cwd), ...access.env, ...command.env }))
    env[name] = value && asShown(value, view);
  for (const name of withheldVariables(launcher.config, access, command.cwd)) delete env[name];
  // The agent's own program stays the owner's, wherever PATH now leads.
  const found = command.file.includes('/') ? command : { ...command, file: file ?? command.file };
  const plain = { ...command, ...redirectCommand(found, view), env };
  const run = (wrapped: Command) => supervise(wrapped, { ...supervision, owner: launcher.owner });
  const { sandbox } = launcher;
  if (!sandbox) return run(plain);
  const moved = view.toWorktree === view.worktree && view.toCheckout === view.checkout ? undefined : view;
  return withPlaceholders(launcher.root, access.account?.settings ?? [], () =>
    sandbox.wrap(plain, { ...access, view: moved, hidden: launcher.secretFiles }).then(run),
  );
}

/**
 * Tools refuse a hidden folder in a project's path, trust by that path, or take a name from it. So the checks run at the
 * checkout's own. An agent does not, since its CLI keeps the owner's conversations and permissions under that path.
 */
function viewOf(launcher: Launcher, { worktree, isForChecks }: Place): View {
  const { root, config, checkout, tracked, sandbox, ownersTop } = launcher;
  const hasMounts = sandbox?.name === 'bubblewrap';
  const isAtCheckout = hasMounts && isForChecks && !ownersTop && !isWithin(checkout, worktree);
  const shown = isAtCheckout ? checkout : join(IN_TMP, basename(ownersTop ?? worktree));
  const toWorktree = hasMounts && !reachesContainers(config) ? shown : worktree;
  return { checkout, worktree, tracked, toWorktree, toCheckout: isAtCheckout ? secondPathOf(root) : checkout };
}

/** Docker is outside the sandbox, so `-v $PWD:/app` would give a container the owner's own files. */
const reachesContainers = ({ security }: Config): boolean =>
  [process.env.DOCKER_HOST, process.env.CONTAINER_HOST].some((host) => host && !isHiddenSocket(host)) ||
  [...security.readable, ...security.writable].some((path) => /docker|podman|containerd|^(\/var)?\/run\b/.test(path));

const isHiddenSocket = (address: string): boolean =>
  controlSockets().some((place) => isWithin(place, address.replace(/^unix:\/\/(\/var(?=\/run\/))?/, '')));

/** What a process in a worktree calls one of its paths. */
export const pathFor = (launcher: Launcher, place: Place, path: string): string =>
  asShown(path, viewOf(launcher, place));

export interface ShellResult extends Ending {
  command: string;
  /** The end of what it printed, scrubbed. */
  output: string;
}

const OUTPUT_CHARS = 4000;

export interface ShellOptions extends Access {
  cwd: string;
  log: Log;
  signal: AbortSignal;
  /** 0 for none. */
  timeoutSeconds: number;
  onOutput?: (lines: string) => void;
}

/** Runs a verify or setup command. */
export async function runShell(launcher: Launcher, command: string, where: ShellOptions): Promise<ShellResult> {
  // People try their commands in bash, where `source` and `[[` work.
  const shell = findExecutable('bash') ?? '/bin/sh';
  const end = createTail(8 * OUTPUT_CHARS);
  const { signal, timeoutSeconds: seconds } = where;
  const onLines = (text: string) => {
    end.push(text);
    where.log.write(text);
    where.onOutput?.(text);
  };
  where.log.write(`$ ${command}\n`);
  // CI keeps test runners out of watch mode, and installers from asking.
  const env = { CI: process.env.CI ?? 'true' };
  const ending = await launch(launcher, { file: shell, args: ['-c', command], cwd: where.cwd, env }, where, {
    signal,
    timeoutMs: seconds * 1000,
    onLines,
  });
  if (ending.how === 'timeout') onLines(`[ended after verify.timeout_seconds = ${seconds}]\n`);
  const hint =
    ending.how === 'exit' && ending.exitCode && guardHint(launcher, `${command}\n${tail(end.text(), OUTPUT_CHARS)}`);
  if (hint) onLines(`${hint}\n`);
  where.log.write(`[exit ${ending.exitCode}]\n`);
  return { ...ending, command, output: tail(scrub(plain(end.text())), OUTPUT_CHARS).trimEnd() };
}
