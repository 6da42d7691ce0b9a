import type { Config } from '../config/schema.ts';
import { createTail, type Log } from '../process/log.ts';
import { type Command, type Ending, type Supervision, supervise } from '../process/supervise.ts';
import { scrub } from '../secrets/secrets.ts';
import { findExecutable } from '../util/files.ts';
import { plain, tail } from '../util/text.ts';
import type { Access } from './confinement.ts';
import { withheldVariables, withoutGitLocation } from './environment.ts';
import { guardHint } from './hints.ts';
import { withPlaceholders } from './placeholders.ts';
import type { Sandbox } from './sandbox.ts';

/** Where, and under which guards, the agent's code may run. Agents, checks and setup all start through it. */
export interface Site {
  root: string;
  config: Config;
  /** Marks every process started here. */
  owner: string;
  /** Ends whatever is running. */
  signal: AbortSignal;
  sandbox: Sandbox | undefined;
  /** The newest commit that holds nothing of an agent's. */
  ownersCommit: string;
}

let inherited: NodeJS.ProcessEnv | undefined;

export async function launch(
  site: Site,
  command: Command,
  access: Access,
  supervision: Omit<Supervision, 'owner'>,
): Promise<Ending> {
  inherited ??= withoutGitLocation(process.env);
  const env = { ...inherited, ...command.env };
  for (const name of withheldVariables(site.config, access, command.cwd)) delete env[name];
  const run = (wrapped: Command) => supervise(wrapped, { ...supervision, owner: site.owner });
  if (!site.sandbox) return run({ ...command, env });
  if (!findExecutable(command.file, command.cwd)) {
    supervision.onLines(`cannot start ${command.file}: ENOENT\n`, 'stderr');
    return { how: 'unstartable', exitCode: 127, durationMs: 0 };
  }
  const { sandbox } = site;
  return withPlaceholders(site.root, access.account?.settings ?? [], () =>
    sandbox.wrap({ ...command, env }, access).then(run),
  );
}

export interface ShellResult extends Ending {
  command: string;
  /** The end of what it printed, scrubbed. */
  output: string;
}

const OUTPUT_CHARS = 4000;
let shell: string | undefined;

/** Runs a verify or setup command. */
export async function runShell(
  site: Site,
  command: string,
  where: Access & { cwd: string; log: Log },
): Promise<ShellResult> {
  // People try their commands in bash, where `source` and `[[` work.
  shell ??= findExecutable('bash') ?? '/bin/sh';
  const end = createTail(8 * OUTPUT_CHARS);
  const seconds = site.config.verify.timeout_seconds;
  const onLines = (text: string) => {
    end.push(text);
    where.log.write(text);
  };
  where.log.write(`$ ${command}\n`);
  // CI keeps test runners out of watch mode, and installers from asking.
  const env = { CI: process.env.CI ?? 'true' };
  const ending = await launch(site, { file: shell, args: ['-c', command], cwd: where.cwd, env }, where, {
    signal: site.signal,
    timeoutMs: seconds * 1000,
    onLines,
  });
  if (ending.how === 'timeout') onLines(`[ended after verify.timeout_seconds = ${seconds}]\n`);
  const hint = ending.exitCode && guardHint(site, `${command}\n${tail(end.text(), OUTPUT_CHARS)}`);
  if (hint) onLines(`${hint}\n`);
  where.log.write(`[exit ${ending.exitCode}]\n`);
  return { ...ending, command, output: tail(scrub(plain(end.text())), OUTPUT_CHARS).trimEnd() };
}
