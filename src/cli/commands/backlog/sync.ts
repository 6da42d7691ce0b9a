import type { Command } from 'commander';
import type { Tracker } from '../../../commands/sources/sync.ts';
import { define, REMOTE, RUN_ID } from '../../command.ts';

export function addSync(program: Command): void {
  const spec = {
    usage: 'sync',
    summary: "bring in review comments, or a tracker's issues",
    details:
      "By itself it makes a revision of each unresolved comment on the run's pull requests, from people with write access.",
    examples: ['kelix sync && kelix run && kelix pr'],
  };
  const group = define<{ runId?: string; remote?: string }>(program, spec, async (root, options) => {
    const [{ syncComments }, { say }] = await Promise.all([
      import('../../../commands/pulls/comments.ts'),
      import('../../terminal/output.ts'),
    ]);
    const taken = await syncComments(root, options, (text) => say('info', text));
    say(
      'ok',
      taken
        ? '`kelix run` makes the revisions, and `kelix pr` then answers the comments.'
        : 'There is no new comment to act on.',
    );
  })
    .option(...REMOTE)
    .option(...RUN_ID);
  const run = async (root: string, tracker: Tracker, ready = false) => {
    const [{ sync }, { say }] = await Promise.all([
      import('../../../commands/sources/sync.ts'),
      import('../../terminal/output.ts'),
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
    run(root, (await import('../../../commands/sources/linear.ts')).linear(options), options.ready),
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
    run(root, (await import('../../../commands/sources/github.ts')).github(root, options), options.ready),
  )
    .option('--label <name>', 'the label', 'kelix')
    .option('--repo <owner/name>', "the repository (default: gh's choice)")
    .option(...ready);
}
