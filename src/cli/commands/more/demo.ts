import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addDemo(program: Command): void {
  const spec = {
    usage: 'demo',
    summary: 'watch a short night in a scratch project',
    details:
      'The loop, the gate and the tests are real, and the agent is scripted. It needs no key and no network. With --path, the scratch project is made inside that folder, which must exist.',
    examples: ['kelix demo'],
  };
  define<{ path?: string }>(program, spec, async (_, { path }) => {
    const [{ makeDemoProject }, { preflight }, { runNight }, { say }] = await Promise.all([
      import('../../../commands/demo.ts'),
      import('../../../run/start/preflight.ts'),
      import('../../night.ts'),
      import('../../terminal/output.ts'),
    ]);
    const root = await makeDemoProject(path);
    say('heading', 'A night with Kelix, in a few seconds');
    say(
      'plain',
      'The agent is scripted: no model is called. The loop, git and the tests are real.\nWatch iteration 2, where the agent says that the tests pass and they do not.\n',
    );
    const code = await runNight(await preflight(root, {}), 'demo');
    say('plain', `\nTo try these commands, go to the scratch project:\n  cd ${root}`);
    return code;
  });
}
