import { type Command, type Pipeline, parse, type Word } from 'unbash';

/** One program that a piece of shell would run. */
export interface Invocation {
  /** The program and its arguments, unquoted, after wrappers such as `env` and `timeout`. */
  argv: string[];
  /** The words as written, wrappers included. */
  words: string[];
  /** Files that it reads by redirection. */
  reads: string[];
  /** Earlier commands of its pipeline. */
  piped: Invocation[];
  /** Commands whose output becomes part of its words or its input. */
  substituted: Invocation[];
}

export interface ShellReading {
  invocations: Invocation[];
  /** False if some of it could not be parsed. */
  complete: boolean;
  /** Some of it is past a limit on nesting or on a pipeline's length, and was not read. */
  isPastLimit: boolean;
}

export const programOf = ({ argv }: Pick<Invocation, 'argv'>): string =>
  argv[0]?.slice(argv[0].lastIndexOf('/') + 1) ?? '';

export const isShell = (program: string): boolean => /^(ba|z|da|k|a|fi|c|tc)?sh$/.test(program);

const VALUE_FLAGS: [program: RegExp, flag: RegExp][] = [
  [/sh$/, /^[-+][a-z]*o$/i],
  [/^([ef]?grep|ag|ack)$/, /^(-[ABCmd]|--(include|exclude|exclude-dir))$/],
  [/^rg$/, /^(-[ABCmtTgjM]|--(type|glob))$/],
  [/^(npm|pnpm|yarn|bun)$/, /^(-[CF]|--(filter|workspace|prefix|dir|cwd))$/],
];

/** The arguments that are neither a flag nor, as far as is known, a flag's value. */
export function operandsOf(argv: string[]): string[] {
  const takesValue = VALUE_FLAGS.find(([program]) => program.test(programOf({ argv })))?.[1];
  return argv.filter((word, at) => at > 0 && !word.startsWith('-') && !takesValue?.test(argv[at - 1] ?? ''));
}

/** Programs that run the rest of their arguments, with the flags of theirs that take a value. */
const WRAPPERS: Record<string, RegExp> = {
  env: /^-[uC]$|^--(unset|chdir)$/,
  'cross-env': /^$/,
  command: /^$/,
  builtin: /^$/,
  busybox: /^$/,
  exec: /^-a$/,
  nohup: /^$/,
  setsid: /^$/,
  time: /^-[fo]$/,
  nice: /^-n$/,
  ionice: /^-[cn]$/,
  stdbuf: /^-[ioe]$/,
  timeout: /^-[sk]$|^--(signal|kill-after)$/,
  xargs: /^-[IdEaLnPs]$/,
  npx: /^-p$|^--package$/,
};
export const MAX_DEPTH = 12;
export const MAX_PIPED = 100;

/** Finds every command in a piece of shell, through pipelines, substitutions, wrappers and `sh -c`. Runs nothing. */
export function readShell(source: string): ShellReading {
  const reading = { invocations: [], complete: true, isPastLimit: false };
  visit(parse(source), reading, [], 0);
  return reading;
}

// The parser computes some children lazily, so they are not among a node's own keys.
const LAZY = ['parts', 'script', 'expression', 'value', 'index', 'operation', 'body', 'initialize', 'test', 'update'];

function visit(value: unknown, reading: ShellReading, piped: Invocation[], depth: number): void {
  if (typeof value !== 'object' || value === null || reading.isPastLimit) return;
  const node = value as Record<string, unknown>;
  if (node.type === 'Command') visitCommand(value as Command, reading, piped, depth);
  else if (node.type === 'Pipeline') visitPipeline(value as Pipeline, reading, piped, depth);
  else visitChildren(node, reading, piped, depth);
}

function visitPipeline({ commands }: Pipeline, reading: ShellReading, piped: Invocation[], depth: number): void {
  const start = reading.invocations.length;
  reading.isPastLimit ||= commands.length > MAX_PIPED;
  if (reading.isPastLimit) return;
  for (const command of commands) visit(command, reading, [...piped, ...reading.invocations.slice(start)], depth);
}

