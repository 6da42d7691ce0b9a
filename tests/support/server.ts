import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { freePort } from './port.ts';

/** A project's own web server, which answers with the file `colour`, and a check that starts it and asks it. */
export async function colourServer() {
  const port = await freePort();
  const script = `const fs = require('fs');
require('http').createServer((_, answer) => answer.end(fs.readFileSync('colour'))).listen(${port}, '127.0.0.1', () => console.log('up'));\n`;
  const get = `curl -sf http://127.0.0.1:${port}/`;
  return {
    port,
    get,
    files: { 'server.cjs': script },
    check: `node server.cjs 2>/dev/null & until ${get}; do sleep 0.1; done; ${get} | grep -qx green`,
    /** Starts it in a folder, as the owner would. */
    async start(cwd, node = process.execPath) {
      const server = spawn(node, ['server.cjs'], { cwd, env: {} });
      onTestFinished(() => void server.kill());
      await once(server.stdout, 'data');
      return { stop: () => Promise.all([once(server, 'exit'), server.kill()]) };
    },
  };
}
