import { randomUUID } from 'node:crypto';
import type { NatsConnection } from '@nats-io/transport-node';
import * as z from 'zod';
import type { Work } from '../../call/job.ts';
import type { CheckReport } from '../../checks/job.ts';
import { NoVerdict, portsOf } from '../../checks/ports.ts';
import type { Usage } from '../../state/ledger.ts';
import { messageOf } from '../../util/errors.ts';
import { remove } from '../../util/files.ts';
import { presentIn, receivePack, sendPack } from '../packs.ts';
import {
  describeJob,
  FORMAT,
  OBJECTS,
  projectSchema,
  type RemoteJob,
  remoteJobSchema,
  SAME_VERSION,
  type Ticket,
} from '../protocol.ts';
import { NotStored, Store } from '../store.ts';
import type { Fetch } from './copy-checkout.ts';
import { execute, lackIn, objectsOf, requireAgent } from './execute.ts';
import type { Link } from './link.ts';
import type { Nights, Site } from './nights.ts';
import { Progress } from './progress.ts';
import { NotNow, type Turns } from './turns.ts';

export type Tell = (tone: 'ok' | 'info' | 'warn' | 'progress', text: string) => void;

interface DeliveryParts {
  connection: NatsConnection;
  link: Link;
  ticket: Ticket;
  slot: number;
  nights: Nights;
  turns: Turns;
  tell: Tell;
}

/** One job on this machine, from its ticket to its result. */
export class Delivery {
  readonly #parts: DeliveryParts;
  readonly #progress: Progress;

  constructor(parts: DeliveryParts) {
    this.#parts = parts;
    this.#progress = new Progress(parts.link, parts.nights.logFolder(parts.slot));
  }

  async run(): Promise<void> {
    const { link, ticket, nights, slot, turns, tell } = this.#parts;
    const taken = await link.ask({ type: 'take' });
    if (ticket.v !== FORMAT)
      return this.#decline(`the job is in format ${ticket.v}, and this worker reads format ${FORMAT}. ${SAME_VERSION}`);
    if (link.dropped.aborted) return;
    remove(nights.logFolder(slot));
    if (taken?.isAlone) tell('info', 'A job that has cost two workers waits until it has this one to itself.');
    const telling = this.#progress.keepTelling();
    const working = turns
      .take(taken?.isAlone ?? false, () => this.#work(taken?.spent))
      .catch((error) => this.#giveUp(error));
    await Promise.all([telling, working.finally(() => link.close())]);
    if (link.isCoordinatorGone) await nights.end(ticket.night);
  }

  async #work(spent: Usage | undefined): Promise<void> {
    const { connection, link, ticket, nights, slot, turns } = this.#parts;
    await link.ask({ type: 'begin' });
    const store = await link.persist(() => Store.open(connection, ticket.project));
    const read = (name: string) => link.persist(() => store.getJson(name, link.dropped));
    const remote = remoteJobSchema.parse(await read(OBJECTS.job(ticket.job)));
    const describe = async () => projectSchema.parse(await read(OBJECTS.project));
    const fetch = this.#fetchThrough(store);
    await nights.use(ticket, slot, { describe, fetch }, async (site) => {
      requireAgent(remote, site.workspace.launcher);
      await fetch(site.workspace.repository, objectsOf(remote), [...site.have]);
      for (const id of objectsOf(remote)) site.have.add(id);
      const ports = remote.kind === 'checks' ? portsOf(site.workspace.launcher, remote.job) : [];
      await turns.withPorts(ports, () => this.#runAndHandIn(remote, site, store, spent));
    });
  }

  async #runAndHandIn(remote: RemoteJob, site: Site, store: Store, spent: Usage | undefined): Promise<void> {
    const { link, tell } = this.#parts;
    const { workspace, warning, name } = site;
    const { news } = this.#progress;
    const what = `${name}: ${describeJob(remote)}`;
    tell('progress', what);
    news.warning = warning;
    const onProgress = (doing: string) => Object.assign(news, { doing });
    const onUsage = (usage: Usage) => Object.assign(news, { usage });
    const result = await execute(remote, { workspace, signal: link.stopped, onProgress, onUsage }, spent);
    await this.#progress.flush();
    const isTaken = !link.dropped.aborted && (await this.#handIn(result, remote, site, store));
    tell('info', `${what}: ${isTaken ? 'handed in' : 'no longer wanted here'}`);
  }

  async #handIn(result: Work | CheckReport, { job }: RemoteJob, { workspace }: Site, store: Store): Promise<boolean> {
    const { link } = this.#parts;
    const { repository } = workspace;
    if ('tree' in result && result.tree !== job.tree) {
      const contents = { want: [result.tree], have: [await repository.treeOf(job.tree)] };
      await link.persist(() => sendPack(repository, store, OBJECTS.work(link.holder), contents));
    }
    await link.persist(() => store.putJson(OBJECTS.result(link.holder), result));
    const isGreen = 'checks' in result && !result.failure;
    return (await link.ask({ type: 'done', isGreen, lacks: lackIn(result) }))?.order !== 'drop';
  }

  #fetchThrough(store: Store): Fetch {
    const { link } = this.#parts;
    return async (repository, wanted, have) => {
      const present = new Set(await presentIn(repository, [...wanted, ...have]));
      const want = wanted.filter((id) => !present.has(id));
      if (want.length === 0) return;
      const name = `${link.holder}/${randomUUID()}`;
      this.#progress.news.doing = 'fetching commits';
      await link.persist(() =>
        store.putJson(OBJECTS.wanted(name), { want, have: have.filter((id) => present.has(id)) }),
      );
      await link.ask({ type: 'fetch', name });
      await link.persist(() => receivePack(repository, store, name, { signal: link.stopped }));
    };
  }

  #giveUp(error: unknown): Promise<void> {
    const { link } = this.#parts;
    if (error instanceof NotNow || error instanceof NoVerdict)
      return link.handBack({ type: 'leave', reason: error.message });
    if (link.stopped.aborted || error instanceof NotStored) return link.handBack({ type: 'leave' });
    if (!(error instanceof z.ZodError)) return this.#decline(messageOf(error));
    return this.#decline(`the job is in another format (at ${error.issues[0]?.path.join('.')}). ${SAME_VERSION}`);
  }

  #decline(reason: string): Promise<void> {
    this.#parts.tell('warn', `Refused a job: ${reason}`);
    return this.#parts.link.handBack({ type: 'decline', reason });
  }
}
