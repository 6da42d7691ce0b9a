import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { versionOf } from '../../../agents/fingerprint.ts';
import { createAgents } from '../../../agents/registry.ts';
import type { Agent } from '../../../agents/types.ts';
import { describeFinding, isError } from '../../../backlog/lint.ts';
import { checkCluster, machinesOn } from '../../../cluster/coordinator/project.ts';
import { configFile, loadConfig } from '../../../config/load.ts';
import type { Config } from '../../../config/schema.ts';
import { remoteNames } from '../../../forge/remote.ts';
import { Checkout, requireRecentGit } from '../../../git/checkout.ts';
import { signsCommits } from '../../../git/committer.ts';
import { openProject, type Project } from '../../../project/project.ts';
import { readStop } from '../../../project/requests.ts';
import { loadTemplate, uneditedCopies } from '../../../prompt/files.ts';
import { checkCheckout } from '../../../run/start/check-checkout.ts';
import { openSandbox } from '../../../sandbox/sandbox.ts';
import { describeSpend, totalOf } from '../../../state/ledger.ts';
import { KelixError } from '../../../util/errors.ts';
import { count, some } from '../../../util/text.ts';
import { lintProject } from '../../backlog/lint.ts';
import { describeUnrunHook } from '../../night/hooks.ts';
import { type ScratchRequest, withScratchCopy } from '../../scratch-copy.ts';
import { examineChecks } from './checks.ts';
import { examineForge } from './forge.ts';
import { check, type Examination, ok, type Result, warn } from './result.ts';
import { signingProblem } from './signing.ts';

/** Checks all that a night needs, and yields each result as it is known. Only `live` spends tokens. */
export async function* examine(
  root: string,
  { live, signal, progress }: { live: boolean } & Pick<ScratchRequest, 'signal' | 'progress'>,
): AsyncGenerator<Examination> {
  const git = await check('git', () => checkGit(root));
  yield git;
  let config: Config | undefined;
  yield await check('config', () => {
    config = loadConfig(root);
    return configFile(root)
      ? ok(`${configFile(root)} is valid`)
      : warn('there is no kelix.toml, so the defaults hold. `kelix init` writes one.');
  });
  if (!config) return;
  yield* examineFiles(root);

  let agents: Agent[] = [];
  yield await check('agent', async () => {
    agents = createAgents(root, config as Config);
    return ok(
      (await Promise.all(agents.map(async (agent) => `${agent.label} ${await versionOf(agent)}`.trim()))).join(
        '; then ',
      ),
    );
  });
  for (const agent of agents) if (agent.account) yield { name: 'payment', ...payment(agent) };
  if (git.level === 'fail') return;
  const request = { ...(await openProject(root, config)), signal, progress };
  if (signsCommits(request.checkout)) yield await check('signing', () => checkSigning(request));
  const checkout = await check('checkout', async () => {
    const notices = await checkCheckout(request.checkout, request.config, agents);
    return notices.length ? warn(notices.join('\n')) : ok('a run can start from it');
  });
  yield checkout;
  const hook = describeUnrunHook(request.checkout, request.config.verify.commands);
  if (hook) yield { name: 'hooks', ...warn(hook) };
  if (remoteNames(request.checkout).length) yield { name: 'forge', ...(await examineForge(request)) };
  if (request.config.cluster.url) yield await check('cluster', () => examineCluster(request));
  const sandbox = await check('sandbox', () => checkSandbox(request));
  yield sandbox;
  for (const agent of agents) yield { name: 'command policy', ...policyLayer(agent) };
  if (sandbox.level === 'fail') return;
  if (checkout.level !== 'fail') yield* await examineChecks(request);
  if (live && agents.length) yield await check('live call', () => checkLive(request));
}

async function* examineFiles(root: string): AsyncGenerator<Examination> {
  yield await check('backlog', () => checkBacklog(root));
  const copies = uneditedCopies(root);
  if (copies.length) yield { name: 'prompts', ...warn(describeCopies(copies)) };
  if (readStop(root)) yield { name: 'kill switch', ...warn('it is set. `kelix stop --clear` lifts it.') };
}

