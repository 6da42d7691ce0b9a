import type { Command } from 'commander';
import type { PrOptions } from '../../../commands/pulls/pr.ts';
import { define, REMOTE, RUN_ID } from '../../command.ts';

export function addPr(program: Command): void {
  const spec = {
    usage: 'pr',
    summary: 'push a run, and open or update its pull request',
    details:
      "What it pushes has passed your checks. It never pushes the base branch, and never replaces another's commits.",
    examples: ['kelix pr', 'kelix pr --per-task --draft', 'kelix pr --per-task --dry-run'],
  };
  define<PrOptions>(program, spec, async (root, options) => {
    const [{ openPulls }, { openTerminal }, { say }] = await Promise.all([
      import('../../../commands/pulls/pr.ts'),
      import('../../terminal/by-day.ts'),
      import('../../terminal/output.ts'),
    ]);
    await openPulls(root, options, openTerminal(), (text) => say('ok', text));
  })
    .option('--per-task', 'one for each task, stacked only where a task needs another')
    .option('--no-per-task', 'one for the whole run, although the last call made one for each task')
    .option('--draft', 'open new ones as drafts')
    .option('--dry-run', 'run the checks and say what would be pushed, but push nothing')
    .option(...REMOTE)
    .option(...RUN_ID);
}
