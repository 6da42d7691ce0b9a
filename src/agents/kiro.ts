import { plain } from '../base/text.ts';
import { plainReader } from './plain.ts';
import type { Adapter, AgentSettings } from './types.ts';

export function kiro({ args }: AgentSettings): Adapter {
  return {
    program: 'kiro-cli',
    launch: ({ prompt }) => ({
      file: 'kiro-cli',
      args: ['chat', '--no-interactive', '--trust-all-tools', ...args],
      input: prompt,
      env: { KIRO_LOG_NO_COLOR: process.env.KIRO_LOG_NO_COLOR ?? '1' },
    }),
    // It colours its answer and starts it with "> ", even in a pipe.
    reader: () => plainReader((text) => plain(text).replace(/^> /gm, '')),
  };
}
