import { type Command, InvalidArgumentError } from 'commander';

export interface Spec {
  /** The name and arguments, as commander reads them. */
  usage: string;
  summary: string;
  /** More about it, for its own --help. */
  details?: string;
  examples: string[];
  /** False for one that works in no project, and so has no --path. */
  needsProject?: boolean;
}

/** Gets the project's root, the options and the arguments. Returns the exit code, or nothing for 0. */
type Action<Options> = (root: string, options: Options, args: string[]) => Promise<number | undefined> | Promise<void>;

/** Declares a command. Actions import their code when they run, so that start-up stays quick. */
export function define<Options>(
  parent: Command,
  { usage, summary, details, examples, needsProject = true }: Spec,
  action: Action<Options>,
): Command {
  const command = parent
    .command(usage)
    .summary(summary)
    .description([`${summary.charAt(0).toUpperCase()}${summary.slice(1)}.`, details].filter(Boolean).join(' '))
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
  if (needsProject) command.option('--path <dir>', 'a folder in the project (default: the current one)');
  return command.action(async () => {
    const options = command.optsWithGlobals<Options & { path?: string }>();
    const [{ findRoot }, { closeRuntime }] = await Promise.all([
      import('../config/paths.ts'),
      import('../sandbox/runtime.ts'),
    ]);
    const code = await action(findRoot(options.path ?? '.'), options, command.args).finally(closeRuntime);
    process.exitCode = typeof code === 'number' ? code : 0;
  });
}

export const RUN_ID = ['--run-id <id>', "the run (default: this branch's)"] as const;

export const REMOTE = ['--remote <name>', 'the remote (default: the one that your branch is pushed to)'] as const;

/** The flags that lift a rule of the gate for one task. */
export function addGrants(command: Command): void {
  command
    .option(
      '--allow <path>',
      'a protected path or glob that it may change; repeat it for more',
      (path, all: string[] = []) => [...all, path],
    )
    .option('--waive-proof', 'let it land unproven under [verify] proof = "require"');
}

export const wholeNumber =
  (least: number, most = 1_000_000_000) =>
  (value: string): number => {
    if (/^\d+$/.test(value.trim()) && Number(value) >= least && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most.toLocaleString('en-US')}.`);
  };

/** Newer flags start in the same way. */
const KEEP_THEIR_PREFIXES = ['--max-iterations', '--agent', '--run-id'];

/** Scripts written for the Python Kelix may shorten a flag to any prefix that only it has. */
export function expandFlags(program: Command, argv: string[]): string[] {
  let command = program;
  let isValue = false;
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  return argv.map((word, index) => {
    const wasValue = isValue;
    isValue = false;
    if (wasValue || index >= end) return word;
    command = command.commands.find((sub) => sub.name() === word) ?? command;
    const [, flag, value = ''] = /^(--[\w-]+)(=.*)?$/s.exec(word) ?? [];
    const near = flag ? command.options.filter(({ long }) => long?.startsWith(flag)) : [];
    const option =
      near.find(({ long }) => long === flag) ??
      (near.length === 1 ? near[0] : near.find(({ long }) => KEEP_THEIR_PREFIXES.includes(long ?? '')));
    isValue = option?.required === true && !value;
    return option?.long ? option.long + value : word;
  });
}