async function checkGit(root: string): Promise<Result> {
  const version = await requireRecentGit();
  const checkout = await Checkout.open(root);
  await checkout.head();
  return checkout.hasIdentity
    ? ok(version)
    : warn(
        `${version}, with no identity. Set user.name and user.email with \`git config\`, or commits are made as Kelix.`,
      );
}

async function checkSigning({ checkout }: Project): Promise<Result> {
  const problem = await signingProblem(checkout);
  return problem
    ? warn(
        `${problem}, so a night's commits may be unsigned. Keep it unlocked in ssh-agent or gpg-agent for the night, or give this repository a key without a passphrase.`,
      )
    : ok('your key signs without a person');
}

function checkBacklog(root: string): Result {
  const { findings, tasks } = lintProject(root);
  const error = findings.find(isError);
  if (error) throw new KelixError(describeFinding(error.file, error));
  return tasks ? ok(`${count(tasks, 'task')}, no errors`) : warn('it has no tasks yet. Add one with `kelix add`.');
}

const describeCopies = (paths: string[]): string =>
  `${count(paths.length, 'copy', 'copies')} of a prompt ${paths.length > 1 ? 'have' : 'has'} no edit of yours, so Kelix uses its own newest. You can delete ${some(paths, 5)}.`;

function payment({ name, account }: Agent): Result {
  const key = account?.keys.find((variable) => process.env[variable]);
  const loggedIn = account?.logins.some(existsSync);
  if (key?.includes('OAUTH')) return ok(`${name} uses the subscription token in ${key}`);
  if (key && loggedIn)
    return warn(`${name} has both ${key} and a login. Expect the API key to be billed; unset it to use the login.`);
  if (key) return ok(`${name} bills the API key in ${key}`);
  if (name === 'claude' && process.platform === 'darwin')
    return warn(
      'claude may fail to refresh a keychain login in the sandbox. Run `claude setup-token`, and set CLAUDE_CODE_OAUTH_TOKEN.',
    );
  if (loggedIn) return ok(`${name} uses your login`);
  return warn(
    `no key or login was found for ${name}, though a keychain may hold one. Set ${account?.keys[0]} or run \`${account?.login}\`; \`kelix doctor --live\` tries it.`,
  );
}

async function examineCluster({ root, config, checkout }: Project): Promise<Result> {
  const notices = await checkCluster(checkout, config);
  const machines = await machinesOn(root, config);
  if (machines.length === 0)
    notices.push(`No worker is connected. Start one with \`kelix worker --cluster ${config.cluster.url}\`.`);
  const text = `${config.cluster.url} has ${count(machines.length, 'worker')}. What follows is tried on this machine, and not on the workers.`;
  return notices.length ? warn([text, ...notices].join('\n')) : ok(text);
}

async function checkSandbox({ root, config, checkout }: Project): Promise<Result> {
  const { sandbox, warning } = await openSandbox(root, checkout.commonDir, config);
  const { network } = config.security;
  return sandbox
    ? ok(
        `${sandbox.name} confines agents, checks and setup; network: ${Array.isArray(network) ? some(network) || 'none' : network}`,
      )
    : warn(`${warning} The private repository, the gate, the secret scan and the tripwire still hold.`);
}

function policyLayer({ name, hooked }: Agent): Result {
  if (hooked === true) return ok(`${name} asks it before each command`);
  return warn(
    hooked
      ? `it answers what ${name} asks, but an agent need not ask. Only the sandbox holds for all`
      : `${name}, as it is started here, has no hook, so its commands are not checked`,
  );
}

function checkLive(request: ScratchRequest): Promise<Result> {
  return withScratchCopy(request, 'doctor', async ({ ask, path, folder }) => {
    request.progress?.begin('that the agent can edit a file');
    request.progress?.update('the agent is working');
    const { answer } = await ask(loadTemplate(request.root, 'doctor')).finally(request.progress?.end);
    if (!existsSync(join(path, 'kelix-doctor.txt')))
      throw new KelixError(
        `the agent answered but edited nothing, so it may lack permission to. See ${folder}/iter-001.log, and [agent] args.`,
      );
    return ok(`the agent can edit files (${describeSpend(totalOf([answer]))})`);
  });
}
