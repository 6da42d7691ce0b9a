import type { Command } from 'commander';
import type { DropOptions } from '../../../commands/morning/drop.ts';
import { define, RUN_ID } from '../../command.ts';

export function addDrop(program: Command): void {
  const spec = {
    usage: 'drop <task>',
    summary: "take a task's commits off the run branch",
    details:
      'The commits after them must pass your checks again. The work stays reachable, and the task is not done again until you retry it.',
    examples: ['kelix drop T2', 'kelix drop T2 --with-dependents'],
  };
  define<DropOptions>(program, spec, async (root, options, [id = '']) => {
    const [{ dropTask }, { openTerminal }, { say }] = await Promise.all([
      import('../../../commands/morning/drop.ts'),
      import('../../terminal/by-day.ts'),
      import('../../terminal/output.ts'),
    ]);
    say('ok', await dropTask(root, id, options, openTerminal()));
  })
    .option('--with-dependents', 'also drop the tasks that need it')
    .option(...RUN_ID);
}
