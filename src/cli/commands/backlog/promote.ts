import type { Command } from 'commander';
import { KelixError } from '../../../util/errors.ts';
import { define } from '../../command.ts';

export function addPromote(program: Command): void {
  const spec = {
    usage: 'promote [task...]',
    summary: 'make proposed tasks ready',
    examples: ['kelix promote T4 T5', 'kelix promote --all'],
  };
  define<{ all?: boolean }>(program, spec, async (root, { all = false }, ids) => {
    if (all === ids.length > 0) throw new KelixError('either name the tasks to promote, or give --all.');
    const [{ promoteTasks }, { say }] = await Promise.all([
      import('../../../commands/backlog/tasks.ts'),
      import('../../terminal/output.ts'),
    ]);
    const lines = await promoteTasks(root, ids);
    for (const line of lines) say('ok', line);
    if (lines.length === 0) say('info', all ? 'No task is proposed.' : 'Nothing was changed: that is ready already.');
  }).option('--all', 'every proposed task');
}
