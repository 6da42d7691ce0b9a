import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { TaskToAdd } from '../commands/backlog/tasks.ts';
import type { Tracker } from '../sources/tracker.ts';
import { KelixError } from '../util/errors.ts';
import { addGrants, define, REMOTE, RUN_ID, wholeNumber } from './command.ts';

export const BACKLOG = [addAdd, addPlan, addPromote, addImport, addSync, addLint];

function addAdd(program: Command): void {
  const spec = {
    usage: 'add <title...>',
    summary: 'add one task to the backlog',
    examples: [
      'kelix add "Reject an empty user name"',
      'kelix add "Document it" --deps T1 --verify "grep -q name README.md"',
    ],
  };
  const command = define<Omit<TaskToAdd, 'title'>>(program, spec, async (root, options, words) => {
    const [{ addTask }, { say }] = await Promise.all([
      import('../commands/backlog/tasks.ts'),
      import('./terminal/output.ts'),
    ]);
    say('ok', await addTask(root, { ...options, title: words.join(' ') }));
  })
    .option('--details <text>', 'what to change, and how to tell that it works')
    .option('--priority <n>', 'from 1 to 100; higher goes first (default: 50)', wholeNumber(1, 100))
    .option('--deps <ids>', 'tasks that must be done first, with commas between', (ids) =>
      ids.split(/[,\s]+/).filter(Boolean),
    )
    .option('--verify <command>', 'a check that this task must pass too');
  addGrants(command);
}

function addPlan(program: Command): void {
  const spec = {
    usage: 'plan [goal...]',
    summary: 'turn a goal into a roadmap and proposed tasks',
    details:
      'The agent first asks you a few questions: on a terminal, or else through a QUESTIONS.md. Without a goal, it goes on with the plan that is not finished.',
    examples: ['kelix plan "Add CSV export"', 'kelix plan --goal-file GOAL.md --yes'],
  };
  define<{ goalFile?: string; yes?: boolean }>(program, spec, async (root, { goalFile, yes = false }, words) => {
    const [{ planGoal }, { readGoal }] = await Promise.all([
      import('./actions/planning.ts'),
      import('./actions/goal.ts'),
    ]);
    await planGoal(root, readGoal(words.length ? words.join(' ') : undefined, goalFile), yes);
  })
    .option('--goal-file <file>', 'read the goal from a file')
    .option('-y, --yes', 'take the recommended answers');
}

function addPromote(program: Command): void {
  const spec = {
    usage: 'promote [task...]',
    summary: 'make proposed tasks ready',
    examples: ['kelix promote T4 T5', 'kelix promote --all'],
  };
  define<{ all?: boolean }>(program, spec, async (root, { all = false }, ids) => {
    if (all === ids.length > 0) throw new KelixError('either name the tasks to promote, or give --all.');
    const [{ promoteTasks }, { say }] = await Promise.all([
      import('../commands/backlog/tasks.ts'),
      import('./terminal/output.ts'),
    ]);
    const lines = await promoteTasks(root, ids);
    for (const line of lines) say('ok', line);
    if (lines.length === 0) say('info', all ? 'No task is proposed.' : 'Nothing was changed: that is ready already.');
  }).option('--all', 'every proposed task');
}

function addImport(program: Command): void {
  const spec = {
    usage: 'import <file>',
    summary: "add the tasks of another tool's file",
    details:
      "It reads the files of Kiro, spec-kit, OpenSpec, Task Master and beads, a folder of stories, a plan, a tracker's CSV, prd.json and any checklist. Importing again adds only what is new.",
    examples: [
      'kelix import TODO.md',
      'kelix import .kiro/specs/login/tasks.md',
      'kelix import backlog/tasks --dry-run',
    ],
  };
  define<{ dryRun?: boolean }>(program, spec, async (root, options, [file = '']) => {
    const [{ importFile }, { say }] = await Promise.all([
      import('../commands/backlog/import.ts'),
      import('./terminal/output.ts'),
    ]);
    say(
      'ok',
      await importFile(
        root,
        existsSync(file) || !existsSync(resolve(root, file)) ? file : resolve(root, file),
        options,
      ),
    );
  }).option('--dry-run', 'list what would be added, and change nothing');
}

