import { KelixError } from '../../util/errors.ts';
import { acpReader } from '../acp.ts';
import type { Adapter, AgentSettings } from '../types.ts';
import { commandWords } from './cmd.ts';

/** Any agent that speaks the Agent Client Protocol on its standard input and output. */
export function acp({ command, args, model }: AgentSettings): Adapter {
  if (!command.trim())
    throw new KelixError(
      'the acp adapter needs a command. Set [agent] command in .kelix/kelix.toml, such as "gemini --acp".',
    );
  const [program, ...words] = commandWords(command);
  return {
    program,
    reports: ['cost', 'tokens'],
    mayNotReport: true,
    hooked: 'if it asks',
    launch: () => ({ args: [...words, ...args] }),
    reader: (call, hear) => acpReader(call, model, hear),
  };
}
