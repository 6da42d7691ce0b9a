import { Command } from 'commander';
import { version } from '../../package.json';
import { addAdd } from './commands/backlog/add.ts';
import { addImport } from './commands/backlog/import.ts';
import { addLint } from './commands/backlog/lint.ts';
import { addPlan } from './commands/backlog/plan.ts';
import { addPromote } from './commands/backlog/promote.ts';
import { addSync } from './commands/backlog/sync.ts';
import { addDiagnose } from './commands/learning/diagnose.ts';
import { addMemory } from './commands/learning/memory.ts';
import { addMetrics } from './commands/learning/metrics.ts';
import { addPrompt } from './commands/learning/prompt.ts';
import { addPropose } from './commands/learning/propose.ts';
import { addSkills } from './commands/learning/skills.ts';
import { addDemo } from './commands/more/demo.ts';
import { addDoctor } from './commands/more/doctor.ts';
import { addFleet } from './commands/more/fleet.ts';
import { addMcp } from './commands/more/mcp.ts';
import { addPolicy } from './commands/more/policy.ts';
import { addPrime } from './commands/more/prime.ts';
import { addWatch } from './commands/more/watch.ts';
import { addWorker } from './commands/more/worker.ts';
import { addClean } from './commands/morning/clean.ts';
import { addDrop } from './commands/morning/drop.ts';
import { addLog } from './commands/morning/log.ts';
import { addMerge } from './commands/morning/merge.ts';
import { addPr } from './commands/morning/pr.ts';
import { addReport } from './commands/morning/report.ts';
import { addRetry } from './commands/morning/retry.ts';
import { addInit } from './commands/night/init.ts';
import { addRun } from './commands/night/run.ts';
import { addStatus } from './commands/night/status.ts';
import { addStop } from './commands/night/stop.ts';

const GROUPS: Record<string, ((program: Command) => void)[]> = {
  'Every night:': [addInit, addRun, addStatus, addStop],
  'In the morning:': [addReport, addLog, addRetry, addDrop, addMerge, addPr, addClean],
  'Getting work in:': [addAdd, addPlan, addPromote, addImport, addSync, addLint],
  'Learning:': [addMemory, addSkills, addPrompt, addDiagnose, addPropose, addMetrics],
  'More:': [addFleet, addWorker, addPrime, addWatch, addDoctor, addPolicy, addMcp, addDemo],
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
