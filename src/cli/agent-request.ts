import { createAgents } from '../agents/registry.ts';
import type { ErrandRequest } from '../commands/scratch-copy.ts';
import { loadConfig } from '../config/load.ts';
import { say, warn } from './terminal/output.ts';
import { abortOnSignals } from './terminal/signals.ts';

/** For a command that calls an agent outside a run. */
export function errandIn(root: string, doing: string): ErrandRequest {
  const config = loadConfig(root);
  createAgents(root, config);
  return { root, config, signal: abortOnSignals(), warn, onAsk: () => say('progress', doing) };
}
