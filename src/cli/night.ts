import { type Command, InvalidArgumentError, Option } from 'commander';
import type { RunOptions } from '../run/start/preflight.ts';
import { KelixError } from '../util/errors.ts';
import { parseDuration } from '../util/time.ts';
import type { AutoFlags } from './actions/auto.ts';
import { define, REMOTE, RUN_ID, wholeNumber } from './command.ts';
import { withLimits, withNightOptions } from './limits.ts';

export const NIGHT = [addInit, addRun, addAuto, addStatus, addStop];

function addInit(program: Command): void {
  const spec = {
    usage: 'init',
    summary: 'set Kelix up in this repository',
    details:
      'Finds your agent and your checks, tries those on a clean checkout, and writes .kelix/. It never overwrites a file. In a subfolder with checks of its own, and no .kelix above it, that folder becomes the project.',
    examples: ['kelix init', 'kelix init --agent claude'],
  };
  define<{ agent?: string; fromSpec?: string; here?: boolean; path?: string }>(program, spec, async (root, options) => {
    const { folderToSetUp, setUp } = await import('./actions/setup.ts');
    await setUp(folderToSetUp(root, options), options.agent, options.fromSpec);
  })
    .option('--here', 'make this folder of a monorepo a project of its own')
    .option('--agent <name>', 'kiro, claude, codex, copilot, cursor, gemini, opencode, pi, acp, cmd or mock')
    .option('--from-spec <name>', 'also import the tasks of this Kiro spec');
}

type RunFlags = RunOptions & { goalFile?: string; detach?: boolean; agents?: number };

function addRun(program: Command): void {
  const spec = {
    usage: 'run',
    summary: 'work through the backlog',
    details:
      'Each iteration is a fresh agent in a private worktree. Work that passes your checks lands on a kelix/run-* branch. An unmerged run is continued.',
    examples: [
      'kelix run --max-iterations 25',
      'kelix run --agent claude --max-cost 20 --until 07:00',
      'kelix run --agents 4',
      'kelix run --goal "Port the parser to TypeScript"',
    ],
  };
  const command = define<RunFlags>(program, spec, async (root, options, words) => {
    if (words.length)
      throw new KelixError(
        '`kelix run` takes no text. Queue a task with `kelix add "…"`, or work toward a goal with --goal "…".',
      );
    const [{ preflight }, { detachNight, runNight }, { readGoal }, { loadFleet }] = await Promise.all([
      import('../run/start/preflight.ts'),
      import('./actions/night.ts'),
      import('./actions/goal.ts'),
      import('../run/fleet/config.ts'),
    ]);
    if (options.detach) return detachNight(root);
    const [goal, { agents = 1 }] = [readGoal(options.goal, options.goalFile), options];
    const fleet = agents > 1 ? loadFleet(root, undefined, agents) : undefined;
    return runNight(await preflight(root, { ...options, goal }, fleet), 'run');
  });
  withNightOptions(command)
    .allowExcessArguments()
    .addOption(
      new Option('--agents <n>', 'work on this many tasks at once; --max-iterations counts for each')
        .argParser(wholeNumber(1, 64))
        .conflicts(['goal', 'goalFile', 'role', 'runId']),
    )
    .option('--role <text>', 'a role for the agent, put into each prompt')
    .addOption(new Option('--goal <text>', 'work toward this goal instead of the backlog').conflicts('goalFile'))
    .addOption(new Option('--run-id <id>', 'go on with this open run').conflicts(['goal', 'goalFile', 'fresh']))
    .option('--goal-file <file>', 'the same, read from a file');
}

function addAuto(program: Command): void {
  const spec = {
    usage: 'auto',
    summary: 'take labelled issues to pull requests, by itself',
    details:
      "Each pass reads the issues, the comments and CI, works on the remote's default branch, and opens or updates a pull request for each task. The budget counts for each day, and --max-iterations for each try at a task.",
    examples: ['kelix auto', 'kelix auto --agents 3 --every 2m --max-cost 20', 'kelix auto --once'],
  };
  const command = define<AutoFlags>(program, spec, async (root, options) =>
    (await import('./actions/auto.ts')).runAuto(root, options),
  )
    .addOption(new Option('--once', 'make one pass, for cron or a CI schedule').conflicts('every'))
    .addOption(
      new Option('--every <time>', 'the time between passes, at least 30s').argParser(interval).default(300_000, '5m'),
    )
    .option('--agents <n>', 'work on this many tasks at once', wholeNumber(1, 64))
    .option(...REMOTE);
  withLimits(command);
}

function interval(value: string): number {
  const ms = parseDuration(value) ?? 0;
  if (ms >= 30_000 && ms <= 7 * 86_400_000) return ms;
  throw new InvalidArgumentError('Give a time from 30s to 7d, such as 5m.');
}

function addStatus(program: Command): void {
  const spec = {
    usage: 'status',
    summary: 'show the run, and what needs you',
    examples: ['kelix status', 'kelix status --json | jq .run.status'],
  };
  define<{ json?: boolean; runId?: string }>(program, spec, async (root, { json, runId }) => {
    const [{ loadStatus }, { print, printJson }] = await Promise.all([
      import('../commands/night/status.ts'),
      import('./terminal/output.ts'),
    ]);
    const view = await loadStatus(root, runId);
    if (json) printJson((await import('../report/terminal/status-json.ts')).statusJson(view));
    else print((await import('../report/terminal/status-text.ts')).statusRows(view));
  })
    .option('--json', 'print JSON')
    .option(...RUN_ID);
}

function addStop(program: Command): void {
  const spec = {
    usage: 'stop',
    summary: 'set the kill switch',
    details: 'A run ends after its current iteration, and none starts until the switch is cleared.',
    examples: ['kelix stop', 'kelix stop --now', 'kelix stop --clear'],
  };
  define<{ clear?: boolean; now?: boolean }>(program, spec, async (root, { clear, now = false }) => {
    const [{ clearStop }, { stopRuns }, { say }] = await Promise.all([
      import('../project/requests.ts'),
      import('../commands/night/stop.ts'),
      import('./terminal/output.ts'),
    ]);
    if (!clear) return say('ok', await stopRuns(root, now));
    clearStop(root);
    say('ok', 'The kill switch is off.');
  })
    .option('--now', 'also end the agent, keeping its files as an attempt')
    .addOption(new Option('--clear', 'lift the kill switch').conflicts('now'));
}
