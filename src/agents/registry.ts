import { basename } from 'node:path';
import { configuredPath } from '../config/paths.ts';
import { ADAPTER_NAMES, type AdapterName, adapterNamed, type Config } from '../config/schema.ts';
import { ACCOUNTS, MODEL_KEYS } from '../sandbox/accounts.ts';
import { KelixError } from '../util/errors.ts';
import { findExecutable } from '../util/files.ts';
import { acp } from './adapters/acp.ts';
import { claude } from './adapters/claude.ts';
import { cmd } from './adapters/cmd.ts';
import { codex } from './adapters/codex.ts';
import { copilot } from './adapters/copilot.ts';
import { cursor } from './adapters/cursor.ts';
import { gemini } from './adapters/gemini.ts';
import { kiro } from './adapters/kiro.ts';
import { mock } from './adapters/mock.ts';
import { opencode } from './adapters/opencode.ts';
import { pi } from './adapters/pi.ts';
import { withGeminiHome } from './gemini-home.ts';
import type { Adapter, Agent, AgentSettings } from './types.ts';

const ADAPTERS: Record<AdapterName, { create: (settings: AgentSettings) => Adapter; program?: string }> = {
  kiro: { create: kiro, program: 'kiro-cli' },
  claude: { create: claude, program: 'claude' },
  codex: { create: codex, program: 'codex' },
  cursor: { create: cursor, program: 'cursor-agent' },
  gemini: { create: gemini, program: 'gemini' },
  opencode: { create: opencode, program: 'opencode' },
  copilot: { create: copilot, program: 'copilot' },
  pi: { create: pi, program: 'pi' },
  acp: { create: acp },
  cmd: { create: cmd },
  mock: { create: mock },
};

/** What a flag, a fleet's file or a fallback says in place of the config. */
export interface AgentChoice {
  agent?: string;
  model?: string;
}

/** Reads `name` or `name:model`. */
export const choiceOf = (entry: string): AgentChoice => ({
  agent: entry.split(':')[0],
  model: /:(.+)/.exec(entry)?.[1],
});

export function createAgent(root: string, whole: Config, choice: AgentChoice = {}): Agent {
  const { agent: config, security } = whole;
  const name = choice.agent ? adapterNamed(choice.agent) : config.adapter;
  // The model, arguments and executable in the config were written for its adapter, and would break another.
  const own = name === config.adapter ? config : { model: '', args: [], bin: '' };
  const model = choice.model ?? own.model;
  const args = [...(name === 'kiro' ? config.kiro_args : []), ...own.args];
  const bin = own.bin.includes('/') ? configuredPath(root, own.bin) : own.bin;
  const adapter = (own === config && replacesPreset(whole) ? cmd : ADAPTERS[name].create)({
    root,
    bin,
    command: config.command,
    args,
    model,
    mockDir: config.mock_dir,
    allowOverage: config.allow_overage,
    denyExtra: security.deny_extra,
    mcpServers: config.mcp_servers,
  });
  const cli = isOwnCommand(name) ? startedBy(adapter) : name;
  const account = ACCOUNTS[cli]?.(model);
  const named = [own === config ? config.command : '', ...args].join(' ').match(/\b[A-Z][A-Z0-9_]+\b/g) ?? [];
  return {
    ...(cli === 'gemini' ? withGeminiHome(adapter) : adapter),
    program: adapter.program && (bin || adapter.program),
    name,
    model,
    label: model ? `${name}:${model}` : name,
    account,
    keys: [...keysOf(name, account), ...named],
  };
}

const isOwnCommand = (name: string): boolean => /^(cmd|acp)\b/.test(name);

const keysOf = (name: string, account: Agent['account']): string[] =>
  account?.keys ?? (isOwnCommand(name) ? MODEL_KEYS : []);

/** A command of the owner's that starts a known CLI needs that CLI's login. */
const startedBy = ({ program = '' }: Adapter): AdapterName =>
  ADAPTER_NAMES.find((known) => ADAPTERS[known].program === basename(program)) ?? 'cmd';

/** Whether `agent.command` is meant for the configured preset, and not for a `cmd` or an `acp` that is named elsewhere. */
function replacesPreset({ agent: { adapter, command, fallback, escalate = '' }, review }: Config): boolean {
  const isTaken = [adapter, ...fallback, escalate, review.agent ?? ''].some(isOwnCommand);
  return command.trim() !== '' && adapter !== 'kiro' && adapter !== 'mock' && !isTaken;
}

/** The chosen agent, then those that stand in for it during a limit. All that are to run here must be installed. */
export function createAgents(root: string, config: Config, choice: AgentChoice = {}): [Agent, ...Agent[]] {
  const first = createAgent(root, config, choice);
  const others = config.agent.fallback.map((entry) => createAgent(root, config, choiceOf(entry)));
  if (!config.cluster.agents) for (const agent of [first, ...others]) requireInstalled(root, agent);
  return [first, ...others.filter(({ label }) => label !== first.label)];
}

export function requireInstalled(root: string, { program }: Agent): void {
  if (program && !findExecutable(program, root))
    throw new KelixError(
      `the agent's program ${program} was not found. Install it, or change [agent] in .kelix/kelix.toml.`,
    );
}

export const installedAgents = (): AdapterName[] =>
  Object.entries(ADAPTERS).flatMap(([name, { program }]) =>
    program && findExecutable(program) ? [name as AdapterName] : [],
  );