function visitChildren(node: Record<string, unknown>, reading: ShellReading, piped: Invocation[], depth: number): void {
  // A loop or a group may have redirections of its own.
  const reads = Array.isArray(node.redirects) ? readsOf(node.redirects) : [];
  if (reads.length) reading.invocations.push({ argv: [], words: [], reads, piped, substituted: [] });
  if (Array.isArray(node.errors) && node.errors.length) reading.complete = false;
  for (const key of new Set([...Object.keys(node), ...LAZY]))
    if (!/^[_#]/.test(key)) visit(node[key], reading, piped, depth);
}

function visitCommand(command: Command, reading: ShellReading, piped: Invocation[], depth: number): void {
  const start = reading.invocations.length;
  reading.isPastLimit ||= depth > MAX_DEPTH || piped.length > MAX_PIPED;
  if (reading.isPastLimit) return;
  visit([command.name, command.prefix, command.suffix], reading, piped, depth + 1);
  const substituted = reading.invocations.slice(start);
  const words = [...(command.name ? [command.name] : []), ...command.args].map((word) =>
    word.type === 'Word' ? word.value : word.text,
  );
  const reads = readsOf(command.redirects);
  const inputs = inputsOf(command.redirects);
  const argv = unwrap(words, 0);
  reading.isPastLimit ||= !argv;
  const invocation = { argv: argv ?? [], words, reads, piped, substituted };
  if (!words.length && !reads.length) return;
  reading.invocations.push(invocation);
  for (const source of innerScripts(invocation, inputs)) visit(parse(source), reading, piped, depth + 1);
}

const readsOf = (redirects: Command['redirects']): string[] =>
  redirects.flatMap((redirect) =>
    redirect.type === 'Redirect' && /^<>?$/.test(redirect.operator) ? (redirect.target?.value ?? []) : [],
  );

/** The text of here-documents and here-strings. */
const inputsOf = (redirects: Command['redirects']): string[] =>
  redirects.flatMap((redirect) => {
    if (redirect.type === 'HereDoc') return redirect.body.text;
    return redirect.type === 'HereString' ? (redirect.target?.value ?? []) : [];
  });

function unwrap(words: string[], depth: number): string[] | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const program = programOf({ argv: words });
  const takesValue = Object.hasOwn(WRAPPERS, program) ? WRAPPERS[program] : undefined;
  if (!takesValue || (program === 'command' && /^-[vV]$/.test(words[1] ?? ''))) return words;
  let at = 1;
  for (let word = words[at]; word !== undefined && /^-|^\w+=/.test(word); word = words[at]) {
    if (program === 'env' && /^(-S|--split-string)$/.test(word)) return ['eval', ...words.slice(at + 1)];
    at += takesValue.test(word) ? 2 : 1;
  }
  if (program === 'timeout') at++;
  return at < words.length ? unwrap(words.slice(at), depth + 1) : words;
}

/** The text after `-c`, if this is a shell that was given one. */
export function inlineScript({ argv }: Invocation): string | undefined {
  const at = isShell(programOf({ argv })) ? argv.findIndex((word) => /^-[a-zA-Z]*c[a-zA-Z]*$/.test(word)) : -1;
  return at < 0 ? undefined : operandsOf(['sh', ...argv.slice(at)])[0];
}

function innerScripts(invocation: Invocation, inputs: string[]): string[] {
  const { argv, piped } = invocation;
  const program = programOf(invocation);
  if (program === 'eval' || program === 'watch') return [argv.slice(1).join(' ')];
  if (program === 'trap') return argv.slice(1, 2);
  if (program === 'find') {
    const at = argv.findIndex((word) => /^-(exec|ok)(dir)?$/.test(word));
    return at < 0
      ? []
      : [
          argv
            .slice(at + 1)
            .map((word) => `'${word.replaceAll("'", `'\\''`)}'`)
            .join(' '),
        ];
  }
  if (!isShell(program)) return [];
  const inline = inlineScript(invocation);
  if (inline !== undefined) return [inline];
  if (operandsOf(argv).length && !argv.includes('-s')) return [];
  const echoed = piped.filter((earlier) => /^(echo|printf)$/.test(programOf(earlier)));
  return [
    ...inputs,
    ...echoed.map((earlier) =>
      earlier.argv
        .slice(1)
        .filter((word) => !/^(-[neE]+|%s(\\n)?)$/.test(word))
        .join(' '),
    ),
  ];
}

/** Splits a command line into words as a shell would, expanding nothing. Undefined unless it is one plain command. */
export function splitWords(line: string): string[] | undefined {
  const { commands, errors } = parse(line);
  const command = commands[0]?.command;
  if (errors?.length || commands.length !== 1 || command?.type !== 'Command' || !command.name) return undefined;
  if (command.prefix.length || command.redirects.length || commands[0]?.background) return undefined;
  return [command.name, ...command.args].map((word) => (word.type === 'Word' ? (word as Word).value : word.text));
}
