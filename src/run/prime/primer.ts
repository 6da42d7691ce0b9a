import { join } from 'node:path';
import type { Answer } from '../../agents/answer.ts';
import { fingerprintOf } from '../../agents/fingerprint.ts';
import { workerWorktree, worktreeIn } from '../../git/layout.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import type { Halt } from '../../project/halt.ts';
import { takePrimeRequest } from '../../project/requests.ts';
import { fill } from '../../prompt/template.ts';
import type { LiveBacklog } from '../../records/live-backlog.ts';
import type { Base, Session } from '../../state/events.ts';
import type { Journal } from '../../state/journal.ts';
import { createQueue } from '../../util/async.ts';
import { readIfThere } from '../../util/files.ts';
import { clip } from '../../util/text.ts';
import type { Settings, Worker } from '../start/preflight.ts';
import { deltaOf, type Study } from './study.ts';

interface PrimerParts {
  settings: Pick<Settings, 'config' | 'prompts' | 'workers'>;
  repository: RunRepository;
  journal: Journal;
  backlog: LiveBacklog;
  study: Study;
  halt: Halt;
}

/** What an iteration gets of a base. An agent that forks it has `lead` before its prompt, and any other the notes. */
export interface Priming {
  notes?: string;
  fork?: { session: Session; lead: string };
}

const MOST_MISSES = 3;
/** A base that is lost this often in one night will be lost again. */
const MOST_LOSSES = 3;

/** Keeps a base for each agent of a primed run, and tells each iteration what it needs of it. */
export class Primer {
  readonly #parts: PrimerParts;
  readonly #inTurn = createQueue();
  readonly #unprimed = new Set<string>();
  readonly #rebases = new Set<string>();
  readonly #misses = new Map<string, { inARow: number; at: number }>();
  readonly #forked = new Map<string, { session: string; at: number }>();
  #losses = 0;

  constructor(parts: PrimerParts) {
    this.#parts = parts;
  }

