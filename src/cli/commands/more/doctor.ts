import type { Command } from 'commander';
import type { Examination } from '../../../commands/doctor/result.ts';
import { define } from '../../command.ts';

export function addDoctor(program: Command): void {
  const spec = {
    usage: 'doctor',
    summary: 'check that a night would work',
    details:
      'Looks at git, the config, the backlog, the agent and its guards, and runs setup and your checks in a scratch worktree. It spends no tokens without --live.',
    examples: ['kelix doctor', 'kelix doctor --live'],
  };
  define<{ live?: boolean; json?: boolean }>(program, spec, async (root, { live = false, json }) => {
    const [{ examine }, { abortOnSignals }, { printJson, say }] = await Promise.all([
      import('../../../commands/doctor/doctor.ts'),
      import('../../terminal/signals.ts'),
      import('../../terminal/output.ts'),
    ]);
    const checks: Examination[] = [];
    for await (const check of examine(root, live, abortOnSignals())) {
      checks.push(check);
      if (!json) say(check.level, `${check.name}: ${check.text.replaceAll('\n', '\n  ')}`);
    }
    if (json) printJson({ checks });
    return checks.some(({ level }) => level === 'fail') ? 1 : 0;
  })
    .option('--live', 'also make one small agent call, to see that it can edit')
    .option('--json', 'print JSON');
}
