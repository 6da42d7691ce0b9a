import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { Policy } from '../policy/policy.ts';
import type { RunOptions } from '../run/start/preflight.ts';
import { define, wholeNumber } from './command.ts';
import { withNightOptions } from './limits.ts';

export const MORE = [addFleet, addWorker, addPrime, addWatch, addDoctor, addPolicy, addMcp, addDemo];

type FleetFlags = RunOptions & { config?: string; agents?: number; detach?: boolean };

function addFleet(program: Command): void {
  const spec = {
    usage: 'fleet',
    summary: 'run several agents at once, onto one branch',
    details:
      'It is the loop and the gate of `kelix run`. Each commit is checked on top of all the others. --max-iterations counts for each worker.',
    examples: ['kelix fleet --agents 4', 'kelix fleet --config .kelix/fleet.toml'],
  };
  const command = define<FleetFlags>(program, spec, async (root, options) => {
    const [{ preflight }, { detachNight, runNight }, { loadFleet }] = await Promise.all([
      import('../run/start/preflight.ts'),
      import('./actions/night.ts'),
      import('../run/fleet/config.ts'),
    ]);
    if (options.detach) return detachNight(root);
    return runNight(await preflight(root, options, loadFleet(root, options.config, options.agents)), 'fleet');
  })
    .option('--agents <n>', 'this many builders, in place of those in the file', wholeNumber(1, 64))
    .option('--config <file>', 'the fleet file (default: .kelix/fleet.toml)');
  withNightOptions(command);
}

interface WorkerFlags {
  cluster: string;
  slots?: number;
  credentials?: string;
  ca?: string;
  insecure?: boolean;
}

function addWorker(program: Command): void {
  const spec = {
    usage: 'worker',
    summary: "run other machines' checks and agents here",
    details:
      'It takes jobs from a NATS server, for every project whose [cluster] names that. It needs no checkout, and uses the sandbox, the logins and the keys of this machine.',
    examples: [
      'kelix worker --cluster nats://localhost:4222',
      'kelix worker --cluster tls://build1:4222 --credentials ~/kelix.token --ca ~/ca.pem --slots 4',
    ],
    needsProject: false,
  };
  define<WorkerFlags>(program, spec, async (_, { cluster: url, slots = 1, insecure = false, ...files }) => {
    const [{ serve }, { Halt }, { say }, { haltOnSignals }] = await Promise.all([
      import('../cluster/machine/machine.ts'),
      import('../project/halt.ts'),
      import('./terminal/output.ts'),
      import('./terminal/signals.ts'),
    ]);
    const [credentials, ca] = [files.credentials, files.ca].map((path) => path && resolve(path));
    const halt = new Halt();
    haltOnSignals(halt, (text) => say('warn', text), 'the jobs under way');
    await serve({ access: { url, credentials, ca, insecure, spell: (flag) => `--${flag}` }, slots, halt, tell: say });
  })
    .requiredOption('--cluster <url>', 'the NATS server')
    .option('--slots <n>', 'how many jobs to run at once (default: 1)', wholeNumber(1, 64))
    .option(
      '--credentials <path>',
      'a file with a token, user:password or NATS credentials, or a folder with the file "token" (default: $KELIX_CLUSTER_CREDENTIALS)',
    )
    .option('--ca <file>', "the certificate that signed the server's")
    .option('--insecure', 'go without credentials and TLS, although the server is not on loopback');
}

function addPrime(program: Command): void {
  const spec = {
    usage: 'prime',
    summary: "make, refresh or drop a run's primed base",
    details: 'A live run does what you ask before its next iteration.',
    examples: ['kelix prime && kelix run --prime', 'kelix prime --rebase', 'kelix prime --expire'],
  };
  define<{ rebase?: boolean; expire?: boolean }>(program, spec, async (root, { rebase, expire }) =>
    (await import('./actions/priming.ts')).prime(root, rebase ? 'rebase' : expire ? 'expire' : undefined),
  )
    .option('--rebase', 'bring the base up to date with what has landed')
    .addOption(new Option('--expire', 'drop the base, so that a new one is made').conflicts('rebase'));
}

function addWatch(program: Command): void {
  const spec = {
    usage: 'watch',
    summary: 'follow a run as it happens',
    details: 'Ctrl-C ends the watching, not the run.',
    examples: ['kelix run --detach && kelix watch'],
  };
  define<{ runId?: string }>(program, spec, async (root, { runId }) =>
    (await import('./actions/watching.ts')).watch(root, runId),
  ).option('--run-id <id>', 'the run to follow (default: the live one)');
}

