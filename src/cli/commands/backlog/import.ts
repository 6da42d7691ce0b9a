import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addImport(program: Command): void {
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
      import('../../../commands/sources/import.ts'),
      import('../../terminal/output.ts'),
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