function addSync(program: Command): void {
  const spec = {
    usage: 'sync',
    summary: "bring in review comments, or a tracker's issues",
    details:
      "By itself it makes a revision of each comment on the run's pull requests that asks for a change, from people with write access.",
    examples: ['kelix sync && kelix run && kelix pr'],
  };
  const group = define<{ runId?: string; remote?: string }>(program, spec, async (root, options) => {
    const [{ syncComments }, { byDay }] = await Promise.all([
      import('../commands/backlog/comments.ts'),
      import('./terminal/by-day.ts'),
    ]);
    await byDay(root, async (project, terminal) => {
      const taken = await syncComments(project, options, terminal);
      terminal.done(
        taken
          ? '`kelix run` makes the revisions, and `kelix pr` then answers the comments.'
          : 'There is no new comment to act on.',
      );
    });
  })
    .option(...REMOTE)
    .option(...RUN_ID);
  const run = async (root: string, tracker: Tracker, ready = false) => {
    const [{ sync }, { say }] = await Promise.all([
      import('../commands/backlog/sync.ts'),
      import('./terminal/output.ts'),
    ]);
    await sync(root, tracker, ready, (text) => say('ok', text));
  };
  const ready = ['--ready', 'make the new tasks ready, not proposed'] as const;

  const linearSpec = {
    usage: 'linear',
    summary: "sync a team's or a label's open issues",
    details: 'It needs LINEAR_API_KEY.',
    examples: ['kelix sync linear --team ENG --label kelix'],
  };
  define<{ team?: string; label?: string; ready?: boolean }>(group, linearSpec, async (root, options) =>
    run(root, (await import('../sources/linear.ts')).linear(options), options.ready),
  )
    .option('--team <key>', "the team's key, such as ENG")
    .option('--label <name>', 'only issues with this label')
    .option(...ready);

  const githubSpec = {
    usage: 'github',
    summary: 'sync the open issues with a label, through your gh',
    examples: ['kelix sync github --label kelix'],
  };
  define<{ label: string; repo?: string; ready?: boolean }>(group, githubSpec, async (root, options) =>
    run(root, (await import('../sources/forge-issues.ts')).github(root, options), options.ready),
  )
    .option('--label <name>', 'the label', 'kelix')
    .option('--repo <owner/name>', "the repository (default: gh's choice)")
    .option(...ready);

  const giteaSpec = {
    usage: 'gitea',
    summary: 'sync the open issues with a label, on the Gitea or Forgejo of your remote',
    details: 'It needs GITEA_TOKEN or FORGEJO_TOKEN.',
    examples: ['kelix sync gitea --label kelix'],
  };
  define<{ label: string; remote?: string; ready?: boolean }>(group, giteaSpec, async (root, options) =>
    run(root, await (await import('../commands/backlog/sync.ts')).trackerOfRemote(root, options), options.ready),
  )
    .option('--label <name>', 'the label', 'kelix')
    .option(...ready);
}

const MOST_SHOWN = 100;

function addLint(program: Command): void {
  const spec = {
    usage: 'lint',
    summary: 'check the backlog',
    details: 'Errors would stop a run, and exit 1. Advice on wording is a warning.',
    examples: ['kelix lint', 'kelix lint --strict'],
  };
  define<{ strict?: boolean; json?: boolean }>(program, spec, async (root, { strict, json }) => {
    const [{ lintProject }, { describeFinding, isError }, { count }, { print, printJson, say }] = await Promise.all([
      import('../commands/backlog/lint.ts'),
      import('../backlog/lint.ts'),
      import('../util/text.ts'),
      import('./terminal/output.ts'),
    ]);
    const { findings, tasks } = lintProject(root);
    const errors = findings.filter((finding) => strict || isError(finding));
    const warnings = findings.filter((finding) => !strict && !isError(finding));
    if (json) printJson({ tasks, findings });
    else {
      const rows = [...errors, ...warnings].slice(0, MOST_SHOWN).map((finding, index) => ({
        tone: index < errors.length ? ('fail' as const) : ('warn' as const),
        text: describeFinding(finding.file, finding),
      }));
      print(rows, process.stderr);
      const cut = findings.length > MOST_SHOWN ? ` The first ${MOST_SHOWN} are shown; --json has all.` : '';
      say(
        errors.length ? 'fail' : 'ok',
        `${count(tasks, 'task')}, ${count(errors.length, 'error')}, ${count(warnings.length, 'warning')}.${cut}`,
      );
    }
    return errors.length ? 1 : 0;
  })
    .option('--strict', 'treat warnings as errors')
    .option('--json', 'print JSON');
}
