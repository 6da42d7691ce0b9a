import { join } from 'node:path';
import { type BacklogFile, bytesForBranch } from '../backlog/file.ts';
import { isError, structureFindings } from '../backlog/lint.ts';
import { overlay, type TaskChange } from '../backlog/overlay.ts';
import { parseBacklog } from '../backlog/parse.ts';
import type { Preference } from '../backlog/select.ts';
import type { Backlog } from '../backlog/task.ts';
import type { Text } from '../base/encoding.ts';
import { messageOf } from '../base/errors.ts';
import { readText, remove } from '../base/files.ts';
import type { Config } from '../config/schema.ts';
import type { Journal } from '../journal/journal.ts';
import { readInbox } from '../journal/requests.ts';
import type { Checkout } from '../workspace/checkout.ts';

const errorsIn = (backlog: Backlog) => structureFindings(backlog).filter(isError);

/** The owner's backlog as the run sees it: their last good version, with the run's outcomes laid over it. */
export class Board {
  readonly #checkout: Checkout;
  readonly #journal: Journal;
  readonly #config: Config;
  #owners: BacklogFile | undefined;
  #warned = '';
  #cache: { key: string; backlog: Backlog }[] = [];

  constructor(checkout: Checkout, journal: Journal, config: Config, owners: BacklogFile | undefined) {
    this.#checkout = checkout;
    this.#journal = journal;
    this.#config = config;
    this.#owners = owners;
  }

  get current(): Backlog {
    return this.#with([]);
  }

  get preference(): Preference {
    return { autonomy: this.#config.autonomy.level };
  }

  /** The files that the runner writes on the run branch. */
  files(changes: TaskChange[]): Map<string, Buffer> {
    if (!this.#owners) return new Map();
    return new Map([[this.#config.loop.plan_file, bytesForBranch(this.#with(changes).text, this.#owners.encoding)]]);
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
