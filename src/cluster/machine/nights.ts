import { statSync } from 'node:fs';
import { join } from 'node:path';
import { Workspace } from '../../checks/workspace.ts';
import type { Config } from '../../config/schema.ts';
import type { Checkout } from '../../git/checkout.ts';
import { processOwner } from '../../git/layout.ts';
import { RunRepository } from '../../git/run-repository.ts';
import { closeRuntime } from '../../sandbox/runtime.ts';
import { openSandbox, type Protection } from '../../sandbox/sandbox.ts';
import { createQueue } from '../../util/async.ts';
import { namesIn, remove } from '../../util/files.ts';
import type { ProjectDescription, Ticket } from '../protocol.ts';
import { copyCheckout, type Fetch, idsIn, removeCopies } from './copy-checkout.ts';
import { NotNow } from './turns.ts';

/** Where one slot works for one night. */
export interface Site {
  name: string;
  workspace: Workspace;
  /** The commits and trees that its repository has whole. */
  have: Set<string>;
  warning: string | undefined;
}

interface Night {
  ticket: Ticket;
  project: ProjectDescription;
  checkout: Checkout;
  config: Config;
  protection: Protection;
  sites: Map<number, Site>;
  jobs: number;
  isOver: boolean;
  usedAt: number;
}

interface Source {
  describe: () => Promise<ProjectDescription>;
  fetch: Fetch;
}

/** A coordinator that is killed tells nobody. If it was only slow, its next job sets all up again. */
const IDLE_MS = 3_600_000;
/** A job that was handed back comes again within this time. */
const ASKS_AGAIN_MS = 3000;
const UNUSED_MS = 14 * 24 * 3_600_000;

/** The nights that a machine has worked for. The files of each go when it ends. */
export class Nights {
  readonly #home: string;
  /** This machine's own file, which its sandbox hides. */
  readonly #credentials: string | undefined;
  readonly #open = new Map<string, Night>();
  readonly #inTurn = createQueue();
  #network = '';
  #otherAskedAt = 0;

  constructor(home: string, credentials: string | undefined) {
    this.#home = home;
    this.#credentials = credentials;
  }

  logFolder(slot: number): string {
    return join(this.#home, 'logs', String(slot));
  }

  /** Clears away what a machine that was killed has left, and the projects that it no longer works for. */
  async tidy(): Promise<void> {
    for (const name of ['nights', 'logs']) remove(join(this.#home, name));
    for (const project of namesIn(join(this.#home, 'projects'))) {
      const top = this.#topOf(project);
      const used = statSync(join(top, '.git/kelix-head'), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - used > UNUSED_MS) remove(top);
      else await removeCopies(top);
    }
  }

  async use<T>(ticket: Ticket, slot: number, source: Source, work: (site: Site) => Promise<T>): Promise<T> {
    const night = await this.#inTurn(() => this.#enter(ticket, source));
    try {
      const site = night.sites.get(slot) ?? (await this.#openSite(night, slot));
      night.sites.set(slot, site);
      return await work(site);
    } finally {
      night.jobs--;
      night.usedAt = Date.now();
      await this.sweep();
    }
  }

  end(id: string): Promise<void> {
    const night = this.#open.get(id);
    if (night) night.isOver = true;
    return this.sweep();
  }

  sweep(): Promise<void> {
    return this.#inTurn(() => this.#removeEnded());
  }

  async #enter(ticket: Ticket, source: Source): Promise<Night> {
    const known = this.#open.get(ticket.night);
    const project = known?.project ?? (await source.describe());
    await this.#takeNetwork(project.config);
    const night = known ?? (await this.#begin(ticket, project, source.fetch));
    this.#open.set(ticket.night, night);
    night.jobs++;
    return night;
  }

  /** A process has one proxy, so projects whose security.network differs take turns. */
  async #takeNetwork({ security }: Config): Promise<void> {
    const network = JSON.stringify(security.network);
    const later = new NotNow('projects whose security.network differs take turns there.');
    // Those that run get no further job meanwhile, or a busy fleet would never make way.
    if (network === this.#network && Date.now() - this.#otherAskedAt < ASKS_AGAIN_MS) throw later;
    if (network === this.#network) return;
    this.#otherAskedAt = Date.now();
    if ([...this.#open.values()].some(({ jobs }) => jobs)) throw later;
    await closeRuntime();
    this.#network = network;
    this.#otherAskedAt = 0;
  }

  async #begin(ticket: Ticket, project: ProjectDescription, fetch: Fetch): Promise<Night> {
    for (const earlier of this.#open.values()) earlier.isOver ||= earlier.ticket.project === ticket.project;
    const checkout = await copyCheckout(this.#topOf(ticket.project), project, fetch);
    const config = { ...project.config, cluster: { ...project.config.cluster, credentials: this.#credentials } };
    const protection = await openSandbox(checkout.root, checkout.commonDir, config).catch(async (error) => {
      await removeCopies(checkout.top);
      throw error;
    });
    return {
      ticket,
      project,
      checkout,
      config,
      protection,
      sites: new Map(),
      jobs: 0,
      isOver: false,
      usedAt: Date.now(),
    };
  }

  async #openSite({ ticket, project, checkout, config, protection }: Night, slot: number): Promise<Site> {
    const repository = await RunRepository.open(join(this.#folderOf(ticket), String(slot), 'repo.git'), checkout);
    const launcher = { config, sandbox: protection.sandbox, owner: processOwner(this.#home), ownersTop: project.top };
    return {
      name: project.name,
      workspace: await Workspace.open(repository, launcher, this.logFolder(slot)),
      have: new Set([project.head, project.snapshot, ...idsIn(project.gitFiles['packed-refs'])]),
      warning: protection.warning,
    };
  }

  async #removeEnded(): Promise<void> {
    for (const { ticket, isOver, jobs, usedAt } of this.#open.values()) {
      if (jobs || !(isOver || Date.now() - usedAt > IDLE_MS)) continue;
      this.#open.delete(ticket.night);
      remove(this.#folderOf(ticket));
      const hasNext = [...this.#open.values()].some((night) => night.ticket.project === ticket.project);
      if (!hasNext) await removeCopies(this.#topOf(ticket.project));
    }
  }

  #topOf(project: string): string {
    return join(this.#home, 'projects', project);
  }

  #folderOf({ night }: Ticket): string {
    return join(this.#home, 'nights', night);
  }
}
