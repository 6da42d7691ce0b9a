import { relative } from 'node:path';
import type { Command } from 'commander';
import type { DiagnoseOptions } from '../../../commands/tuning/diagnose.ts';
import { define, wholeNumber } from '../../command.ts';

export function addDiagnose(program: Command): void {
  const spec = {
    usage: 'diagnose',
    summary: 'have an agent explain failed iterations',
    examples: ['kelix diagnose', 'kelix diagnose --last 5'],
  };
  define<DiagnoseOptions>(program, spec, async (root, options) => {
    const [{ diagnose }, { agentRequest }, { say }] = await Promise.all([
      import('../../../commands/tuning/diagnose.ts'),
      import('../../agent-request.ts'),
      import('../../terminal/output.ts'),
    ]);
    const file = await diagnose(agentRequest(root, 'The agent is reading the failures.'), options);
    say('ok', `The diagnosis is in ${file}\n  To act on it: kelix propose --diagnosis-file ${relative(root, file)}`);
  })
    .option('--run-id <id>', 'a run to look at; may be repeated', (id: string, ids: string[] = []) => [...ids, id])
    .option('--last <n>', 'the newest n runs that had a failure', wholeNumber(1))
    .option('--diagnosis-file <file>', "where to write it, from the project's root");
}
