import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createConnection, createServer } from 'node:net';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect, nanos } from '@nats-io/transport-node';
import { onTestFinished } from 'vitest';
import { openWorkQueue } from '../../src/cluster/work-queue.ts';
import { freePort } from './port.ts';
import { eventually, installed, isRunning, KELIX, project, scratchFolder } from './project.ts';

function start(file, args, options) {
  const child = spawn(file, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const self = { child, out: '', ended: once(child, 'exit') };
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (data) => Object.assign(self, { out: self.out + data }));
  return self;
}

/** A real NATS server on loopback. It misses a machine after 3 seconds, unless it has `flags` of its own. */
export async function natsServer(...flags) {
  const [folder, port, monitor] = [scratchFolder(), await freePort(), await freePort()];
  const projects = [];
  let running = {};
  const self = {
    port,
    folder,
    url: `nats://127.0.0.1:${port}`,
    async start() {
      const env = { PATH: `${process.env.PATH}:/usr/sbin` };
      running = start(
        'nats-server',
        ['-js', '-a', '127.0.0.1', '-p', port, '-m', monitor, '-sd', `${folder}/data`, ...flags],
        { env },
      );
      await eventually(() => running.out.includes('Server is ready'));
    },
    kill: () => running.child.kill('SIGKILL') && running.ended,
    bytesReceived: async () => (await (await fetch(`http://127.0.0.1:${monitor}/varz`)).json()).in_bytes,
    async use(work) {
      const connection = await connect({ servers: self.url });
      return work(await jetstreamManager(connection), connection).finally(() => connection.close());
    },
    /** The number of messages in each stream. */
    streams: () =>
      self.use(async (manager) =>
        Object.fromEntries(
          (await manager.streams.list().next()).map(({ config, state }) => [config.name, state.messages]),
        ),
      ),
    /** Another address of the server, which is 5 ms away. */
    async farUrl() {
      const relay = createServer({ noDelay: true }, (near) => {
        const far = createConnection({ port, host: '127.0.0.1', noDelay: true });
        for (const [from, to] of [
          [near, far],
          [far, near],
        ])
          from
            .on('data', (data) => setTimeout(() => to.write(data), 5))
            .on('error', () => {})
            .on('close', () => to.destroy());
      });
      await once(relay.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => void relay.close());
      return `nats://127.0.0.1:${relay.address().port}`;
    },
    project({ cluster = 'agents = true', config = '', ...options } = {}) {
      return self.serves(project({ ...options, config: `${config}\n[cluster]\nurl = "${self.url}"\n${cluster}` }));
    },
    serves(p) {
      projects.push(p);
      return p;
    },
    /** `kelix worker`, with a home of its own. It sees no checkout, and nothing of a coordinator's home. */
    async machine({ args = [], env = {}, home = scratchFolder(), url = self.url, isApart = true } = {}) {
      const hidden = projects.flatMap((p) => ['--tmpfs', p.root, '--tmpfs', p.home]);
      const command = [process.execPath, KELIX, 'worker', '--cluster', url, ...args];
      const { PATH, SPY } = projects[0].env;
      const options = { cwd: home, env: { PATH, SPY, HOME: home, KELIX_SANDBOX: 'off', ...env } };
      const [file, ...rest] = [...(isApart ? [installed('bwrap'), '--dev-bind', '/', '/', ...hidden] : []), ...command];
      const machine = start(file, rest, options);
      await eventually(() => machine.out.includes('takes jobs'));
      const pid = Number(/\/(\d+) takes jobs/.exec(machine.out)[1]);
      Object.assign(machine, { home, signal: (name) => isRunning(pid) && process.kill(pid, name) });
      onTestFinished(() => {
        for (const name of ['SIGCONT', 'SIGTERM']) machine.signal(name);
        return machine.ended;
      });
      return machine;
    },
  };
  await self.start();
  onTestFinished(self.kill);
  if (flags.length === 0)
    await self.use(async (manager, connection) => {
      await openWorkQueue(connection);
      await manager.consumers.update('KELIX_JOBS', 'machines', { ack_wait: nanos(3000) });
    });
  return self;
}

/** An agent whose first call waits for `release('first')`. */
export const FIRST_HOLDS = 'echo $N >by; [ $N != 1 ] || { echo $$ >$SPY/pid; hold first; }; solve';

export const filesOfNights = ({ home }) => fs.readdirSync(`${home}/.local/state/kelix/worker-1/nights`);

/** Stands in for Claude Code: it runs the project's agent for 50 cents. */
export function withPricedAgent(p) {
  const say = (event) => `echo '${JSON.stringify(event)}'`;
  const usage = { input_tokens: 1000, output_tokens: 0 };
  const message = { id: 'm', model: 'model', usage, content: [{ type: 'text', text: 'At work.' }] };
  const result = { type: 'result', subtype: 'success', result: 'Done.', total_cost_usd: 0.5, usage };
  p.install('claude', [say({ type: 'assistant', message }), `bash ${p.scratch}/agent.sh`, say(result)].join('\n'));
  return p;
}
