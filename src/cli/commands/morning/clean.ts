import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addClean(program: Command): void {
  const spec = {
    usage: 'clean',
    summary: 'remove what merged and discarded runs left',
    details: 'That is their branches, attempts and private repositories. Their journals and logs in .kelix/runs stay.',
    examples: ['kelix clean', 'kelix clean --force'],
  };
  define<{ force?: boolean }>(program, spec, async (root, { force = false }) => {
    const [{ cleanRuns }, { say }] = await Promise.all([
      import('../../../commands/clean.ts'),
      import('../../terminal/output.ts'),
    ]);
    const results = await cleanRuns(root, force);
    for (const { id, removed, why } of results)
      say(removed ? 'ok' : 'info', `${removed ? 'Cleaned up' : 'Kept'} run ${id}: ${why}`);
    if (results.length === 0) say('ok', 'There is nothing to clean up.');
  }).option('--force', 'also remove unmerged runs, and with them their work');
}
