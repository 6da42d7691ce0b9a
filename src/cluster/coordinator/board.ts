import { randomUUID } from 'node:crypto';
import { type JetStreamManager, jetstreamManager, type StoredMsg } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import { FORMAT, OBJECTS, type ProjectDescription, type RemoteJob, SUBJECTS, type Ticket } from '../protocol.ts';
import { isOutage, Store } from '../store.ts';
import { JOBS, openWorkQueue } from '../work-queue.ts';

interface BoardParts {
  connection: NatsConnection;
  id: string;
  project: ProjectDescription;
}

/** What one night keeps on the server: its tickets, and its store. */
export class Board {
  readonly store: Store;
  readonly lostAfterMs: number;
  readonly #connection: NatsConnection;
  readonly #manager: JetStreamManager;
  readonly #project: ProjectDescription;
  readonly #ticket: Omit<Ticket, 'job'>;

  private constructor(parts: BoardParts & { manager: JetStreamManager; store: Store; lostAfterMs: number }) {
    this.store = parts.store;
    this.lostAfterMs = parts.lostAfterMs;
    this.#connection = parts.connection;
    this.#manager = parts.manager;
    this.#project = parts.project;
    this.#ticket = { v: FORMAT, project: parts.id, night: randomUUID() };
  }

  /** Begins by clearing away what a night that was killed has left. */
  static async open(parts: BoardParts): Promise<Board> {
    const { connection, id } = parts;
    const { lostAfterMs } = await openWorkQueue(connection);
    const [manager, store] = await Promise.all([jetstreamManager(connection), Store.create(connection, id)]);
    const board = new Board({ ...parts, manager, store, lostAfterMs });
    await board.#clear();
    await board.#create();
    return board;
  }

  /** The server may come back from a restart without its files, which are then made again. */
  async isReachable(): Promise<boolean> {
    try {
      await this.#connection.rtt();
      if (!(await this.store.has(OBJECTS.project).catch(() => false))) await this.#create();
      return true;
    } catch (error) {
      if (!isOutage(error)) throw error;
      return false;
    }
  }

  async post(job: string, body: RemoteJob): Promise<void> {
    const ticket = JSON.stringify({ ...this.#ticket, job });
    await this.store.putJson(OBJECTS.job(job), body);
    await this.#manager.jetstream().publish(this.#subject(job), ticket);
  }

  async isPosted(job: string): Promise<boolean> {
    return (await this.#lastTicket(job)) !== null;
  }

  async close(): Promise<void> {
    this.#connection.publish(SUBJECTS.ended, this.#ticket.night);
    await this.#clear();
  }

  async #create(): Promise<void> {
    await openWorkQueue(this.#connection);
    await Store.create(this.#connection, this.#ticket.project);
    await this.store.putJson(OBJECTS.project, this.#project);
  }

  /** One by one, since after a purge NATS 2.9 never delivers the tickets of the other projects. */
  async #clear(): Promise<void> {
    for (let ticket = await this.#lastTicket('*'); ticket; ticket = await this.#lastTicket('*'))
      await this.#delete(ticket);
    await this.store.destroy();
  }

  async #delete({ seq }: StoredMsg): Promise<void> {
    await this.#manager.streams.deleteMessage(JOBS, seq, false).catch(async (error) => {
      // A machine may have acknowledged it meanwhile.
      if (await this.#manager.streams.getMessage(JOBS, { seq })) throw error;
    });
  }

  #lastTicket(job: string): Promise<StoredMsg | null> {
    return this.#manager.streams.getMessage(JOBS, { last_by_subj: this.#subject(job) });
  }

  #subject(job: string): string {
    return SUBJECTS.jobs(this.#ticket.project, job);
  }
}
