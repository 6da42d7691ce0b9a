import type { Command } from 'commander';
import { Option } from 'commander';
import { define } from '../../command.ts';
import type { ReportOptions } from '../../reporting.ts';

export function addReport(program: Command): void {
  const spec = {
    usage: 'report',
    summary: 'write the morning report as one HTML page',
    examples: ['kelix report --open', 'kelix report --markdown | gh pr create --title "Last night" --body-file -'],
  };
  define<ReportOptions>(program, spec, async (root, options) =>
    (await import('../../reporting.ts')).report(root, options),
  )
    .option('--run-id <id>', 'the run (default: the newest)')
    .option('--open', 'open it in your browser')
    .addOption(new Option('--markdown', "print it as a pull request's body instead").conflicts('open'));
}
