import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addInit(program: Command): void {
  const spec = {
    usage: 'init',
    summary: 'set Kelix up in this repository',
    details: 'Writes .kelix/, with the checks and the agent that it finds. It never overwrites a file.',
    examples: ['kelix init', 'kelix init --agent claude'],
  };
  define<{ agent?: string; fromSpec?: string }>(program, spec, async (root, options) =>
    (await import('../../setup.ts')).setUp(root, options.agent, options.fromSpec),
  )
    .option('--agent <name>', 'kiro, claude, codex, cursor, gemini, opencode, cmd or mock')
    .option('--from-spec <name>', 'also import the tasks of this Kiro spec');
}
