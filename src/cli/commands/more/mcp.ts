import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addMcp(program: Command): void {
  const spec = {
    usage: 'mcp',
    summary: 'serve this project to an MCP client, over stdio',
    examples: ['claude mcp add kelix -- kelix mcp'],
  };
  define(program, spec, async (root) => (await import('../../../mcp/server.ts')).serveMcp(root));
}
