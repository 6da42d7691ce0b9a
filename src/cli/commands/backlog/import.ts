import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addImport(program: Command): void {
  const spec = {
    usage: 'import <file>',
    summary: "add the tasks of another tool's file",
    details:
      "It reads Kiro's and spec-kit's tasks.md, prd.json and any Markdown checklist. Importing again adds only what is new.",
    examples: ['kelix import TODO.md', 'kelix import .kiro/specs/login/tasks.md'],
  };
  define(program, spec, async (root, _, [file = '']) => {
    const [{ importFile }, { say }] = await Promise.all([
      import('../../../commands/sources/import.ts'),
      import('../../terminal/output.ts'),
    ]);
    say(
      'ok',
      await importFile(root, existsSync(file) || !existsSync(resolve(root, file)) ? file : resolve(root, file)),
    );
  });
}
