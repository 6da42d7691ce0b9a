import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addPrompt(program: Command): void {
  const spec = {
    usage: 'prompt [task]',
    summary: 'print the next prompt, without calling an agent',
    examples: ['kelix prompt', 'kelix prompt T3 --json'],
  };
  define<{ json?: boolean }>(program, spec, async (root, { json }, [id]) => {
    const [{ previewPrompt }, { print, printJson, printRaw, warn }] = await Promise.all([
      import('../../../commands/tuning/preview.ts'),
      import('../../terminal/output.ts'),
    ]);
    const { prompt, task, items, warnings } = await previewPrompt(root, id);
    for (const warning of warnings) warn(warning);
    if (json) return printJson({ task, chars: prompt.length, items, prompt });
    printRaw(prompt);
    print(
      [{ tone: 'info', text: `The prompt for ${task} has ${prompt.length.toLocaleString('en-US')} characters.` }],
      process.stderr,
    );
  }).option('--json', 'print JSON, with what went in and why');
}
