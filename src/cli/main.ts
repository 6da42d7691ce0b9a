import { CommanderError } from 'commander';
import { isDiskFull, KelixError, messageOf } from '../util/errors.ts';
import { expandFlags } from './command.ts';
import { createProgram } from './program.ts';

// Nobody may be reading any more, and that is no reason to end a night's work.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

async function main(): Promise<void> {
  const program = createProgram();
  await program.parseAsync(expandFlags(program, process.argv.slice(2)), { from: 'user' });
}

async function report(error: unknown): Promise<void> {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode ? 2 : 0;
    return;
  }
  const { printError } = await import('./terminal/output.ts');
  process.exitCode = error instanceof KelixError ? error.exitCode : 1;
  if (error instanceof KelixError) printError(error.message);
  else if (isDiskFull(error))
    printError('the disk is full. Free some space; the next `kelix run` carries on where this one stopped.');
  else
    printError(
      (process.env.KELIX_DEBUG && (error as Error).stack) ||
        `${messageOf(error)}\nSet KELIX_DEBUG=1 to see where this happened.`,
    );
}

main().catch(report);
