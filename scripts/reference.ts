import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import * as z from 'zod';
import { createProgram } from '../src/cli/program.ts';
import { configSchema } from '../src/config/schema.ts';
import { editablePrompts, fingerprintOf } from '../src/prompt/files.ts';
import { table } from '../src/report/markdown/syntax.ts';
import { fleetSchema } from '../src/run/fleet/config.ts';

const MADE = '<!-- Made from the code by `npm run docs`. -->';

const SHIPPED = 'assets/shipped-prompts.txt';

/** The files that are made from the code, by their path. */
export const referencePages = (): Record<string, string> => ({
  'docs/commands.md': page([
    '# Commands',
    MADE,
    "Every command works from any folder of the project, and takes `--path <dir>`. A flag may be shortened to a prefix that only it has. Exit 0 is success, 1 is work that failed, and 2 is bad usage or config; [runs.md](runs.md#how-a-run-ends) has a run's codes. `status` and `stop` work with a broken config, and `doctor` exits 1 for whatever it finds. `NO_COLOR` turns colour off, and `KELIX_DEBUG=1` shows where an unexpected error happened.",
    ...createProgram().commands.flatMap((command) => commandBlocks(command, 'kelix')),
  ]),
  [SHIPPED]: withPrompts(readFileSync(SHIPPED, 'utf8')),
  'docs/config.md': page([
    '# Configuration',
    MADE,
    'Kelix reads `.kelix/kelix.toml`, or else `kelix.toml`, once when a command starts. It need not be committed. An unknown table or key is an error that names its line. The file may be at most 1 MB.',
    ...tableBlocks(configSchema, ''),
    ...tableBlocks(fleetSchema, 'fleet.toml: '),
  ]),
});

/** Every version stays listed, so that an unedited copy of any is known as that. */
function withPrompts(listed: string): string {
  const all = new Set([
    ...listed.split('\n').filter(Boolean),
    ...editablePrompts().map(([, text]) => fingerprintOf(text)),
  ]);
  return `${[...all].sort().join('\n')}\n`;
}

const page = (blocks: string[]) => `${blocks.join('\n\n')}\n`;

function commandBlocks(command: Command, parent: string): string[] {
  const name = `${parent} ${command.name()}`;
  const below = command
    .createHelp()
    .visibleCommands(command)
    .flatMap((sub) => commandBlocks(sub, name));
  if (!command.description() || command.name() === 'help') return below;
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  const usage = [name, command.usage().replace(/\[(options|command)\] ?/g, '')].join(' ').trim();
  const options = command.options
    .filter(({ long }) => long !== '--path')
    .map(({ flags, description }) => [`\`${flags}\``, description]);
  const examples = help.split('Examples:\n')[1]?.replace(/^ +/gm, '');
  return [
    `## \`${usage}\``,
    command.description(),
    ...(options.length ? [table(['Flag', 'Meaning'], options)] : []),
    `\`\`\`sh\n${examples}\`\`\``,
    ...below,
  ];
}

type Schema = z.core.JSONSchema.BaseSchema;

function tableBlocks(schema: z.ZodType, file: string): string[] {
  const tables = Object.entries(z.toJSONSchema(schema, { io: 'input' }).properties ?? {}) as [string, Schema][];
  return tables.flatMap(([name, { items, additionalProperties: each, ...own }]) => {
    const [heading, holder] = items ? [`[[${name}]]`, items] : each ? [`[${name}.<name>]`, each] : [`[${name}]`, own];
    const rows = (Object.entries((holder as Schema).properties ?? {}) as [string, Schema][]).map(
      ([key, { default: value, description, enum: choices }]) => [
        `\`${key}\``,
        value === undefined ? '' : `\`${JSON.stringify(value)}\``,
        [description, choices && `One of ${choices.map((choice) => `\`${choice}\``).join(', ')}.`]
          .filter(Boolean)
          .join(' '),
      ],
    );
    return [`## ${file}\`${heading}\``, table(['Key', 'Default', 'Meaning'], rows)];
  });
}
