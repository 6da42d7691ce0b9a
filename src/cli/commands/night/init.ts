import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addInit(program: Command): void {
  const spec = {
    usage: 'init',
    summary: 'set Kelix up in this repository',
    details:
      'Writes .kelix/, with the checks and the agent that it finds. It never overwrites a file. In a subfolder with checks of its own, and no .kelix above it, that folder becomes the project.',
    examples: ['kelix init', 'kelix init --agent claude'],
  };
  define<{ agent?: string; fromSpec?: string; here?: boolean; path?: string }>(program, spec, async (root, options) => {
    const { folderToSetUp, setUp } = await import('../../setup.ts');
    await setUp(folderToSetUp(root, options), options.agent, options.fromSpec);
  })
    .option('--here', 'make this folder of a monorepo a project of its own')
    .option('--agent <name>', 'kiro, claude, codex, cursor, gemini, opencode, cmd or mock')
    .option('--from-spec <name>', 'also import the tasks of this Kiro spec');
}
