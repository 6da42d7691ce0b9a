import type { Command } from 'commander';
import { define, wholeNumber } from '../../command.ts';

export function addMemory(program: Command): void {
  const memory = program.command('memory').summary('search or compact what Kelix has learned');
  const search = {
    usage: 'search <query...>',
    summary: 'search episodes, notes, skills and retrospectives',
    examples: ['kelix memory search invoice rounding'],
  };
  define<{ json?: boolean; limit: number }>(memory, search, async (root, { json, limit }, words) => {
    const [{ searchMemory }, { loadView, memoryOf }, { oneLine }, { print, printJson, say }] = await Promise.all([
      import('../../../memory/search.ts'),
      import('../../../report/view.ts'),
      import('../../../util/text.ts'),
      import('../../terminal/output.ts'),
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
      import('../../../commands/tuning/compact.ts'),
      import('../../../commands/tuning/suggestion.ts'),
      import('../../agent-request.ts'),
      import('../../terminal/output.ts'),
    ]);
    const result = await compactMemory(agentRequest(root, 'The agent is reading the notes.'));
    say('ok', `Notes: ${result.before} before, ${result.after} after, on a branch of their own.\n${howToTake(result)}`);
  });
}