function addDoctor(program: Command): void {
  const spec = {
    usage: 'doctor',
    summary: 'check that a night would work',
    details:
      'Looks at git, the config, the backlog, the agent and its guards, and runs setup and your checks in a scratch worktree. It spends no tokens without --live.',
    examples: ['kelix doctor', 'kelix doctor --live'],
  };
  define<{ live?: boolean; json?: boolean }>(program, spec, async (root, options) =>
    (await import('./actions/doctor.ts')).runDoctor(root, options),
  )
    .option('--live', 'also make one small agent call, to see that it can edit')
    .option('--json', 'print JSON');
}

function addPolicy(program: Command): void {
  const policy = program.command('policy').summary('ask the command policy about a command');
  const spec = {
    usage: 'check <command...>',
    summary: 'say whether an agent may run a command',
    details: 'Exits 0 if it is allowed, and 1 with the reason if not. The command is only read, never run.',
    examples: ['kelix policy check "git push --force"'],
  };
  define(policy, spec, async (root, _, words) => {
    const [{ reasonToDeny, policyOf }, { loadConfig }, { shellQuote }, { say }] = await Promise.all([
      import('../policy/policy.ts'),
      import('../config/load.ts'),
      import('../util/text.ts'),
      import('./terminal/output.ts'),
    ]);
    const reason = reasonToDeny(
      words.map((word) => (words.length > 1 ? shellQuote(word) : word)).join(' '),
      policyOf(root, loadConfig(root)),
    );
    say(reason ? 'fail' : 'ok', reason ? `Denied: ${reason}.` : 'Allowed.');
    return reason ? 1 : 0;
  }).allowUnknownOption();

  // A run passes its rules, and turns exit 3 into 2. Without them it is a hook for the owner's own sessions.
  policy.command('hook [rules]', { hidden: true }).action(async (rules: string | undefined) => {
    const [{ answerHook }, { text }] = await Promise.all([
      import('../policy/hook.ts'),
      import('node:stream/consumers'),
    ]);
    const given = rules ? JSON.parse(Buffer.from(rules, 'base64url').toString()) : { policy: await policyHere() };
    const denial = answerHook(given, await text(process.stdin));
    if (!denial) return;
    process.stderr.write(
      `Kelix's command policy denies this, since ${denial.reason}. Do not try another way to do the same.\n`,
    );
    process.exitCode = rules ? 3 : 2;
  });
}

async function policyHere(): Promise<Policy> {
  const [{ policyOf }, { loadConfig }, { findRoot }] = await Promise.all([
    import('../policy/policy.ts'),
    import('../config/load.ts'),
    import('../config/paths.ts'),
  ]);
  const root = findRoot('.');
  return policyOf(root, loadConfig(root));
}

function addMcp(program: Command): void {
  const spec = {
    usage: 'mcp',
    summary: 'serve this project to an MCP client, over stdio',
    examples: ['claude mcp add kelix -- kelix mcp'],
  };
  define(program, spec, async (root) => (await import('../mcp/server.ts')).serveMcp(root));
}

function addDemo(program: Command): void {
  const spec = {
    usage: 'demo',
    summary: 'watch a short night in a scratch project',
    details:
      'The loop, the gate and the tests are real, and the agent is scripted. It needs no key and no network. With --path, the scratch project is made inside that folder, which must exist.',
    examples: ['kelix demo'],
  };
  define<{ path?: string }>(program, spec, async (_, { path }) => {
    const [{ makeDemoProject }, { preflight }, { runNight }, { say }] = await Promise.all([
      import('../commands/more/demo.ts'),
      import('../run/start/preflight.ts'),
      import('./actions/night.ts'),
      import('./terminal/output.ts'),
    ]);
    const root = await makeDemoProject(path);
    say('heading', 'A night with Kelix, in a few seconds');
    say(
      'plain',
      'The agent and its reviewer are scripted: no model is called. The loop, git and the tests are real.\nWatch iteration 2, where the agent says that the tests pass and they do not,\nand iteration 4, where a weak test passes and the reviewer finds it out.\n',
    );
    const code = await runNight(await preflight(root, {}), 'demo');
    say('plain', `\nTo try these commands, go to the scratch project:\n  cd ${root}`);
    return code;
  });
}
