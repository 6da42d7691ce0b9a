import { type Command, InvalidArgumentError } from 'commander';
import { wholeNumber } from './command.ts';

/** The options that `run`, `fleet` and `auto` share. */
export function withLimits(command: Command): Command {
  return command
    .option('--max-iterations <n>', 'stop after this many iterations; 0 uses the config', wholeNumber(0))
    .option('--max-cost <usd>', 'stop when this many US dollars are spent', amount)
    .option('--max-tokens <n>', 'stop after this many tokens, such as 500k or 2M', (value) => Math.ceil(amount(value)))
    .option('--max-time <time>', 'stop after this long, such as 8h')
    .option('--until <time>', 'stop at this time of day, such as 07:00')
    .option('--agent <name>', 'use this agent instead of the configured one')
    .option('--model <name>', 'use this model');
}

export function withNightOptions(command: Command): Command {
  return withLimits(command)
    .option('--prime', 'study the repository once, and fork that for each iteration')
    .option('--detach', 'run in the background')
    .option('--fresh', 'start a new run instead of continuing the last')
    .option('--force', 'run although the backlog has errors')
    .option('--no-verify', 'run without your checks; nothing is then verified');
}

function amount(value: string): number {
  const [, digits, unit = ''] = /^\$?(\d*\.?\d+)([km]?)$/i.exec(value.trim().replace(/[,_](?=\d{3}\b)/g, '')) ?? [];
  const number = Number(digits) * ({ k: 1e3, m: 1e6 }[unit.toLowerCase()] ?? 1);
  if (number > 0) return number;
  throw new InvalidArgumentError('Give a number above zero, such as 2.50.');
}
