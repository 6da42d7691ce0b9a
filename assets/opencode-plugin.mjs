import { spawnSync } from 'node:child_process';

export const Kelix = async () => ({
  config(config) {
    delete config.permission.bash['**'];
  },
  'tool.execute.before'({ tool }, { args }) {
    if (!['bash', 'read', 'grep'].includes(tool)) return;
    const input = JSON.stringify({ tool_input: args });
    const { status, stderr } = spawnSync('/bin/sh', ['-c', process.env.KELIX_HOOK], { input, encoding: 'utf8' });
    if (status !== 0) throw new Error(stderr || 'Kelix could not check this command, so it is denied.');
  },
  // OpenCode prints nothing while it waits to retry, which can be for hours. This puts its retries into the stream.
  event({ event }) {
    const status = event.properties?.status;
    if (event.type === 'session.status' && status?.type === 'retry') console.log(JSON.stringify(status));
  },
});
