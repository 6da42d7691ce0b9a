import type { Command } from 'commander';
import { define, RUN_ID } from '../../command.ts';

export function addStatus(program: Command): void {
  const spec = {
    usage: 'status',
    summary: 'show the run, and what needs you',
    examples: ['kelix status', 'kelix status --json | jq .run.status'],
  };
  define<{ json?: boolean; runId?: string }>(program, spec, async (root, { json, runId }) => {
    const [{ loadView }, { print, printJson }] = await Promise.all([
      import('../../../report/view.ts'),
      import('../../terminal/output.ts'),
    ]);
    const view = await loadView(root, runId);
    if (json) printJson((await import('../../../report/terminal/status-json.ts')).statusJson(view));
    else print((await import('../../../report/terminal/status-text.ts')).statusRows(view));
  })
    .option('--json', 'print JSON')
    .option(...RUN_ID);
}
