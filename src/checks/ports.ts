import { once } from 'node:events';
import { connect } from 'node:net';
import type { Launcher } from '../sandbox/launcher.ts';
import { pause } from '../util/async.ts';
import { KelixError } from '../util/errors.ts';
import type { CheckJob } from './job.ts';

/** Something other than the candidate would have answered the checks. No task is to blame. */
export class NoVerdict extends KelixError {}

const NAMED_PORT = /(?<=(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])[: ]|\s-p ?|--port[ =])\d{2,5}\b/g;
const CLOSING_MS = 3000;

/** The ports of this machine that a job's services need. Without an open network, they have a loopback of their own. */
export const portsOf = (
  { sandbox, config }: Launcher,
  { services, slot }: Pick<CheckJob, 'services' | 'slot'>,
): number[] =>
  sandbox?.name === 'bubblewrap' && config.security.network !== 'open'
    ? []
    : services.flatMap(({ port, ready }) => (port ? port + slot : (ready.match(NAMED_PORT) ?? []).map(Number)));

/** Whatever listens there answers in a service's place. */
export async function requireFree(ports: number[]): Promise<void> {
  const deadline = Date.now() + CLOSING_MS;
  for (const port of ports)
    while (await isTaken(port)) {
      if (Date.now() > deadline)
        throw new NoVerdict(
          `port ${port}, which a service needs, is in use, so the checks give no verdict. Stop what holds it, or give the service another port in [verify] services.`,
          1,
        );
      await pause(200);
    }
}

async function isTaken(port: number): Promise<boolean> {
  const answers = ['127.0.0.1', '::1'].map((host) => {
    const socket = connect(port, host);
    return once(socket, 'connect')
      .then(Boolean, () => false)
      .finally(() => socket.destroy());
  });
  return (await Promise.all(answers)).includes(true);
}
