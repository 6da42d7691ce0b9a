import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { KelixError } from '../base/errors.ts';
import { findExecutable } from '../base/files.ts';
import { type AdapterName, adapterNamed, type Config } from '../config/schema.ts';
import { claude, claudeAccount } from './adapters/claude.ts';
import { cmd } from './adapters/cmd.ts';
import { codex, codexAccount } from './adapters/codex.ts';
import { cursor, cursorAccount } from './adapters/cursor.ts';
import { gemini, geminiAccount } from './adapters/gemini.ts';
import { kiro, kiroAccount } from './adapters/kiro.ts';
import { mock } from './adapters/mock.ts';
import { opencode, opencodeAccount } from './adapters/opencode.ts';
import type { Account, Adapter, Agent, AgentSettings } from './types.ts';

const ADAPTERS: Record<
  AdapterName,
  { create: (settings: AgentSettings) => Adapter; account?: (model: string) => Account; program?: string }
> = {
  kiro: { create: kiro, account: kiroAccount, program: 'kiro-cli' },
  claude: { create: claude, account: claudeAccount, program: 'claude' },
  codex: { create: codex, account: codexAccount, program: 'codex' },
  cursor: { create: cursor, account: cursorAccount, program: 'cursor-agent' },
  gemini: { create: gemini, account: geminiAccount, program: 'gemini' },
  opencode: { create: opencode, account: opencodeAccount, program: 'opencode' },
  cmd: { create: cmd },
  mock: { create: mock },
};

/** What a flag, a fleet's file or a fallback says in place of the config. */
export interface AgentChoice {
  agent?: string;
  model?: string;
}

export function createAgent(root: string, { agent: config }: Config, choice: AgentChoice = {}): Agent {
  const name = choice.agent ? adapterNamed(choice.agent) : config.adapter;
  // The model, arguments and executable in the config were written for its adapter, and would break another.
  const own = name === config.adapter ? config : { model: '', args: [], bin: '' };
  const model = choice.model ?? own.model;
  const args = [...(name === 'kiro' ? config.kiro_args : []), ...own.args];
  const overridden =
    own === config &&
    config.command.trim() !== '' &&
    name !== 'kiro' &&
    name !== 'mock' &&
    !config.fallback.includes('cmd');
  const adapter = (overridden ? cmd : ADAPTERS[name].create)({
    root,
    command: config.command,
    args,
    model,
    mockDir: config.mock_dir,
    allowOverage: config.allow_overage,
  });
  const bin = own.bin.includes('/') ? resolve(root, own.bin.replace(/^~(?=\/)/, homedir())) : own.bin;
  return {
    ...adapter,
    program: adapter.program && (bin || adapter.program),
    name,
    model,
    label: model ? `${name}:${model}` : name,
    account: ADAPTERS[name].account?.(model),
  };
}

/** The chosen agent, then those that stand in for it during a limit. All are checked to be installed. */
export function createAgents(root: string, config: Config, choice: AgentChoice = {}): [Agent, ...Agent[]] {
  const first = createAgent(root, config, choice);
  const others = config.agent.fallback.map((entry) =>
    createAgent(root, config, { agent: entry.split(':')[0], model: /:(.+)/.exec(entry)?.[1] }),
  );
  for (const { program } of [first, ...others]) {
    if (program && !findExecutable(program, root))
      throw new KelixError(
        `the agent's program ${program} was not found. Install it, or change [agent] in .kelix/kelix.toml.`,
      );
  }
  return [first, ...others.filter(({ label }) => label !== first.label)];
}

export const installedAgents = (): AdapterName[] =>
  Object.entries(ADAPTERS).flatMap(([name, { program }]) =>
    program && findExecutable(program) ? [name as AdapterName] : [],
  );
