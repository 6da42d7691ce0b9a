import { Command } from 'commander';
import { version } from '../../package.json';
import { BACKLOG } from './backlog.ts';
import { LEARNING } from './learning.ts';
import { MORE } from './more.ts';
import { MORNING } from './morning.ts';
import { NIGHT } from './night.ts';

const GROUPS: Record<string, ((program: Command) => void)[]> = {
  'Every night:': NIGHT,
  'In the morning:': MORNING,
  'Getting work in:': BACKLOG,
  'Learning:': LEARNING,
  'More:': MORE,
};

export function createProgram(): Command {
  const program = new Command('kelix')
    .description(
      'Works through a backlog overnight with a coding agent, and keeps only what passes your checks on a clean checkout.',
    )
    .version(`kelix ${version}`)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({ outputError: (text, write) => write(text.replace(/(?<=is invalid\.) /, '\n')) })
    .showHelpAfterError('Add --help for the usage.')
    .addHelpText(
      'after',
      '\nStart with `kelix demo` to see a night, or `kelix init` in your repository.\nEvery command has examples in its --help.',
    )
    .helpCommand(false)
    .exitOverride();
  for (const [heading, commands] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const add of commands) add(program);
  }
  return program;
}
