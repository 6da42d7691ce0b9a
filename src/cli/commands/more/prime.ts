import type { Command } from 'commander';
import { Option } from 'commander';
import { define } from '../../command.ts';

export function addPrime(program: Command): void {
  const spec = {
    usage: 'prime',
    summary: "make, refresh or drop a run's primed base",
    details: 'A live run does what you ask before its next iteration.',
    examples: ['kelix prime && kelix run --prime', 'kelix prime --rebase', 'kelix prime --expire'],
  };
  define<{ rebase?: boolean; expire?: boolean }>(program, spec, async (root, { rebase, expire }) =>
    (await import('../../priming.ts')).prime(root, rebase ? 'rebase' : expire ? 'expire' : undefined),
  )
    .option('--rebase', 'bring the base up to date with what has landed')
    .addOption(new Option('--expire', 'drop the base, so that a new one is made').conflicts('rebase'));
}
