/** Thrown for a job that this machine can run later. The owner is told of a message, if it has one. */
export class NotNow extends Error {}

/** Keeps apart the jobs that must not run on one machine at once. */
export class Turns {
  /** For a job that has cost two machines, and now has this one to itself. */
  isReserved = false;
  readonly #running = new Set<Promise<void>>();
  readonly #ports = new Set<number>();

  async take(isAlone: boolean, work: () => Promise<void>): Promise<void> {
    if (this.isReserved) throw new NotNow();
    this.isReserved = isAlone;
    const ended = Promise.allSettled(isAlone ? this.#running : []).then(work);
    this.#running.add(ended);
    await ended.finally(() => {
      this.#running.delete(ended);
      if (isAlone) this.isReserved = false;
    });
  }

  async withPorts(ports: number[], work: () => Promise<void>): Promise<void> {
    if (ports.some((port) => this.#ports.has(port))) throw new NotNow();
    for (const port of ports) this.#ports.add(port);
    try {
      await work();
    } finally {
      for (const port of ports) this.#ports.delete(port);
    }
  }
}
