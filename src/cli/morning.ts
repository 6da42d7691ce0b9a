import { type Command, Option } from 'commander';
import type { CleanOptions } from '../commands/morning/clean.ts';
import type { DropOptions } from '../commands/morning/drop.ts';
import type { MergeOptions } from '../commands/morning/merge/command.ts';
import type { PrOptions } from '../commands/morning/pr/pr.ts';
import type { Retry } from '../commands/morning/retry.ts';
import type { ReportOptions } from './actions/reporting.ts';
import { addGrants, define, REMOTE, RUN_ID } from './command.ts';
import type { byDay as ByDay } from './terminal/by-day.ts';

const byDay: typeof ByDay = async (...given) => (await import('./terminal/by-day.ts')).byDay(...given);

export const MORNING = [addReport, addLog, addRetry, addDrop, addMerge, addPr, addClean];

function addReport(program: Command): void {
  const spec = {
    usage: 'report',
    summary: 'write the morning report as one HTML page',
    examples: ['kelix report --open', 'kelix report --markdown >report.md'],
  };
  define<ReportOptions>(program, spec, async (root, options) =>
    (await import('./actions/reporting.ts')).report(root, options),
  )
    .option(...RUN_ID)
    .option('--open', 'open it in your browser')
    .addOption(new Option('--markdown', "print it as a pull request's body instead").conflicts('open'));
}

function addLog(program: Command): void {
  const spec = {
    usage: 'log [task]',
    summary: "show a task's attempts, refusals and transcripts",
    details: 'Without a task it lists every iteration of the newest run.',
    examples: ['kelix log', 'kelix log T3'],
  };
  define<{ runId?: string; json?: boolean }>(program, spec, async (root, { runId, json }, [task]) => {
    const [{ logJson, logRows, readLog }, { print, printJson, say }] = await Promise.all([
      import('../report/terminal/log.ts'),
      import('./terminal/output.ts'),
    ]);
    const entries = await readLog(root, task, runId);
    if (task && entries.length === 0)
      (await import('../backlog/file.ts')).requireTask(await (await import('../report/view.ts')).loadView(root), task);
    if (json) return printJson(logJson(entries));
    if (entries.length === 0) return say('info', `No iteration${task ? ` on ${task}` : ''} has ended yet.`);
    print(logRows(entries, task !== undefined));
    if (!task) say('dim', '\n`kelix log <task>` has the output and the transcripts.');
  })
    .option('--run-id <id>', 'only this run')
    .option('--json', 'print JSON');
}

function addRetry(program: Command): void {
  const spec = {
    usage: 'retry <task>',
    summary: 'unblock a task, or ask for a change to a finished one',
    details:
      'With --allow or --waive-proof, and no note, the next run takes the refused attempt to the gate without calling an agent.',
    examples: ['kelix retry T3', 'kelix retry T3 --note "Use the v2 endpoint"', 'kelix retry T3 --allow check.sh'],
  };
  const command = define<Retry>(program, spec, async (root, options, [id = '']) => {
    const [{ retryTask }, { say }] = await Promise.all([
      import('../commands/morning/retry.ts'),
      import('./terminal/output.ts'),
    ]);
    say('ok', await retryTask(root, id, options));
  })
    .option('--note <text>', 'what the next attempt should know, or what to change in a finished task')
    .option(...RUN_ID);
  addGrants(command);
}

function addDrop(program: Command): void {
  const spec = {
    usage: 'drop <task>',
    summary: "take a task's commits off the run branch",
    details:
      'The commits after them must pass your checks again. The work stays reachable, and the task is not done again until you retry it.',
    examples: ['kelix drop T2 --reason "The option is never used"', 'kelix drop T2 --with-dependents'],
  };
  define<DropOptions>(program, spec, (root, options, [id = '']) =>
    byDay(root, async (project, terminal) =>
      terminal.done(await (await import('../commands/morning/drop.ts')).dropTask(project, id, options, terminal)),
    ),
  )
    .option('--reason <text>', 'what is wrong with the work, for the next agent')
    .option('--with-dependents', 'also drop the tasks that need it')
    .option(...RUN_ID);
}

function addMerge(program: Command): void {
  const spec = {
    usage: 'merge',
    summary: "take a run's work into your branch",
    details:
      'It names the work to read, and on a terminal asks first. If the result is new, it must pass your checks first. It also brings your .kelix files up to date, and merges the backlog by task. Other uncommitted work stays as it is.',
    examples: ['kelix merge', 'kelix merge --clear', 'kelix merge --squash'],
  };
  define<MergeOptions>(program, spec, (root, options) =>
    byDay(root, async (project, terminal) =>
      terminal.done(
        await (await import('../commands/morning/merge/command.ts')).mergeForOwner(project, options, terminal),
      ),
    ),
  )
    .option('--clear', 'take only the clear tasks that need no other')
    .option('--squash', 'make one commit of it')
    .option('--no-verify', 'do not check the result')
    .option('--force', 'also take tasks whose own pull requests are still open')
    .option(...RUN_ID);
}

function addPr(program: Command): void {
  const spec = {
    usage: 'pr',
    summary: 'push a run, and open or update its pull request',
    details:
      "What it pushes has passed your checks. It never pushes the base branch, and never replaces another's commits.",
    examples: ['kelix pr', 'kelix pr --per-task --draft', 'kelix pr --per-task --dry-run'],
  };
  define<PrOptions>(program, spec, (root, options) =>
    byDay(root, async (project, terminal) =>
      (await import('../commands/morning/pr/pr.ts')).openPulls(project, options, terminal),
    ),
  )
    .option('--per-task', 'one for each task, stacked only where a task needs another')
    .option('--no-per-task', 'one for the whole run, although the last call made one for each task')
    .option('--draft', 'open new ones as drafts')
    .option('--dry-run', 'run the checks and say what would be pushed, but push nothing')
    .option(...REMOTE)
    .option(...RUN_ID);
}

function addClean(program: Command): void {
  const spec = {
    usage: 'clean',
    summary: 'remove what merged and discarded runs left',
    details:
      'That is their branches, attempts and private repositories. Their journals and logs in .kelix/runs stay, and so do the attempts at tasks that are not done.',
    examples: ['kelix clean', 'kelix clean --force'],
  };
  define<CleanOptions>(program, spec, (root, options) =>
    byDay(root, async (project, { show, tell, done }) => {
      const results = await (await import('../commands/morning/clean.ts')).cleanRuns(project, options, show);
      for (const { id, removed, why } of results)
        (removed ? done : tell)(`${removed ? 'Cleaned up' : 'Kept'} run ${id}: ${why}`);
      if (results.length === 0) done('There is nothing to clean up.');
    }),
  )
    .option('--force', 'also remove unmerged runs, dropped work and all attempts')
    .option('--run-id <id>', 'only this run');
}
