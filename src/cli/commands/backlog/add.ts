import type { Command } from 'commander';
import type { TaskToAdd } from '../../../commands/backlog/tasks.ts';
import { addGrants, define, wholeNumber } from '../../command.ts';

export function addAdd(program: Command): void {
  const spec = {
    usage: 'add <title...>',
    summary: 'add one task to the backlog',
    examples: [
      'kelix add "Reject an empty user name"',
      'kelix add "Document it" --deps T1 --verify "grep -q name README.md"',
    ],
  };
  const command = define<Omit<TaskToAdd, 'title'>>(program, spec, async (root, options, words) => {
    const [{ addTask }, { say }] = await Promise.all([
      import('../../../commands/backlog/tasks.ts'),
      import('../../terminal/output.ts'),
    ]);
    say('ok', await addTask(root, { ...options, title: words.join(' ') }));
  })
    .option('--details <text>', 'what to change, and how to tell that it works')
    .option('--priority <n>', 'from 1 to 100; higher goes first (default: 50)', wholeNumber(1, 100))
    .option('--deps <ids>', 'tasks that must be done first, with commas between', (ids) =>
      ids.split(/[,\s]+/).filter(Boolean),
    )
    .option('--verify <command>', 'a check that this task must pass too');
  addGrants(command);
}
