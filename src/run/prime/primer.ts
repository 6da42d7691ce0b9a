import { join } from 'node:path';
import type { Answer } from '../../agents/call.ts';
import { fingerprintOf } from '../../agents/fingerprint.ts';
import type { Agent, SessionUse } from '../../agents/types.ts';
import { fill } from '../../prompt/template.ts';
import type { Base } from '../../state/events.ts';
import type { Journal } from '../../state/journal.ts';
import { takePrimeRequest } from '../../state/requests.ts';
import { createQueue } from '../../util/async.ts';
import { readIfThere } from '../../util/files.ts';
import { clip } from '../../util/text.ts';
import type { Run, Worker, WorkerPlan } from '../types.ts';
import { deltaOf, train } from './study.ts';

const MOST_MISSES = 3;
/** A base that is lost this often in one night will be lost again. */
const MOST_LOSSES = 3;

/** Keeps a base for each agent of a primed run, and tells each iteration what it needs of it. */
export class Primer {
  readonly #inTurn = createQueue();
  readonly #unprimed = new Set<string>();
  readonly #rebases = new Set<string>();
  readonly #misses = new Map<string, { inARow: number; at: number }>();
  readonly #forked = new Map<string, { session: string; at: number }>();
  #losses = 0;

  /** Trains or rebases the worker's base if it needs that. No fork starts meanwhile. */
  ready(run: Run, worker: WorkerPlan): Promise<void> {
    return this.#inTurn(async () => {
      const { journal, halt } = run;
      const [agent] = worker.agents;
      const { label } = agent;
      this.#obeyOwner(journal);
      if (this.#unprimed.has(label) || halt.end) return;
      const fingerprint = await fingerprintOf(agent);
      const old = journal.state.bases.get(label);
      const changed = old?.session
        ? Object.keys(fingerprint).filter((part) => fingerprint[part] !== old.fingerprint[part])
        : [];
      if (changed.length) journal.emit({ type: 'base_dropped', agent: label, why: `${changed.join(' and ')} changed` });
      const base = journal.state.bases.get(label);
      const others = [...journal.state.bases.keys()].filter(
        (other) => !run.plan.workers.some(({ agents }) => agents[0].label === other),
      );
      for (const other of others)
        journal.emit({ type: 'base_dropped', agent: other, why: `the model or agent is now ${label}` });
      const why = base ? await this.#reasonToRebase(run, label, base) : 'there is no base yet';
      if (!why) return;
      const forks = (this.#misses.get(label)?.inARow ?? 0) < MOST_MISSES;
      const trained = await train(run, worker, { base, fingerprint, forks });
      if (typeof trained !== 'string') return journal.emit({ type: 'primed', agent: label, why, base: trained });
      this.#unprimed.add(label);
      if (!halt.end)
        journal.emit({ type: 'warning', message: `Priming failed, so the run goes on unprimed: ${trained}` });
    });
  }

  /** For a fork, what its prompt starts with. For any other agent, the notes. */
  brief(
    run: Run,
    worker: Worker,
    agent: Agent,
    from: string,
  ): Promise<{ lead?: string; notes?: string; session?: SessionUse }> {
    return this.#inTurn(async () => {
      const { label } = worker.agents[0];
      const base = this.#unprimed.has(label) ? undefined : run.journal.state.bases.get(label);
      this.#forked.delete(worker.id);
      if (!base) return {};
      const delta = await deltaOf(run.repository, base.commit, from);
      const { prime_notes_chars, prime_delta_chars } = run.plan.config.agent;
      if (!base.session || agent.label !== label) {
        const notes = clip(readIfThere(join(run.journal.folder, base.notes)) ?? '', prime_notes_chars);
        return {
          notes: delta ? `${notes}\nLanded since these notes were written:\n${clip(delta, prime_delta_chars)}` : notes,
        };
      }
      this.#forked.set(worker.id, { session: base.session.id, at: Date.now() });
      const slots = {
        WORKTREE: { text: worker.worktree.path, cap: 4096 },
        DELTA: { text: delta, cap: prime_delta_chars },
      };
      return { lead: `${fill(run.plan.prompts.delta, slots)}\n`, session: { from: base.session } };
    });
  }

  /** Takes note of how a fork went. True if its base was gone, so that the call has to be made again. */
  async learn(run: Run, worker: WorkerPlan, { failure, cacheHit }: Answer): Promise<boolean> {
    const { journal } = run;
    const { label } = worker.agents[0];
    const [base, fork] = [journal.state.bases.get(label), this.#forked.get(worker.id)];
    const isCurrent = base && fork && base.session?.id === fork.session;
    if (failure?.kind === 'session') {
      if (isCurrent) journal.emit({ type: 'base_dropped', agent: label, why: 'its conversation is gone' });
      if (isCurrent && ++this.#losses >= MOST_LOSSES) {
        this.#unprimed.add(label);
        journal.emit({
          type: 'warning',
          message: `The base was lost ${MOST_LOSSES} times, so the run goes on unprimed: ${failure.message}`,
        });
      }
      await this.ready(run, worker);
      return true;
    }
    const misses = this.#misses.get(label) ?? { inARow: 0, at: 0 };
    if (isCurrent && cacheHit) this.#misses.delete(label);
    // Forks that start together on a cold base all miss, and that is one miss.
    if (!isCurrent || cacheHit !== false || fork.at < misses.at) return false;
    this.#misses.set(label, { inARow: misses.inARow + 1, at: Date.now() });
    if (misses.inARow + 1 < MOST_MISSES) return false;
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
    return false;
  }

  #obeyOwner(journal: Journal): void {
    const request = takePrimeRequest(journal.folder);
    if (request === 'expire') expireBases(journal);
    if (request === 'rebase') for (const label of journal.state.bases.keys()) this.#rebases.add(label);
    if (request) this.#unprimed.clear();
  }

  async #reasonToRebase(
    { board, repository, journal, plan }: Run,
    label: string,
    base: Base,
  ): Promise<string | undefined> {
    if (this.#rebases.delete(label)) return 'you asked for a rebase';
    if (board.preference.phase !== base.phase) return `the phase is now ${board.preference.phase ?? 'unset'}`;
    const delta = await deltaOf(repository, base.commit, journal.state.tip);
    return delta.length > plan.config.agent.prime_delta_chars ? 'the delta outgrew agent.prime_delta_chars' : undefined;
  }
}

export function expireBases(journal: Journal): void {
  for (const agent of [...journal.state.bases.keys()])
    journal.emit({ type: 'base_dropped', agent, why: 'you expired it' });
}
