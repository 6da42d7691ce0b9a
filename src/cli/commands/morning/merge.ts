import type { Command } from 'commander';
import type { MergeOptions } from '../../../commands/merge/command.ts';
import { define, RUN_ID } from '../../command.ts';

export function addMerge(program: Command): void {
  const spec = {
    usage: 'merge',
    summary: "take a run's work into your branch",
    details:
      'It also brings your .kelix files up to date, and merges the backlog by task. Other uncommitted work stays as it is.',
    examples: ['kelix merge', 'kelix merge --squash'],
  };
  define<MergeOptions>(program, spec, async (root, options) => {
    const [{ mergeForOwner }, { openTerminal }, { say }] = await Promise.all([
      import('../../../commands/merge/command.ts'),
      import('../../terminal/by-day.ts'),
      import('../../terminal/output.ts'),
    ]);
    say('ok', await mergeForOwner(root, options, openTerminal()));
  })
    .option('--squash', 'make one commit of it')
    .option('--force', 'also take tasks whose own pull requests are still open')
    .option(...RUN_ID);
}
