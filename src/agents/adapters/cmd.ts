import { join } from 'node:path';
import { splitWords } from '../../policy/shell.ts';
import { KelixError } from '../../util/errors.ts';
import { writeFile } from '../../util/files.ts';
import { plainReader } from '../plain.ts';
import type { Adapter, AgentSettings } from '../types.ts';

/** Any command. It gets the prompt through {prompt_file}, else {prompt}, else its standard input. */
export function cmd({ command, args }: AgentSettings): Adapter {
  if (!command.trim())
    throw new KelixError(
      'the cmd adapter needs a command. Set [agent] command in .kelix/kelix.toml, such as "my-agent --yes".',
    );
  const [file, ...words] = commandWords(command);
  const slot = ['{prompt_file}', '{prompt}'].find((name) => command.includes(name));
  return {
    program: file,
    reader: () => plainReader(),
    launch({ prompt, scratch }) {
      if (!slot) return { args: [...words, ...args], input: prompt };
      const promptFile = join(scratch, 'kelix-prompt-1.md');
      if (slot === '{prompt_file}') writeFile(promptFile, prompt);
      return {
        args: [
          ...words.map((word) => word.replaceAll(slot, () => (slot === '{prompt}' ? prompt : promptFile))),
          ...args,
        ],
      };
    },
  };
}

export function commandWords(command: string): [string, ...string[]] {
  const [file, ...words] = splitWords(command) ?? [];
  if (file) return [file, ...words];
  throw new KelixError(
    `[agent] command is run without a shell, so it must be one command with balanced quotes. For pipes or variables write: command = "sh -c '…'"`,
  );
}
