import type { Command } from 'commander';
import type { Retry } from '../../../commands/backlog/retry.ts';
import { addGrants, define, RUN_ID } from '../../command.ts';

export function addRetry(program: Command): void {
  const spec = {
    usage: 'retry <task>',
    summary: 'unblock a task, or ask for a change to a finished one',
    details:
      'With --allow or --waive-proof, and no note, the next run takes the refused attempt to the gate without calling an agent.',
    examples: ['kelix retry T3', 'kelix retry T3 --note "Use the v2 endpoint"', 'kelix retry T3 --allow check.sh'],
  };
  const command = define<Retry>(program, spec, async (root, options, [id = '']) => {
    const [{ retryTask }, { say }] = await Promise.all([
      import('../../../commands/backlog/retry.ts'),
      import('../../terminal/output.ts'),
    ]);
    say('ok', await retryTask(root, id, options));
  })
    .option('--note <text>', 'what the next attempt should know, or what to change in a finished task')
    .option(...RUN_ID);
  addGrants(command);
}
