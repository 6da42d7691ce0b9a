import { type Command, Option } from 'commander';
import { define } from '../../command.ts';

export function addStop(program: Command): void {
  const spec = {
    usage: 'stop',
    summary: 'set the kill switch',
    details: 'A run ends after its current iteration, and none starts until the switch is cleared.',
    examples: ['kelix stop', 'kelix stop --now', 'kelix stop --clear'],
  };
  define<{ clear?: boolean; now?: boolean }>(program, spec, async (root, { clear, now = false }) => {
    const [{ clearStop }, { stopRuns }, { say }] = await Promise.all([
      import('../../../state/requests.ts'),
      import('../../../commands/stop.ts'),
      import('../../terminal/output.ts'),
    ]);
    if (!clear) return say('ok', await stopRuns(root, now));
    clearStop(root);
    say('ok', 'The kill switch is off.');
  })
    .option('--now', 'also end the agent, keeping its files as an attempt')
    .addOption(new Option('--clear', 'lift the kill switch').conflicts('now'));
}
