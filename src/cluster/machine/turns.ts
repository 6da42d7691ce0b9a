import { once } from 'node:events';
import { connect } from 'node:net';
import type { RemoteJob } from '../protocol.ts';

/** Thrown for a job that this machine can run later. The owner is told of a message, if it has one. */
export class NotNow extends Error {}

interface Turn {
  /** Those of its services, unless it has a loopback of its own. */
  ports: number[];
  /** It has cost two machines, and now has this one to itself. */
  isAlone: boolean;
  ended?: Promise<unknown>;
}

/** Keeps apart the jobs that must not run on one machine at once. */
export class Turns {
  readonly #running = new Set<Turn>();

  async take<T>(turn: Turn, work: () => Promise<T>): Promise<T> {
    const others = [...this.#running];
    const clashes = ({ isAlone, ports }: Turn) => isAlone || ports.some((port) => turn.ports.includes(port));
    if (others.some(clashes)) throw new NotNow();
    const run = async () => {
      if (turn.isAlone) await Promise.allSettled(others.map(({ ended }) => ended));
      for (const port of turn.ports) await requireFree(port);
      return work();
    };
    const ended = run().finally(() => this.#running.delete(turn));
    this.#running.add(Object.assign(turn, { ended }));
    return ended;
  }
}

export const portsOf = ({ kind, job }: RemoteJob): number[] =>
  kind === 'checks' ? job.services.flatMap(({ port }) => (port ? port + job.slot : [])) : [];

/** Whatever listens there would answer the checks in the service's place. */
async function requireFree(port: number): Promise<void> {
  const socket = connect(port, 'localhost');
  const isTaken = await once(socket, 'connect').then(Boolean, () => false);
  socket.destroy();
  if (isTaken) throw new NotNow(`port ${port}, which a service needs, is in use there.`);
}
