import type { Command } from 'commander';
import type { RunOptions } from '../../../run/start/preflight.ts';
import { define, wholeNumber } from '../../command.ts';
import { withNightOptions } from '../../limits.ts';

type Options = RunOptions & { config?: string; agents?: number; detach?: boolean };

export function addFleet(program: Command): void {
  const spec = {
    usage: 'fleet',
    summary: 'run several agents at once, onto one branch',
    details:
      'It is the loop and the gate of `kelix run`. Each commit is checked on top of all the others. --max-iterations counts for each worker.',
    examples: ['kelix fleet --agents 4', 'kelix fleet --config .kelix/fleet.toml'],
  };
  const command = define<Options>(program, spec, async (root, options) => {
    const [{ preflight }, { detachNight, runNight }, { loadFleet }] = await Promise.all([
      import('../../../run/start/preflight.ts'),
      import('../../night.ts'),
      import('../../../run/fleet/config.ts'),
    ]);
    if (options.detach) return detachNight(root);
    return runNight(await preflight(root, options, loadFleet(root, options.config, options.agents)), 'fleet');
  })
    .option('--agents <n>', 'this many builders, in place of those in the file', wholeNumber(1, 64))
    .option('--config <file>', 'the fleet file (default: .kelix/fleet.toml)');
  withNightOptions(command);
}
