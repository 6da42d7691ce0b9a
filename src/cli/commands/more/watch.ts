import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addWatch(program: Command): void {
  const spec = {
    usage: 'watch',
    summary: 'follow a run as it happens',
    details: 'Ctrl-C ends the watching, not the run.',
    examples: ['kelix run --detach && kelix watch'],
  };
  define<{ runId?: string }>(program, spec, async (root, { runId }) =>
    (await import('../../watching.ts')).watch(root, runId),
  ).option('--run-id <id>', 'the run to follow (default: the live one)');
}
