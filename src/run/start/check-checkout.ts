import { homedir } from 'node:os';
import { join, posix } from 'node:path';
import type { Agent } from '../../agents/types.ts';
import { supportingCommands } from '../../checks/job.ts';
import { isRecordPath, PATHS } from '../../config/paths.ts';
import type { Config } from '../../config/schema.ts';
import type { Checkout } from '../../git/checkout.ts';
import { splitZ } from '../../git/git.ts';
import { KelixError } from '../../util/errors.ts';
import { isWithin } from '../../util/files.ts';
import { count, some } from '../../util/text.ts';

/** Throws if no run could start from the checkout, and returns what the owner should know if one can. */
export async function checkCheckout(checkout: Checkout, config: Config, agents: Agent[]): Promise<string[]> {
  const { git, loop } = config;
  await requireNoEncryption(checkout);
  await requireRelativePaths(checkout, config);
  requireServicePorts(config);
  requirePortsApart(config);
  await requireBranchName(checkout, git.branch_prefix);
  const isKelixOwn = (path: string) =>
    isRecordPath(path, loop.plan_file) || /^(kelix\.toml$|\.kiro\/\w+\/kelix[.-])/.test(path);
  const uncommitted = (await checkout.uncommitted()).filter((path) => !isKelixOwn(path));
  await requirePrograms(checkout, agents, uncommitted);
  requireIsolation(git.isolation, await checkout.branch(), uncommitted);
  return [
    uncommitted.length
      ? `The run leaves out ${count(uncommitted.length, 'uncommitted file')}: ${some(uncommitted)}.`
      : '',
    installsIntoOwnersPython(config)
      ? 'Setup runs pip in your own Python, which only a sandbox keeps it from changing. Use `python3 -m venv .venv`, then `.venv/bin/pip`.'
      : '',
    ...servicesWithoutSlots(config),
    checkout.hasIdentity
      ? ''
      : 'git has no user.name or user.email here, so commits are made as "Kelix <kelix@localhost>".',
  ].filter(Boolean);
}

function installsIntoOwnersPython({ worktree }: Config): boolean {
  const setup = worktree.setup?.join('\n') ?? '';
  return /\bpip3? install\b/.test(setup) && !/venv|virtualenv|--target| -t /.test(setup);
}

async function requireBranchName(checkout: Checkout, prefix: string): Promise<void> {
  const { code } = await checkout.git(['check-ref-format', '--branch', `${prefix}run-0`], { accept: [1, 128] });
  if (code)
    throw new KelixError(
      `git.branch_prefix "${prefix}" does not make a valid branch name. Use something like "kelix/".`,
    );
  const folder = prefix.split('/').slice(0, -1).join('/');
  if (folder && (await checkout.resolve(`refs/heads/${folder}`)))
    throw new KelixError(
      `a branch named ${folder} keeps git from making ${prefix}… branches. Rename it, or change git.branch_prefix.`,
    );
}

async function requireNoEncryption(checkout: Checkout): Promise<void> {
  if (!checkout.settings.has('filter.git-crypt.smudge')) return;
  const files = splitZ((await checkout.git(['ls-files', '-z', '--', ':(attr:filter=git-crypt)'])).text);
  if (files.length)
    throw new KelixError(
      `git-crypt encrypts ${some(files)}, and a run's worktrees do not get its key. Run \`git-crypt lock\` if the checks can do without those files, or run Kelix in a clone that was never unlocked.`,
    );
}

/** A command that names the checkout would test the owner's copy of the code. Their untracked files are theirs to name. */
async function requireRelativePaths(checkout: Checkout, config: Config): Promise<void> {
  const { top } = checkout;
  const spellings = [
    top,
    ...(isWithin(homedir(), top) ? ['~', '$HOME'].map((home) => top.replace(homedir(), () => home)) : []),
  ];
  for (const command of [...config.verify.commands, ...supportingCommands(config)]) {
    const rests = spellings.flatMap((spelling) => (spelling.includes('/') ? command.split(spelling).slice(1) : []));
    for (const rest of rests.filter((text) => !/^[\w.-]/.test(text))) {
      const path = /^\/([^\s:;'"&|)]*)/.exec(rest)?.[1] ?? '';
      if (!path.includes(`${PATHS.kelix}/`) && (await checkout.resolve(`HEAD:${path}`)))
        throw new KelixError(
          `the command \`${command}\` names ${join(top, path)}, so it would use your copy of the code and not the run's. Write the path from the project's folder, as ${checkout.fromRoot(path) || '.'}`,
        );
    }
  }
}

function requireServicePorts({ verify, security }: Config): void {
  if (security.network === 'open' || verify.services.length === 0 || verify.services.some(({ port }) => port)) return;
  throw new KelixError(
    'under security.network the checks reach a service only through its port. Add `port` to it in [verify] services.',
  );
}

function requirePortsApart({ verify: { services, parallel } }: Config): void {
  const ports = services.flatMap(({ port }) => port ?? []).sort((a, b) => a - b);
  const near = ports.find((port, at) => port + parallel > (ports[at + 1] ?? 65_536));
  if (near && parallel > 1)
    throw new KelixError(
      `with verify.parallel = ${parallel} the service on port ${near} needs all up to ${near + parallel - 1}, and not all of those are free for it. Move a port in [verify] services.`,
    );
}

/** Under security.network each round has a loopback of its own. */
function servicesWithoutSlots({ verify, security }: Config): string[] {
  const fixed = verify.services.filter(({ command, port }) => port && !/KELIX_(PORT|SLOT)/.test(command));
  return (verify.parallel > 1 && security.network === 'open' ? fixed : []).map(
    ({ command }) =>
      `The service \`${command}\` does not name $KELIX_PORT. Unless it reads that itself, checks that run side by side will fail each other.`,
  );
}

async function requirePrograms(checkout: Checkout, agents: Agent[], uncommitted: string[]): Promise<void> {
  for (const { program } of agents) {
    const path = program?.includes('/') ? posix.normalize(program) : '';
    if (uncommitted.includes(path) && !(await checkout.resolve(`HEAD:${path}`)))
      throw new KelixError(
        `the agent's program ${program} is not committed, so no worktree will have it. Commit it, or give its full path.`,
      );
  }
}

function requireIsolation(isolation: Config['git']['isolation'], branch: string | null, uncommitted: string[]): void {
  if (isolation === 'none' && (!branch || branch === 'main' || branch === 'master'))
    throw new KelixError(
      `git.isolation = "none" would move ${branch ?? 'a detached HEAD'} unattended. Switch to another branch, or use "worktree".`,
    );
  if (isolation !== 'worktree' && uncommitted.length)
    throw new KelixError(`git.isolation = "${isolation}" needs a clean tree. Commit or stash ${some(uncommitted)}.`);
}
