import { createAgents } from '../../agents/registry.ts';
import type { ScratchRequest } from '../../commands/scratch-copy.ts';
import { openProject } from '../../project/project.ts';
import { narrate } from '../../report/terminal/narrate.ts';
import { print, say } from '../terminal/output.ts';
import { abortOnSignals } from '../terminal/signals.ts';

/** For a command that calls an agent outside a run. */
export async function agentRequest(root: string, doing: string): Promise<ScratchRequest> {
  const project = await openProject(root);
  createAgents(root, project.config);
  return {
    ...project,
    signal: abortOnSignals(),
    listener: (event) => print(narrate(event), process.stderr),
    onAsk: () => say('progress', doing),
  };
}
