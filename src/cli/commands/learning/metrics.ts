import type { Command } from 'commander';
import { define } from '../../command.ts';

const MOST_RUNS = 20;

export function addMetrics(program: Command): void {
  const spec = {
    usage: 'metrics',
    summary: 'show how the runs went, and grade a proposal',
    examples: ['kelix metrics', 'kelix metrics grade-proposal --proposal-id <id>'],
  };
  const metrics = define<{ json?: boolean }>(program, spec, async (root, { json }) => {
    const [{ byRun, describeRate, loadMetrics, scoreOf }, { printJson, say }] = await Promise.all([
      import('../../../commands/tuning/metrics.ts'),
      import('../../terminal/output.ts'),
    ]);
    const all = loadMetrics(root);
    const runs = [...byRun(all)].map(([id, rows]) => ({ id, ...scoreOf(rows) }));
    if (json) return printJson({ runs, proposals: all.proposal_outcomes });
    if (runs.length === 0) return say('info', 'No iteration is on record yet.');
    say('heading', `Verified iterations: ${describeRate(scoreOf(all.iterations))}`);
    for (const run of runs.slice(-MOST_RUNS))
      say(
        'plain',
        `  ${run.id}  ${describeRate(run).padEnd(14)}  retries: ${run.retries}${run.breaker ? ', breaker tripped' : ''}`,
      );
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
      import('../../../commands/tuning/grade.ts'),
      import('../../terminal/output.ts'),
    ]);
    say('ok', gradeProposal(root, proposalId));
  }).requiredOption('--proposal-id <id>', 'the proposal to grade');
}
