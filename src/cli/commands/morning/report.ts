import type { Command } from 'commander';
import { Option } from 'commander';
import { define, RUN_ID } from '../../command.ts';
import type { ReportOptions } from '../../reporting.ts';

export function addReport(program: Command): void {
  const spec = {
    usage: 'report',
    summary: 'write the morning report as one HTML page',
    examples: ['kelix report --open', 'kelix report --markdown >report.md'],
  };
  define<ReportOptions>(program, spec, async (root, options) =>
    (await import('../../reporting.ts')).report(root, options),
  )
    .option(...RUN_ID)
    .option('--open', 'open it in your browser')
    .addOption(new Option('--markdown', "print it as a pull request's body instead").conflicts('open'));
}
