import { relative } from 'node:path';
import { type Command, Option } from 'commander';
import type { DiagnoseOptions } from '../commands/learning/diagnose.ts';
import type { Decided } from '../commands/learning/grade.ts';
import { define, wholeNumber } from './command.ts';

export const LEARNING = [addMemory, addSkills, addPrompt, addDiagnose, addPropose, addMetrics];

function addMemory(program: Command): void {
  const memory = program.command('memory').summary('search or compact what Kelix has learned');
  const search = {
    usage: 'search <query...>',
    summary: 'search episodes, notes, skills and retrospectives',
    examples: ['kelix memory search invoice rounding'],
  };
  define<{ json?: boolean; limit: number }>(memory, search, async (root, { json, limit }, words) => {
    const [{ searchMemory }, { loadView, memoryOf }, { oneLine }, { print, printJson, say }] = await Promise.all([
      import('../memory/search.ts'),
      import('../report/view.ts'),
      import('../util/text.ts'),
      import('./terminal/output.ts'),
    ]);
    const results = searchMemory(root, await memoryOf(await loadView(root)), words.join(' ')).slice(0, limit);
    if (json) return printJson({ results });
    if (results.length === 0) say('info', 'Nothing matches.');
    for (const { kind, text, source, task, run } of results) {
      const where = [kind, task && `task ${task}`, run ? `run ${run}` : source].filter(Boolean).join(', ');
      print([
        { tone: 'info', text: where },
        { tone: 'plain', text: `  ${oneLine(text)}` },
      ]);
    }
  })
    .option('--limit <n>', 'show at most this many', wholeNumber(1), 10)
    .option('--json', 'print JSON');

  const compact = {
    usage: 'compact',
    summary: 'have an agent merge duplicate and outdated notes',
    details: 'The result is a branch for you to review.',
    examples: ['kelix memory compact'],
  };
  define(memory, compact, async (root) => {
    const [{ compactMemory }, { howToTake }, { agentRequest }, { say }] = await Promise.all([
      import('../commands/learning/compact.ts'),
      import('../commands/learning/suggestion.ts'),
      import('./actions/agent-request.ts'),
      import('./terminal/output.ts'),
    ]);
    const result = await compactMemory(await agentRequest(root, 'The agent is reading the notes.'));
    say('ok', `Notes: ${result.before} before, ${result.after} after, on a branch of their own.\n${howToTake(result)}`);
  });
}

function addSkills(program: Command): void {
  const skills = program.command('skills').summary('list, promote or retire skills');
  const load = () =>
    Promise.all([
      import('../commands/learning/skills.ts'),
      import('./terminal/output.ts'),
      import('../commands/learning/metrics.ts'),
    ]);
  const list = {
    usage: 'list',
    summary: 'show each skill, and how iterations went with it',
    details: 'A use is a prompt that offered the skill. The rates show a correlation, not a cause.',
    examples: ['kelix skills list'],
  };
  define<{ json?: boolean }>(skills, list, async (root, { json }) => {
    const [{ listSkills }, { printJson, say, warn }, { describeRate }] = await load();
    const { skills: all, broken } = await listSkills(root);
    for (const warning of broken) warn(warning);
    if (json) return printJson({ skills: all });
    if (all.length === 0)
      say('info', 'There are no skills yet. Agents write them to .kelix/skills/<name>/SKILL.md, and so can you.');
    for (const { name, standing, description, path, with: used, without } of all) {
      const record =
        standing === 'proposed'
          ? `→ kelix skills promote ${name}`
          : `uses: ${used.iterations}; verified ${describeRate(used)} with it, ${describeRate(without)} without`;
      say(
        standing === 'active' ? 'ok' : 'info',
        [`${name} (${standing})`, description, path, record].filter(Boolean).join('\n  '),
      );
    }
  }).option('--json', 'print JSON');

  const moves = [
    ['promote', 'active', 'offer a proposed or retired skill to agents'],
    ['retire', 'retired', 'stop offering a skill, and keep its files'],
  ] as const;
  for (const [verb, standing, summary] of moves) {
    define(
      skills,
      { usage: `${verb} <name...>`, summary, examples: [`kelix skills ${verb} run-migrations`] },
      async (root, _, names) => {
        const [{ moveSkill }, { say }] = await load();
        for (const name of names) say('ok', await moveSkill(root, name, standing));
      },
    );
  }
}

function addPrompt(program: Command): void {
  const spec = {
    usage: 'prompt [task]',
    summary: 'print the next prompt, without calling an agent',
    details:
      'With --copy it writes one of its prompts into .kelix/prompts/, where your edits take the place of the original.',
    examples: ['kelix prompt', 'kelix prompt T3 --json', 'kelix prompt --copy iteration'],
  };
  define<{ json?: boolean; copy?: string }>(program, spec, async (root, { json, copy }, [id]) => {
    const [{ copyPrompt }, { previewPrompt }, { print, printJson, printRaw, say, warn }] = await Promise.all([
      import('../prompt/files.ts'),
      import('../commands/learning/preview.ts'),
      import('./terminal/output.ts'),
    ]);
    if (copy !== undefined) return say('ok', `Wrote ${copyPrompt(root, copy)}. Edit it, or delete it to go back.`);
    const { prompt, task, items, warnings } = await previewPrompt(root, id);
    for (const warning of warnings) warn(warning);
    if (json) return printJson({ task, chars: prompt.length, items, prompt });
    printRaw(prompt);
    print(
      [{ tone: 'info', text: `The prompt for ${task} has ${prompt.length.toLocaleString('en-US')} characters.` }],
      process.stderr,
    );
  })
    .option('--json', 'print JSON, with what went in and why')
    .option('--copy <name>', 'copy a prompt for editing, such as iteration, review or plan');
}

