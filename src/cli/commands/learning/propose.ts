import type { Command } from 'commander';
import { Option } from 'commander';
import type { Decided } from '../../../commands/tuning/grade.ts';
import { define } from '../../command.ts';

export function addPropose(program: Command): void {
  const spec = {
    usage: 'propose',
    summary: 'have an agent suggest better prompts or settings',
    details: 'The result is a branch with a prediction. It cannot weaken your checks or your security settings.',
    examples: ['kelix propose', 'kelix propose --record-merge HEAD'],
  };
  define<Decided & { diagnosisFile?: string }>(program, spec, async (root, options) => {
    const { say } = await import('../../terminal/output.ts');
    if (options.recordMerge !== undefined || options.recordClose !== undefined)
      return say('ok', (await import('../../../commands/tuning/grade.ts')).recordDecision(root, options));
    const [{ propose }, { howToTake }, { agentRequest }] = await Promise.all([
      import('../../../commands/tuning/propose.ts'),
      import('../../../commands/tuning/suggestion.ts'),
      import('../../agent-request.ts'),
    ]);
    const proposal = await propose(agentRequest(root, 'The agent is reading the metrics.'), options.diagnosisFile);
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
