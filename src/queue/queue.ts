import { isDeepStrictEqual } from 'node:util';
import type { OpenRun } from '../branch/open-run.ts';
import { type Owner, tipOf } from '../branch/owner.ts';
import { publish, takeInMove } from '../branch/run-branch.ts';
import type { Refusal, Review } from '../evidence/facts.ts';
import type { Gate } from '../gate/gate.ts';
import { asStep, type Submission } from '../gate/submission.ts';
import { createQueue } from '../util/async.ts';
import { type Action, advance, type QueueEvent } from './advance.ts';
import { emptyQueue, type QueueState, shownStage } from './stack.ts';

interface QueueParts {
  gate: Gate;
  run: OpenRun;
  /** Aborts when what is running has to end. */
  signal: AbortSignal;
  parallel: number;
}

interface Pending {
  submission: Submission;
  resolve: (refusal: Refusal | undefined) => void;
  reject: (error: unknown) => void;
  /** Ends the checks that it has under way. */
  check: AbortController;
  review?: Promise<Review>;
}

/** The driver: it carries out what `advance` asks for, and feeds the results back as events, one at a time. */
export class Queue {
  readonly #parts: QueueParts;
  readonly #inTurn = createQueue();
  readonly #pending = new Map<number, Pending>();
  readonly #running = new Set<Promise<unknown>>();
  #state: QueueState;
  #lastId = 0;
  #failure: { error: unknown } | undefined;

  constructor(parts: QueueParts) {
    this.#parts = parts;
    this.#state = emptyQueue(parts.run.journal.state.tip, parts.parallel);
    const stop = () => this.#track(this.#turn(() => this.#feed({ type: 'stopped' })));
    if (parts.signal.aborted) stop();
    else parts.signal.addEventListener('abort', stop);
  }

  /** Resolves once the submission has landed, or with the reason why it has not. */
  submit(submission: Submission): Promise<Refusal | undefined> {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#pending.set(id, { submission, resolve, reject, check: new AbortController() });
      this.#track(this.#report({ type: 'submitted', id }));
    });
  }

  /** Takes in what the owner did to the run branch. */
  takeInOwner(): Promise<void> {
    return this.#turn(async () => {
      await this.#lookAtBranch();
      await publish(this.#parts.run);
    });
  }

  /**
   * The same, but it waits for no turn if `seen` shows nothing to take in. Anything else is read again in turn, since
   * a landing may have moved the branch after `seen` was read.
   */
  async catchUp(seen: Owner): Promise<void> {
    const { run } = this.#parts;
    const { branch, published, parked } = run.journal.state;
    if (this.#failure || parked || tipOf(seen, branch) !== published) return this.takeInOwner();
    this.#track(this.#turn(() => publish(run)));
  }

  /** Waits for checks that were cancelled, so that their worktree can go. */
  async close(): Promise<void> {
    while (this.#running.size) await Promise.all(this.#running);
  }

  /** The owner may have moved the branch meanwhile, and that goes first. */
  #report(event: QueueEvent): Promise<void> {
    return this.#turn(async () => {
      await this.#lookAtBranch();
      await this.#feed(event);
    });
  }

  async #lookAtBranch(): Promise<void> {
    const { run } = this.#parts;
    await takeInMove(run);
    await this.#feed({ type: 'ownerMoved', tip: run.journal.state.tip });
  }

  /** A placement's result waits until the other actions of its event are carried out. */
  async #feed(first: QueueEvent): Promise<void> {
    const events = [first];
    for (const event of events) {
      const { state, actions } = advance(this.#state, event);
      this.#state = state;
      for (const action of actions) {
        const pending = this.#pending.get(action.id);
        if (pending && action.type === 'place') events.push(await this.#place(action, pending));
        else if (pending) await this.#carryOut(action, pending);
      }
    }
    this.#show();
  }

  /** `status` and `watch` read the queue from the journal. */
  #show(): void {
    const { journal } = this.#parts.run;
    const entries = this.#state.entries.flatMap((entry) => {
      const submission = this.#pending.get(entry.id)?.submission;
      return submission?.kind === 'task' ? { iteration: submission.started.iteration, stage: shownStage(entry) } : [];
    });
    if (!isDeepStrictEqual(entries, journal.state.queue)) journal.emit({ type: 'queue_changed', entries });
  }

  async #place({ id, on, ahead, shape }: Action & { type: 'place' }, pending: Pending): Promise<QueueEvent> {
    if (shape.isStep) pending.submission = asStep(pending.submission);
    const result = await this.#parts.gate.place(pending.submission, on, ahead, shape);
    return 'commit' in result
      ? { type: 'placed', id, placement: result }
      : { type: 'conflicted', id, on, refusal: result };
  }

  async #carryOut(action: Action, pending: Pending): Promise<void> {
    const { gate, run } = this.#parts;
    const { id } = action;
    const { submission } = pending;
    switch (action.type) {
      case 'check': {
        const { signal } = pending.check;
        const checked = gate.check(
          action.job,
          signal,
          submission.kind === 'task' ? submission.started.worker : undefined,
        );
        const { commit, round } = action;
        return this.#track(
          checked.then((report) =>
            signal.aborted ? undefined : this.#report({ type: 'checked', id, commit, round, report }),
          ),
        );
      }
      case 'review':
        if (submission.kind !== 'task') return;
        pending.review = gate.review(submission, action.commit, action.found);
        return this.#track(pending.review.then((review) => this.#report({ type: 'reviewed', id, review })));
      case 'cancel':
        pending.check.abort();
        pending.check = new AbortController();
        return;
      case 'land':
        gate.land(submission, action.placement, action.approval);
        await publish(run);
        return this.#finish(id, undefined);
      case 'refuse':
        return this.#finish(id, action.refusal);
    }
  }

  #finish(id: number, refusal: Refusal | undefined): void {
    const pending = this.#pending.get(id);
    // Its worker's next review would need the same worktree.
    void Promise.allSettled([pending?.review]).then(() => pending?.resolve(refusal));
    this.#pending.delete(id);
  }

  /** After a failure the state may be ahead of the branch, so nothing more is done. */
  #turn(work: () => Promise<void>): Promise<void> {
    return this.#inTurn(async () => {
      try {
        if (this.#failure) throw this.#failure.error;
        await work();
      } catch (error) {
        this.#fail(error);
        throw error;
      }
    });
  }

  #track(work: Promise<unknown>): void {
    const tracked = work.catch((error) => this.#fail(error)).finally(() => this.#running.delete(tracked));
    this.#running.add(tracked);
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    for (const { check, reject } of this.#pending.values()) {
      check.abort();
      reject(error);
    }
    this.#pending.clear();
  }
}
