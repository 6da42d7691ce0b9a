import type { Command } from 'commander';
import { define } from '../../command.ts';

const MOST_SHOWN = 100;

export function addLint(program: Command): void {
  const spec = {
    usage: 'lint',
    summary: 'check the backlog',
    details: 'Errors would stop a run, and exit 1. Advice on wording is a warning.',
    examples: ['kelix lint', 'kelix lint --strict'],
  };
  define<{ strict?: boolean; json?: boolean }>(program, spec, async (root, { strict, json }) => {
    const [{ lintProject }, { describeFinding, isError }, { count }, { print, printJson, say }] = await Promise.all([
      import('../../../commands/backlog/lint.ts'),
      import('../../../backlog/lint.ts'),
      import('../../../util/text.ts'),
      import('../../terminal/output.ts'),
    ]);
    const { findings, tasks } = lintProject(root);
    const errors = findings.filter((finding) => strict || isError(finding));
    const warnings = findings.filter((finding) => !strict && !isError(finding));
    if (json) printJson({ tasks, findings });
    else {
      const rows = [...errors, ...warnings].slice(0, MOST_SHOWN).map((finding, index) => ({
        tone: index < errors.length ? ('fail' as const) : ('warn' as const),
        text: describeFinding(finding.file, finding),
      }));
      print(rows, process.stderr);
      const cut = findings.length > MOST_SHOWN ? ` The first ${MOST_SHOWN} are shown; --json has all.` : '';
      say(
        errors.length ? 'fail' : 'ok',
        `${count(tasks, 'task')}, ${count(errors.length, 'error')}, ${count(warnings.length, 'warning')}.${cut}`,
      );
    }
    return errors.length ? 1 : 0;
  })
    .option('--strict', 'treat warnings as errors')
    .option('--json', 'print JSON');
}