function addDiagnose(program: Command): void {
  const spec = {
    usage: 'diagnose',
    summary: 'have an agent explain failed iterations',
    examples: ['kelix diagnose', 'kelix diagnose --last 5'],
  };
  define<DiagnoseOptions>(program, spec, async (root, options) => {
    const [{ diagnose }, { agentRequest }, { say }] = await Promise.all([
      import('../commands/learning/diagnose.ts'),
      import('./actions/agent-request.ts'),
      import('./terminal/output.ts'),
    ]);
    const file = await diagnose(await agentRequest(root, 'The agent is reading the failures.'), options);
    say('ok', `The diagnosis is in ${file}\n  To act on it: kelix propose --diagnosis-file ${relative(root, file)}`);
  })
    .option('--run-id <id>', 'a run to look at; may be repeated', (id: string, ids: string[] = []) => [...ids, id])
    .option('--last <n>', 'the newest n runs that had a failure', wholeNumber(1))
    .option('--diagnosis-file <file>', "where to write it, from the project's root");
}

function addPropose(program: Command): void {
  const spec = {
    usage: 'propose',
    summary: 'have an agent suggest better prompts or settings',
    details: 'The result is a branch with a prediction. It cannot weaken your checks or your security settings.',
    examples: ['kelix propose', 'kelix propose --record-merge HEAD'],
  };
  define<Decided & { diagnosisFile?: string }>(program, spec, async (root, options) => {
    const { say } = await import('./terminal/output.ts');
    if (options.recordMerge !== undefined || options.recordClose !== undefined)
      return say('ok', (await import('../commands/learning/grade.ts')).recordDecision(root, options));
    const [{ propose }, { howToTake }, { agentRequest }] = await Promise.all([
      import('../commands/learning/propose.ts'),
      import('../commands/learning/suggestion.ts'),
      import('./actions/agent-request.ts'),
    ]);
    const proposal = await propose(
      await agentRequest(root, 'The agent is reading the metrics.'),
      options.diagnosisFile,
    );
    say(
      'ok',
      `Proposal ${proposal.id} predicts: ${proposal.prediction}\n${howToTake(proposal)}\n  Then:       kelix propose --record-merge <commit>`,
    );
  })
    .option('--diagnosis-file <file>', 'a diagnosis to act on')
    .addOption(new Option('--record-merge <commit>', 'note that you took a proposal').conflicts('recordClose'))
    .option('--record-close <reason>', 'note that you turned it down')
    .option('--proposal-id <id>', 'which one (default: the newest)')
    .option('--merged-at-run <id>', 'the last run before it (default: the newest)');
}

const MOST_RUNS = 20;

function addMetrics(program: Command): void {
  const spec = {
    usage: 'metrics',
    summary: 'show how the runs went, and grade a proposal',
    examples: ['kelix metrics', 'kelix metrics grade-proposal --proposal-id <id>'],
  };
  const metrics = define<{ json?: boolean }>(program, spec, async (root, { json }) => {
    const [{ byRun, describeRate, loadMetrics, scoreOf }, { countClearWork, describeClearWork }, { printJson, say }] =
      await Promise.all([
        import('../commands/learning/metrics.ts'),
        import('../commands/learning/clear-work.ts'),
        import('./terminal/output.ts'),
      ]);
    const all = loadMetrics(root);
    const runs = [...byRun(all)].map(([id, rows]) => ({ id, ...scoreOf(rows) }));
    const clear = await countClearWork(root);
    if (json) return printJson({ runs, clear, proposals: all.proposal_outcomes });
    if (runs.length === 0) return say('info', 'No iteration is on record yet.');
    say('heading', `Verified iterations: ${describeRate(scoreOf(all.iterations))}`);
    for (const run of runs.slice(-MOST_RUNS))
      say(
        'plain',
        `  ${run.id}  ${describeRate(run).padEnd(14)}  retries: ${run.retries}${run.breaker ? ', breaker tripped' : ''}`,
      );
    if (clear.tasks) say('info', describeClearWork(clear));
    for (const { proposal_id, grade, prediction } of all.proposal_outcomes)
      say('info', `Proposal ${proposal_id} (${grade || 'not graded'}): ${prediction}`);
  }).option('--json', 'print JSON');

  const grade = {
    usage: 'grade-proposal',
    summary: "compare the runs before and after a proposal's merge",
    examples: ['kelix metrics grade-proposal --proposal-id <id>'],
  };
  define<{ proposalId: string }>(metrics, grade, async (root, { proposalId }) => {
    const [{ gradeProposal }, { say }] = await Promise.all([
      import('../commands/learning/grade.ts'),
      import('./terminal/output.ts'),
    ]);
    say('ok', gradeProposal(root, proposalId));
  }).requiredOption('--proposal-id <id>', 'the proposal to grade');
}
