import type { Command } from 'commander';
import { define } from '../command.ts';

export function addInit(program: Command): void {
  const spec = {
    usage: 'init',
    summary: 'set Kelix up in this repository',
    details: 'Writes .kelix/, with the checks and the agent that it finds. It never overwrites a file.',
    examples: ['kelix init', 'kelix init --agent claude'],
  };
  define<{ agent?: string }>(program, spec, async (root, options) =>
    (await import('../setup.ts')).setUp(root, options.agent),
  ).option('--agent <name>', 'kiro, claude, codex, cursor, gemini, opencode, cmd or mock');
}
