import { type Command, Option } from 'commander';
import type { RunOptions } from '../../../run/start/preflight.ts';
import { KelixError } from '../../../util/errors.ts';
import { define } from '../../command.ts';
import { withNightOptions } from '../../limits.ts';

type Options = RunOptions & { goalFile?: string; detach?: boolean };

export function addRun(program: Command): void {
  const spec = {
    usage: 'run',
    summary: 'work through the backlog',
    details:
      'Each iteration is a fresh agent in a private worktree. Work that passes your checks lands on a kelix/run-* branch. An unmerged run is continued.',
    examples: [
      'kelix run --max-iterations 25',
      'kelix run --agent claude --max-cost 20 --until 07:00',
      'kelix run --goal "Port the parser to TypeScript"',
    ],
  };
  const command = define<Options>(program, spec, async (root, options, words) => {
    if (words.length)
      throw new KelixError(
        '`kelix run` takes no text. Queue a task with `kelix add "…"`, or work toward a goal with --goal "…".',
      );
    const [{ preflight }, { detachNight, runNight }, { readGoal }] = await Promise.all([
      import('../../../run/start/preflight.ts'),
      import('../../night.ts'),
      import('../../goal.ts'),
    ]);
    if (options.detach) return detachNight(root);
    return runNight(await preflight(root, { ...options, goal: readGoal(options.goal, options.goalFile) }), 'run');
  });
  withNightOptions(command)
    .allowExcessArguments()
    .option('--role <text>', 'a role for the agent, put into each prompt')
    .addOption(new Option('--goal <text>', 'work toward this goal instead of the backlog').conflicts('goalFile'))
    .addOption(new Option('--run-id <id>', 'go on with this open run').conflicts(['goal', 'goalFile', 'fresh']))
    .option('--goal-file <file>', 'the same, read from a file');
}
