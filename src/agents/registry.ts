import { KelixError } from '../base/errors.ts';
import { findExecutable } from '../base/files.ts';
import type { AdapterName, Config } from '../config/schema.ts';
import { cmd } from './cmd.ts';
import { kiro } from './kiro.ts';
import { mock } from './mock.ts';
import type { Adapter, Agent, AgentSettings } from './types.ts';

const ADAPTERS: Partial<Record<AdapterName, (settings: AgentSettings) => Adapter>> = { kiro, cmd, mock };

export function createAgent(root: string, { agent }: Config): Agent {
  const name = agent.adapter;
  const settings = {
    adapter: name,
    root,
    command: agent.command,
    args: name === 'kiro' ? agent.kiro_args : [],
    mockDir: agent.mock_dir,
  };
  return { name, ...(ADAPTERS[name] ?? cmd)(settings) };
}

export function requireInstalled(agent: Agent, root: string): void {
  if (!agent.program || findExecutable(agent.program, root)) return;
  throw new KelixError(
    `the agent's program ${agent.program} was not found. Install it, or change [agent] in .kelix/kelix.toml.`,
  );
}

export const installedAgents = (): AdapterName[] => (findExecutable('kiro-cli') ? ['kiro'] : []);
