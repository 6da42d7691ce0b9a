import { join } from 'node:path';
import { type BacklogFile, bytesForBranch } from '../backlog/file.ts';
import { errorsIn } from '../backlog/lint.ts';
import { overlay, type TaskChange } from '../backlog/overlay.ts';
import { parseBacklog } from '../backlog/parse.ts';
import type { Position } from '../backlog/phases.ts';
import { describeState, phaseIn, positionOf } from '../backlog/phases.ts';
import type { Roadmap } from '../backlog/roadmap.ts';
import type { Preference } from '../backlog/select.ts';
import type { Backlog } from '../backlog/task.ts';
import { keyOf } from '../backlog/task.ts';
import { PATHS } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import type { Checkout } from '../git/checkout.ts';
import type { Plan } from '../run/types.ts';
import { messageOf } from '../util/errors.ts';
import type { Text } from '../util/files.ts';
import { readText, readUntrusted, remove } from '../util/files.ts';
import type { Journal } from './journal.ts';
import { readInbox } from './requests.ts';

/** The owner's backlog as the run sees it: their last good version, with the run's outcomes laid over it. */
export class Board {
  readonly #checkout: Checkout;
  readonly #journal: Journal;
  readonly #config: Config;
  #owners: BacklogFile | undefined;
  #warned = '';
  readonly #roadmap: Roadmap;
  /** The owner's STATE.md, if they have one. */
  readonly #state: string | undefined;
  #lastVerified: string | undefined;
  #cache: { key: string; backlog: Backlog }[] = [];

  constructor({ checkout, config, backlog: owners, roadmap }: Plan, journal: Journal) {
    this.#roadmap = roadmap;
    this.#state = readUntrusted(checkout.root, PATHS.state);
    this.#lastVerified = journal.state.lastVerified;
    this.#checkout = checkout;
    this.#journal = journal;
    this.#config = config;
    this.#owners = owners;
  }

  get current(): Backlog {
    return this.#with([]);
  }

  get preference(): Preference {
    return { autonomy: this.#config.autonomy.level, phase: this.#position(this.current)?.phase };
  }

  /** The files that the runner writes on the run branch. */
  files(changes: TaskChange[]): Map<string, Buffer> {
    if (!this.#owners) return new Map();
    const backlog = this.#with(changes);
    const files = new Map([[this.#config.loop.plan_file, bytesForBranch(backlog.text, this.#owners.encoding)]]);
    if (this.#state === undefined && this.#roadmap.phases.length === 0) return files;
    const done = [...this.#journal.state.outcomes.ended.values(), ...changes].findLast(({ kind }) => kind === 'done');
    const task = done?.kind === 'done' ? backlog.tasks.find((one) => keyOf(one) === done.key)?.id : undefined;
    return files.set(
      PATHS.state,
      Buffer.from(describeState(this.#position(backlog), backlog, { task, commit: this.#lastVerified })),
    );
  }

  /** No commit can name itself, so STATE.md learns of the last verified one when the night ends. */
  close(): void {
    this.#lastVerified = this.#journal.state.lastVerified;
  }

  #position(backlog: Backlog): Position | undefined {
    return positionOf(this.#roadmap, backlog, phaseIn(this.#state));
  }

  /** Takes in the owner's edits and retries. */
  async steer(): Promise<void> {
    for (const { file, change } of readInbox(this.#journal.folder)) {
      this.#journal.emit({ type: 'tasks_changed', changes: [change] });
      remove(file);
    }
    // On another branch the file is that branch's backlog, not an edit of this one.
    if (!this.#owners || (await this.#checkout.branch()) !== this.#journal.state.baseBranch) return;
    const file = this.#config.loop.plan_file;
    let problem: string | undefined;
    try {
      problem = this.#take(this.#owners, readText(join(this.#checkout.root, file)));
    } catch (error) {
      problem = messageOf(error);
    }
    if (problem && problem !== this.#warned)
      this.#journal.emit({
        type: 'warning',
        message: `${file}: ${problem}. The run goes on with its last good version.`,
      });
    this.#warned = problem ?? '';
  }

  /** Says why not, if the new version cannot be used. */
  #take(before: Backlog, read: Text | undefined): string | undefined {
    if (!read) return 'the file is missing';
    const { text, encoding } = read;
    if (text === before.text) return undefined;
    const cutShort =
      before.text.startsWith(text) && !/[\r\n]/.test(before.text.slice(Math.max(0, text.length - 1), text.length + 1));
    if (cutShort || text.includes('\0')) return 'the file looks half saved';
    const backlog = parseBacklog(text);
    const errors = errorsIn(backlog);
    if (errors[0] && errors.length > errorsIn(before).length) return `line ${errors[0].line}: ${errors[0].message}`;
    this.#owners = { ...backlog, encoding };
    this.#cache = [];
    return undefined;
  }

  #with(changes: TaskChange[]): Backlog {
    const { outcomes } = this.#journal.state;
    // A landing asks for the backlog with its changes, and then makes exactly those: the same key both times.
    const key = `${outcomes.revision + changes.length} ${JSON.stringify(changes.at(-1) ?? outcomes.last)}`;
    const backlog =
      this.#cache.find((entry) => entry.key === key)?.backlog ??
      overlay(this.#owners ?? parseBacklog(''), outcomes, changes);
    this.#cache = [{ key, backlog }, ...this.#cache.filter((entry) => entry.key !== key).slice(0, 1)];
    return backlog;
  }
}
