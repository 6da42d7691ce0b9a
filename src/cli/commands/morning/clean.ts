import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addClean(program: Command): void {
  const spec = {
    usage: 'clean',
    summary: 'remove what merged and discarded runs left',
    details: 'That is their branches, attempts and private repositories. Their journals and logs in .kelix/runs stay.',
    examples: ['kelix clean', 'kelix clean --force'],
  };
  define<{ force?: boolean; runId?: string }>(program, spec, async (root, { force = false, runId }) => {
    const [{ cleanRuns }, { say }] = await Promise.all([
      import('../../../commands/morning/clean.ts'),
      import('../../terminal/output.ts'),
    ]);
    const results = await cleanRuns(root, force, runId);
    for (const { id, removed, why } of results)
      say(removed ? 'ok' : 'info', `${removed ? 'Cleaned up' : 'Kept'} run ${id}: ${why}`);
    if (results.length === 0) say('ok', 'There is nothing to clean up.');
  })
    .option('--force', 'also remove unmerged runs and dropped work')
    .option('--run-id <id>', 'only this run');
}
