import { spawnSync } from 'node:child_process';

export default function kelix(pi) {
  pi.on('tool_call', ({ toolName, input: args }) => {
    if (!['bash', 'read', 'grep'].includes(toolName)) return undefined;
    const input = JSON.stringify({ tool_input: args });
    const { status, stderr } = spawnSync('/bin/sh', ['-c', process.env.KELIX_HOOK], { input, encoding: 'utf8' });
    return status === 0
      ? undefined
      : { block: true, reason: stderr || 'Kelix could not check this command, so it is denied.' };
  });
}
