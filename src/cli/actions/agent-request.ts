import { createAgents } from '../../agents/registry.ts';
import type { ScratchRequest } from '../../commands/scratch-copy.ts';
import { loadConfig } from '../../config/load.ts';
import { narrate } from '../../report/terminal/narrate.ts';
import { print, say } from '../terminal/output.ts';
import { abortOnSignals } from '../terminal/signals.ts';

/** For a command that calls an agent outside a run. */
export function agentRequest(root: string, doing: string): ScratchRequest {
  const config = loadConfig(root);
  createAgents(root, config);
  return {
    root,
    config,
    signal: abortOnSignals(),
    listener: (event) => print(narrate(event), process.stderr),
    onAsk: () => say('progress', doing),
  };
}
