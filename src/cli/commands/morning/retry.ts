import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addRetry(program: Command): void {
  const spec = {
    usage: 'retry <task>',
    summary: 'unblock a task, and answer its question',
    examples: ['kelix retry T3', 'kelix retry T3 --note "Use the v2 endpoint"'],
  };
  define<{ note?: string }>(program, spec, async (root, { note }, [id = '']) => {
    const [{ retryTask }, { say }] = await Promise.all([
      import('../../../commands/backlog/tasks.ts'),
      import('../../terminal/output.ts'),
    ]);
    say('ok', await retryTask(root, id, note));
  }).option('--note <text>', 'what the next attempt should know');
}
