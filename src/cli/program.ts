import { Command, Help } from 'commander';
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

/** The commands of a usual week, which are all that `kelix --help` shows. */
const USUAL = ['init', 'add', 'plan', 'run', 'stop', 'status', 'report', 'log', 'retry', 'drop', 'merge', 'doctor'];

export function createProgram(): Command {
  let showsAll = false;
  const isShown = (item: object) =>
    showsAll || !(item instanceof Command) || item.parent !== program || USUAL.includes(item.name());
  const program: Command = new Command('kelix')
    .description(
      'Works through a backlog overnight with a coding agent, and keeps only what passes your checks on a clean checkout.',
    )
    .version(`kelix ${version}`)
    .configureHelp({
      subcommandTerm: (command) => command.name(),
      groupItems: (all, visible, groupOf) => new Help().groupItems(all, visible.filter(isShown), groupOf),
    })
    .configureOutput({ outputError: (text, write) => write(text.replace(/(?<=is invalid\.) /, '\n')) })
    .showHelpAfterError('Add --help for the usage.')
    .addHelpText(
      'after',
      () =>
        `\nStart with \`kelix demo\` to see a night, or \`kelix init\` in your repository.\nEach command has examples in its --help.${showsAll ? '' : ' `kelix help` lists all commands.'}`,
    )
    .helpCommand(false)
    .exitOverride();
  for (const [heading, commands] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const add of commands) add(program);
  }
  program.command('help [command]', { hidden: true }).action((name: string | undefined) => {
    showsAll = true;
    (program.commands.find((command) => command.name() === name) ?? program).help();
  });
  return program;
}
