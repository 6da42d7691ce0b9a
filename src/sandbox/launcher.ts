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
import type { Pointers } from './pointers.ts';
import { redirect } from './redirect.ts';
import type { Sandbox } from './sandbox.ts';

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
}

export async function launch(
  launcher: Launcher,
  command: Command,
  access: Access,
  supervision: Omit<Supervision, 'owner'>,
): Promise<Ending> {
  const { worktree } = access;
  const inherited = withoutGitLocation(process.env);
  const env = {
    ...(worktree ? redirect(inherited, { ...launcher, worktree }) : inherited),
    ...access.env,
    ...command.env,
  };
  // The agent's own program stays the owner's, wherever PATH now leads.
  const file = command.file.includes('/') ? command.file : (findExecutable(command.file) ?? command.file);
  for (const name of withheldVariables(launcher.config, access, command.cwd)) delete env[name];
  const run = (wrapped: Command) => supervise(wrapped, { ...supervision, owner: launcher.owner });
  if (!launcher.sandbox) return run({ ...command, file, env });
  if (!findExecutable(command.file, command.cwd)) {
    supervision.onLines(`cannot start ${command.file}: ENOENT\n`, 'stderr');
    return { how: 'unstartable', exitCode: 127, durationMs: 0 };
  }
  const { sandbox } = launcher;
  return withPlaceholders(launcher.root, access.account?.settings ?? [], () =>
    sandbox.wrap({ ...command, file, env }, access).then(run),
  );
}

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
  const { worktree } = where;
  const standIn = worktree && !isWithin(launcher.checkout, worktree) ? { ...launcher, worktree } : undefined;
  const ending = await launch(
    launcher,
    { file: shell, args: ['-c', command], cwd: where.cwd, env },
    { ...where, standIn },
    {
      signal,
      timeoutMs: seconds * 1000,
      onLines,
    },
  );
  if (ending.how === 'timeout') onLines(`[ended after verify.timeout_seconds = ${seconds}]\n`);
  const hint =
    ending.how === 'exit' && ending.exitCode && guardHint(launcher, `${command}\n${tail(end.text(), OUTPUT_CHARS)}`);
  if (hint) onLines(`${hint}\n`);
  where.log.write(`[exit ${ending.exitCode}]\n`);
  return { ...ending, command, output: tail(scrub(plain(end.text())), OUTPUT_CHARS).trimEnd() };
}
