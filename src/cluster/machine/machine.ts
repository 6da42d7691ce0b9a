import { hostname } from 'node:os';
import { join } from 'node:path';
import type { JsMsg } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import { stateHome } from '../../config/paths.ts';
import { configSchema } from '../../config/schema.ts';
import { requireRecentGit } from '../../git/checkout.ts';
import { type Lease, takeLease } from '../../process/lease.ts';
import { endLeftovers } from '../../process/leftovers.ts';
import type { Halt } from '../../project/halt.ts';
import { whyNoSandbox } from '../../sandbox/sandbox.ts';
import { pause } from '../../util/async.ts';
import { KelixError, messageOf } from '../../util/errors.ts';
import { parseJson } from '../../util/files.ts';
import { count } from '../../util/text.ts';
import { type Access, connectTo } from '../access.ts';
import { FORMAT, SAME_VERSION, SUBJECTS, ticketSchema } from '../protocol.ts';
import { nextTicket, openWorkQueue } from '../work-queue.ts';
import { Delivery, type Tell } from './delivery.ts';
import { Link } from './link.ts';
import { Nights } from './nights.ts';
import { Turns } from './turns.ts';

interface Options {
  access: Access;
  slots: number;
  halt: Halt;
  tell: Tell;
}

/** `kelix worker`: takes the jobs of any project on the server, until it is halted. */
export async function serve(options: Options): Promise<void> {
  const { access, slots, tell } = options;
  await requireRecentGit();
  const connection = await connectTo(access);
  try {
    const { home, lease } = takeHome();
    await endLeftovers();
    const nights = new Nights(home, access.credentials);
    await nights.tidy();
    const machine = new Machine(options, connection, nights);
    tell('ok', `The worker ${machine.name} takes jobs from ${access.url}, ${count(slots, 'job')} at a time.`);
    const problem = await whyNoSandbox(home, configSchema.parse({}));
    if (problem) tell('warn', `It refuses the jobs of a project that needs a sandbox. ${problem}`);
    await machine.takeJobs();
    await nights.tidy();
    lease.release();
  } finally {
    await connection.rtt().catch(() => {});
    await connection.close();
  }
}

/** Several may run under one user. Each takes the first folder that is free, with the projects that it has kept. */
function takeHome(): { home: string; lease: Lease<object> } {
  for (let number = 1; ; number++) {
    const home = join(stateHome(), `worker-${number}`);
    const taken = takeLease(join(home, 'lease'), {});
    if ('lease' in taken) return { home, lease: taken.lease };
  }
}

class Machine {
  readonly name = `${hostname()}/${process.pid}`;
  readonly #options: Options;
  readonly #connection: NatsConnection;
  readonly #nights: Nights;
  readonly #turns = new Turns();
  readonly #busy = new Map<number, Promise<void>>();
  #isServerUp = true;
  #lastWarning = '';

  constructor(options: Options, connection: NatsConnection, nights: Nights) {
    this.#options = options;
    this.#connection = connection;
    this.#nights = nights;
  }

  async takeJobs(): Promise<void> {
    const { halt, slots, access } = this.#options;
    const connection = this.#connection;
    const announce = () => connection.isClosed() || connection.publish(SUBJECTS.present, this.name);
    const announcing = setInterval(announce, 1000);
    const sweeping = setInterval(() => this.#nights.sweep().catch(this.#warn), 60_000);
    announce();
    connection.subscribe(SUBJECTS.ended, {
      callback: (error, message) => void (error ?? this.#nights.end(message.string()).catch(this.#warn)),
    });
    while (!halt.end && !connection.isClosed()) {
      if (this.#busy.size < slots && !this.#turns.isReserved) await this.#takeNext();
      else await Promise.race(this.#busy.values());
    }
    if (connection.isClosed()) halt.request({ status: 'error', reason: 'the connection is closed' }, 'now');
    await Promise.all(this.#busy.values());
    for (const timer of [announcing, sweeping]) clearInterval(timer);
    if (connection.isClosed())
      throw new KelixError(`the server at ${access.url} no longer lets this worker in. Check the credentials.`, 1);
  }

  /** Asks only with a slot free, so that no job waits here while another machine is idle. */
  async #takeNext(): Promise<void> {
    const { halt, tell } = this.#options;
    try {
      const { consumer, lostAfterMs } = await openWorkQueue(this.#connection);
      if (!this.#isServerUp) tell('ok', 'The server answers again.');
      this.#isServerUp = true;
      const message = await nextTicket(consumer, halt.soon);
      if (halt.end) message?.nak();
      else if (message) this.#start(message, lostAfterMs);
    } catch (error) {
      if (this.#isServerUp) tell('warn', `Waiting for the server, which gives no jobs: ${messageOf(error)}`);
      this.#isServerUp = false;
      await pause(500, halt.soon);
    }
  }

  #start(message: JsMsg, lostAfterMs: number): void {
    const { halt, tell } = this.#options;
    const connection = this.#connection;
    const ticket = ticketSchema.safeParse(parseJson(message.string())).data;
    if (!ticket) {
      tell('warn', `Refused a message on ${message.subject}: it is no job in format ${FORMAT}. ${SAME_VERSION}`);
      message.term();
      return;
    }
    let slot = 0;
    while (this.#busy.has(slot)) slot++;
    const link = new Link({ connection, message, ticket, machine: this.name, lostAfterMs, shutdown: halt.now });
    const delivery = new Delivery({
      connection,
      link,
      ticket,
      slot,
      nights: this.#nights,
      turns: this.#turns,
      tell: this.#tellOnce,
    });
    const ended = delivery.run().catch(this.#warn);
    this.#busy.set(
      slot,
      ended.finally(() => {
        link.close();
        this.#busy.delete(slot);
      }),
    );
  }

  /** A job that it refuses comes back each second, until another machine takes it. */
  readonly #tellOnce: Tell = (tone, text) => {
    if (text !== this.#lastWarning) this.#options.tell(tone, text);
    if (tone !== 'progress') this.#lastWarning = tone === 'warn' ? text : '';
  };

  readonly #warn = (error: unknown) => this.#tellOnce('warn', messageOf(error));
}
