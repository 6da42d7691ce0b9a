import { realpathSync } from 'node:fs';
import { installedAgents } from '../../agents/registry.ts';
import { importFile, specFile } from '../../commands/backlog/import.ts';
import { describeUnrunHook } from '../../commands/night/hooks.ts';
import { getsReview, initProject, installKiro, leaveOut, switchSandboxOff } from '../../commands/night/init.ts';
import { findRedLinters } from '../../commands/night/try-checks.ts';
import { detectChecks, detectLinters } from '../../config/ecosystems/detect.ts';
import { projectAt } from '../../config/ecosystems/files.ts';
import { column } from '../../config/ecosystems/table.ts';
import { configFile, loadConfig } from '../../config/load.ts';
import { PATHS } from '../../config/paths.ts';
import { ADAPTER_NAMES, type AdapterName, adapterNamed } from '../../config/schema.ts';
import { gitDirOf } from '../../git/checkout.ts';
import { openProject } from '../../project/project.ts';
import type { Row } from '../../report/terminal/row.ts';
import { whyNoSandbox } from '../../sandbox/sandbox.ts';
import { KelixError } from '../../util/errors.ts';
import { indent } from '../../util/text.ts';
import { choose, type } from '../terminal/ask.ts';
import { isInteractive, say } from '../terminal/output.ts';
import { openRounds } from '../terminal/progress.ts';
import { abortOnSignals } from '../terminal/signals.ts';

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
  const linters = verify.length ? detectLinters(projectAt(root), verify) : [];
  const written = initProject(root, adapter, verify, linters);
  say('ok', written.length ? `Wrote ${written.join(', ')} in ${root}` : 'Kelix is already set up here.');
  if (spec) say('ok', await importFile(root, spec));
  if (!gitDirOf(root))
    say('warn', 'This is not a git repository yet. Run `git init` and commit your files before `kelix run`.');
  const lacksSandbox = await offerNoSandbox(root);
  if (existing) return setUpAgain(root, existing, given);
  const passes = verify.length > 0 && !lacksSandbox && (await tryChecks(root, linters));
  showSettings(root, adapter);
  showNextSteps({ adapter, hasChecks: verify.length > 0, hasTasks: Boolean(spec), lacksSandbox, passes });
}

function setUpAgain(root: string, config: string, given: AdapterName | undefined): void {
  const forKiro = given === 'kiro' ? installKiro(root) : [];
  if (forKiro.length) say('ok', `Wrote for your own Kiro sessions: ${forKiro.join(', ')}`);
  if (given) say('info', `${config} was kept. To change the agent, edit [agent] adapter there.`);
}

/** Says whether those that are left pass. */
async function tryChecks(root: string, linters: string[]): Promise<boolean> {
  const { progress, printAbove, close } = await openRounds();
  say('dim', 'Ctrl-C skips the trial of your checks that follows.');
  let passes = true;
  const tell = (tone: Row['tone'], text: string) => {
    passes &&= tone !== 'fail';
    printAbove([{ tone, text }]);
  };
  try {
    const project = await openProject(root);
    const red = await findRedLinters({ ...project, signal: abortOnSignals(), progress }, linters, tell);
    if (red.length) leaveOut(root, red);
    const hook = describeUnrunHook(project.checkout, project.config.verify.commands);
    if (hook) tell('warn', hook);
    return passes;
  } catch (error) {
    if (!(error instanceof KelixError)) throw error;
    tell('warn', `The checks were not tried: ${error.message}`);
    return false;
  } finally {
    close();
  }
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

function showSettings(root: string, adapter: AdapterName): void {
  const { verify, worktree } = loadConfig(root);
  const review = getsReview(adapter)
    ? 'on, with tests by the reviewer. That costs one more agent call for each task'
    : 'off, so no work will be called clear. Set `[review] tests = true` if your agent can follow a prompt';
  const lines = [
    `Agent:  ${adapter}`,
    `Checks: ${verify.commands.join(', ') || 'none found'}`,
    `Setup:  ${worktree.setup?.join(', ') ?? 'none needed so far'}`,
    `Review: ${review}`,
  ];
  say('plain', `\n${indent(lines.join('\n'))}\n`);
  if (adapter === 'kiro')
    say('dim', 'Run `kelix init --agent kiro` once more to use Kelix from your own Kiro sessions too.\n');
}

function showNextSteps(
  project: { adapter: AdapterName } & Record<'hasChecks' | 'hasTasks' | 'lacksSandbox' | 'passes', boolean>,
): void {
  const { adapter, hasChecks, hasTasks, lacksSandbox, passes } = project;
  const needsInstall = !['acp', 'cmd', 'mock'].includes(adapter) && !installedAgents().includes(adapter);
  const steps = [
    lacksSandbox && 'Set the sandbox up, as said above.',
    (adapter === 'cmd' || adapter === 'acp') && `Set [agent] command in ${PATHS.config}.`,
    needsInstall && `Install ${adapter}'s CLI, which is not on your PATH.`,
    !hasChecks && `Set [verify] commands in ${PATHS.config}.`,
    !passes && 'Run `kelix doctor`, which tries the checks.',
    !hasTasks && `Add tasks with \`kelix add "…"\`, or write them into ${PATHS.backlog}.`,
    `Run \`kelix run\`. A merge of its work commits ${PATHS.kelix}/ too, unless git ignores it.`,
  ].filter(Boolean);
  say('heading', 'Next');
  say('plain', steps.map((step, index) => `  ${index + 1}. ${step}`).join('\n'));
}
