import type { Command } from 'commander';
import { define, RUN_ID } from '../../command.ts';

export function addMerge(program: Command): void {
  const spec = {
    usage: 'merge',
    summary: "take a run's work into your branch",
    details:
      'It also brings your .kelix files up to date, and merges the backlog by task. Other uncommitted work stays as it is.',
    examples: ['kelix merge', 'kelix merge --squash'],
  };
  define<{ squash?: boolean; runId?: string }>(program, spec, async (root, { squash = false, runId }) => {
    const [{ mergeForOwner }, { openTerminal }, { say }] = await Promise.all([
      import('../../../commands/merge/command.ts'),
      import('../../terminal/by-day.ts'),
      import('../../terminal/output.ts'),
    ]);
    say('ok', await mergeForOwner(root, runId, squash, openTerminal()));
  })
    .option('--squash', 'make one commit of it')
    .option(...RUN_ID);
}
