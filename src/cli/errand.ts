import { createAgents } from '../agents/registry.ts';
import { loadConfig } from '../config/load.ts';
import type { ErrandRequest } from '../loop/errand.ts';
import { say, warn } from './output.ts';
import { abortOnSignals } from './signals.ts';

/** For a command that calls an agent outside a run. */
export function errandIn(root: string, doing: string): ErrandRequest {
  const config = loadConfig(root);
  createAgents(root, config);
  return { root, config, signal: abortOnSignals(), warn, onAsk: () => say('progress', doing) };
}
