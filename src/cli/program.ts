import { Command } from 'commander';
import { version } from '../../package.json';
import { addAdd } from './commands/add.ts';
import { addClean } from './commands/clean.ts';
import { addDemo } from './commands/demo.ts';
import { addDiagnose } from './commands/diagnose.ts';
import { addDoctor } from './commands/doctor.ts';
import { addFleet } from './commands/fleet.ts';
import { addImport } from './commands/import.ts';
import { addInit } from './commands/init.ts';
import { addLint } from './commands/lint.ts';
import { addLog } from './commands/log.ts';
import { addMcp } from './commands/mcp.ts';
import { addMemory } from './commands/memory.ts';
import { addMerge } from './commands/merge.ts';
import { addMetrics } from './commands/metrics.ts';
import { addPlan } from './commands/plan.ts';
import { addPolicy } from './commands/policy.ts';
import { addPrime } from './commands/prime.ts';
import { addPromote } from './commands/promote.ts';
import { addPrompt } from './commands/prompt.ts';
import { addPropose } from './commands/propose.ts';
import { addReport } from './commands/report.ts';
import { addRetry } from './commands/retry.ts';
import { addRun } from './commands/run.ts';
import { addSkills } from './commands/skills.ts';
import { addStatus } from './commands/status.ts';
import { addStop } from './commands/stop.ts';
import { addSync } from './commands/sync.ts';
import { addWatch } from './commands/watch.ts';

const GROUPS: Record<string, ((program: Command) => void)[]> = {
  'Every night:': [addInit, addRun, addStatus, addStop],
  'In the morning:': [addReport, addLog, addMerge, addRetry, addClean],
  'Getting work in:': [addAdd, addPlan, addPromote, addImport, addSync, addLint],
  'Learning:': [addMemory, addSkills, addPrompt, addDiagnose, addPropose, addMetrics],
  'More:': [addFleet, addPrime, addWatch, addDoctor, addPolicy, addMcp, addDemo],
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