  /** Primes or rebases the worker's base if it needs that. No fork starts meanwhile. */
  ready(worker: Worker): Promise<void> {
    return this.#inTurn(async () => {
      this.#obeyOwner();
      if (!this.#unprimed.has(worker.agents[0].label) && !this.#parts.halt.end) await this.#prime(worker);
    });
  }

  brief(worker: Worker, from: string): Promise<Priming> {
    const { settings, repository, journal } = this.#parts;
    const { prime_notes_chars, prime_delta_chars } = settings.config.agent;
    return this.#inTurn(async () => {
      const { label } = worker.agents[0];
      const base = this.#unprimed.has(label) ? undefined : journal.state.bases.get(label);
      this.#forked.delete(worker.id);
      if (!base) return {};
      const delta = await deltaOf(repository, base.commit, from);
      const written = clip(readIfThere(join(journal.folder, base.notes)) ?? '', prime_notes_chars);
      const notes = delta
        ? `${written}\nLanded since these notes were written:\n${clip(delta, prime_delta_chars)}`
        : written;
      if (!base.session || this.#parts.settings.config.cluster.agents) return { notes };
      this.#forked.set(worker.id, { session: base.session.id, at: Date.now() });
      const lead = fill(settings.prompts.delta, {
        WORKTREE: { text: worktreeIn(repository, workerWorktree(worker.id)).path, cap: 4096 },
        DELTA: { text: delta, cap: prime_delta_chars },
      });
      return { notes, fork: { session: base.session, lead: `${lead}\n` } };
    });
  }

  /** Takes note of how a fork went. True if its base was gone, so that the call has to be made again. */
  async learn(worker: Worker, { failure, cacheHit }: Answer): Promise<boolean> {
    const { label } = worker.agents[0];
    const [base, fork] = [this.#parts.journal.state.bases.get(label), this.#forked.get(worker.id)];
    const isCurrent = base && fork && base.session?.id === fork.session;
    if (failure?.kind === 'session') {
      if (isCurrent) this.#noteLoss(label, failure.message);
      await this.ready(worker);
      return true;
    }
    if (isCurrent && cacheHit) this.#misses.delete(label);
    if (isCurrent && cacheHit === false) this.#noteMiss(label, base, fork.at);
    return false;
  }

  async #prime(worker: Worker): Promise<void> {
    const { journal, study, halt } = this.#parts;
    const { label } = worker.agents[0];
    const fingerprint = await fingerprintOf(worker.agents[0]);
    this.#dropOutdated(label, fingerprint);
    const base = journal.state.bases.get(label);
    const why = base ? await this.#reasonToRebase(label, base) : 'there is no base yet';
    if (!why) return;
    const forks = (this.#misses.get(label)?.inARow ?? 0) < MOST_MISSES;
    const made = await study.run(worker, { base, fingerprint, forks });
    if (typeof made !== 'string') return journal.emit({ type: 'primed', agent: label, why, base: made });
    this.#unprimed.add(label);
    if (!halt.end) journal.emit({ type: 'warning', message: `Priming failed, so the run goes on unprimed: ${made}` });
  }

  /** Drops this agent's base if a fork could not share its prefix, and the bases of agents that the run no longer has. */
  #dropOutdated(label: string, fingerprint: Record<string, string>): void {
    const { settings, journal } = this.#parts;
    const old = journal.state.bases.get(label);
    const changed = old?.session
      ? Object.keys(fingerprint).filter((part) => fingerprint[part] !== old.fingerprint[part])
      : [];
    if (changed.length) journal.emit({ type: 'base_dropped', agent: label, why: `${changed.join(' and ')} changed` });
    const inUse = settings.workers.map(({ agents }) => agents[0].label);
    for (const other of [...journal.state.bases.keys()].filter((one) => !inUse.includes(one)))
      journal.emit({ type: 'base_dropped', agent: other, why: `the model or agent is now ${label}` });
  }

  #noteLoss(label: string, cause: string): void {
    const { journal } = this.#parts;
    journal.emit({ type: 'base_dropped', agent: label, why: 'its conversation is gone' });
    if (++this.#losses < MOST_LOSSES) return;
    this.#unprimed.add(label);
    journal.emit({
      type: 'warning',
      message: `The base was lost ${MOST_LOSSES} times, so the run goes on unprimed: ${cause}`,
    });
  }

  #noteMiss(label: string, base: Base, forkedAt: number): void {
    const { journal } = this.#parts;
    const { inARow, at } = this.#misses.get(label) ?? { inARow: 0, at: 0 };
    // Forks that start together on a cold base all miss, and that is one miss.
    if (forkedAt < at) return;
    this.#misses.set(label, { inARow: inARow + 1, at: Date.now() });
    if (inARow + 1 < MOST_MISSES) return;
    journal.emit({
      type: 'base_dropped',
      agent: label,
      why: 'its forks miss the cache',
      left: { ...base, session: undefined },
    });
    journal.emit({
      type: 'warning',
      message: `${MOST_MISSES} forks in a row missed the prompt cache, so Kelix stops forking. The trunk notes go into each prompt instead.`,
    });
  }

  #obeyOwner(): void {
    const { journal } = this.#parts;
    const request = takePrimeRequest(journal.folder);
    if (request === 'expire') expireBases(journal);
    if (request === 'rebase') for (const label of journal.state.bases.keys()) this.#rebases.add(label);
    if (request) this.#unprimed.clear();
  }

  async #reasonToRebase(label: string, base: Base): Promise<string | undefined> {
    const { settings, repository, journal, backlog } = this.#parts;
    const { phase } = backlog.preference;
    if (this.#rebases.delete(label)) return 'you asked for a rebase';
    if (phase !== base.phase) return `the phase is now ${phase ?? 'unset'}`;
    const delta = await deltaOf(repository, base.commit, journal.state.tip);
    return delta.length > settings.config.agent.prime_delta_chars
      ? 'the delta outgrew agent.prime_delta_chars'
      : undefined;
  }
}

export function expireBases(journal: Journal): void {
  for (const agent of [...journal.state.bases.keys()])
    journal.emit({ type: 'base_dropped', agent, why: 'you expired it' });
}
