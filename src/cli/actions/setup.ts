import { realpathSync } from 'node:fs';
import { installedAgents } from '../../agents/registry.ts';
import { importFile, specFile } from '../../commands/backlog/import.ts';
import { getsReview, initProject, installKiro, switchSandboxOff } from '../../commands/night/init.ts';
import { detectChecks, detectSetup } from '../../config/ecosystems/detect.ts';
import { projectAt } from '../../config/ecosystems/files.ts';
import { junitAdvice } from '../../config/ecosystems/junit.ts';
import { column } from '../../config/ecosystems/table.ts';
import { configFile, loadConfig } from '../../config/load.ts';
import { PATHS } from '../../config/paths.ts';
import { ADAPTER_NAMES, type AdapterName, adapterNamed } from '../../config/schema.ts';
import { gitDirOf } from '../../git/checkout.ts';
import { whyNoSandbox } from '../../sandbox/sandbox.ts';
import { KelixError } from '../../util/errors.ts';
import { choose, type } from '../terminal/ask.ts';
import { isInteractive, say } from '../terminal/output.ts';

export function folderToSetUp(root: string, { here, path = '.' }: { here?: boolean; path?: string }): string {
  const folder = realpathSync(path);
  const project = projectAt(folder);
  const isOwnProject = !configFile(root) && column('manifests').some(project.has) && detectChecks(project).length > 0;
  return here || isOwnProject ? folder : root;
}

/** Runs `kelix init`. It asks questions only on a terminal. */
export async function setUp(root: string, named: string | undefined, specName: string | undefined): Promise<void> {
  const spec = specName && specFile(root, specName);
  const given = named === undefined ? undefined : adapterNamed(named);
  const existing = configFile(root);
  const adapter = given ?? (existing ? 'cmd' : await chooseAgent(spec ? 'kiro' : undefined));
  const verify = existing ? [] : await chooseChecks(root);
  writeProjectFiles(root, adapter, verify);
  if (spec) say('ok', await importFile(root, spec));
  if (!gitDirOf(root))
    say('warn', 'This is not a git repository yet. Run `git init` and commit your files before `kelix run`.');
  const lacksSandbox = await offerNoSandbox(root);
  if (existing) {
    if (given) say('info', `${existing} was kept. To change the agent, edit [agent] adapter there.`);
    return;
  }
  showSettings(root, adapter, verify);
  showNextSteps({ adapter, hasChecks: verify.length > 0, hasTasks: Boolean(spec), lacksSandbox });
}

async function chooseAgent(fallback: AdapterName | undefined): Promise<AdapterName> {
  const installed = installedAgents();
  if (isInteractive()) {
    const hints: Partial<Record<AdapterName, string>> = {
      acp: 'any agent that speaks ACP',
      cmd: 'any command of yours',
      mock: 'scripts, for testing',
    };
    const options = ADAPTER_NAMES.map((value) => ({
      value,
      label: `${value} (${hints[value] ?? (installed.includes(value) ? 'installed' : 'not installed')})`,
    }));
    return choose('Which agent should Kelix run?', options, installed[0] ?? 'kiro');
  }
  const found = installed[0] ?? fallback;
  if (found) return found;
  throw new KelixError(`no agent was found on PATH. Name one with --agent: ${ADAPTER_NAMES.join(', ')}.`);
}

async function chooseChecks(root: string): Promise<string[]> {
  const commands = detectChecks(projectAt(root));
  if (commands.length || !isInteractive()) return commands;
  const typed = await type('Which command checks your project? Leave it empty to set it later.', 'make test');
  return typed ? [typed] : [];
}

/** Says whether a sandbox is still needed and missing. */
async function offerNoSandbox(root: string): Promise<boolean> {
  // A config that cannot be read is for `doctor` to explain.
  const problem = await Promise.resolve(root)
    .then(loadConfig)
    .then((config) => whyNoSandbox(root, config))
    .catch(() => undefined);
  if (!problem) return false;
  say('warn', `No run can start yet. ${problem}\n`);
  if (!isInteractive() || process.env.KELIX_SANDBOX) return true;
  const choices = [
    { value: 'keep', label: 'No, I will set the sandbox up' },
    { value: 'off', label: 'Yes, write sandbox = "off"' },
  ];
  if ((await choose('Go without a sandbox?', choices, 'keep')) === 'keep') return true;
  say('ok', `The sandbox is off in ${switchSandboxOff(root)}.`);
  return false;
}

function writeProjectFiles(root: string, adapter: AdapterName, verify: string[]): void {
  const written = initProject(root, adapter, verify);
  const what = written.length === 1 ? written[0] : `${written.length} files`;
  say('ok', written.length ? `Wrote ${what} in ${root}/${PATHS.kelix}` : 'Kelix is already set up here.');
  const aboutReview = getsReview(adapter)
    ? 'Review is on, with tests by the reviewer. That costs one more agent call for each task.'
    : 'Review is off, so no work will be called clear. Set `[review] tests = true` if your agent can follow a prompt.';
  if (written.includes(PATHS.config)) say('info', aboutReview);
  const forKiro = adapter === 'kiro' ? installKiro(root) : [];
  if (forKiro.length) say('ok', `Wrote for Kiro: ${forKiro.join(', ')}`);
}

function showSettings(root: string, adapter: AdapterName, verify: string[]): void {
  const lines = [
    `  Agent:  ${adapter}`,
    `  Checks: ${verify.join(', ') || 'none found'}`,
    `  Setup:  ${detectSetup(projectAt(root), verify).join(', ') || 'none needed so far'}`,
  ];
  say('plain', `${lines.join('\n')}\n`);
  if (verify.length) say('dim', `If some of your tests always fail, ${junitAdvice(projectAt(root), verify)}\n`);
}

function showNextSteps(
  project: { adapter: AdapterName } & Record<'hasChecks' | 'hasTasks' | 'lacksSandbox', boolean>,
): void {
  const { adapter, hasChecks, hasTasks, lacksSandbox } = project;
  const needsInstall = !['acp', 'cmd', 'mock'].includes(adapter) && !installedAgents().includes(adapter);
  const steps = [
    lacksSandbox && 'Set the sandbox up, as said above.',
    (adapter === 'cmd' || adapter === 'acp') && `Set [agent] command in ${PATHS.config}.`,
    !hasChecks && `Set [verify] commands in ${PATHS.config}.`,
    !hasTasks && `Write tasks into ${PATHS.backlog}, or use \`kelix add\`, \`plan\` or \`import\`.`,
    needsInstall && `Install ${adapter}'s CLI, which is not on your PATH.`,
    `Commit ${PATHS.kelix}/, or have git ignore it.`,
    'Run `kelix doctor`, then `kelix run`.',
  ].filter(Boolean);
  say('heading', 'Next');
  say('plain', steps.map((step, index) => `  ${index + 1}. ${step}`).join('\n'));
}
