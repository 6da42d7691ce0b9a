import { join } from 'node:path';
import type { BacklogFile } from '../backlog/file.ts';
import { errorsIn } from '../backlog/lint.ts';
import { overlay } from '../backlog/overlay.ts';
import { parseBacklog } from '../backlog/parse.ts';
import { describeState, type Position, phaseIn, positionOf } from '../backlog/phases.ts';
import type { Roadmap } from '../backlog/roadmap.ts';
import type { Preference } from '../backlog/select.ts';
import { type Backlog, keyOf } from '../backlog/task.ts';
import { PATHS } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import type { Checkout } from '../git/checkout.ts';
import { readInbox } from '../project/requests.ts';
import { type ActiveHold, activeHolds, idsOf } from '../state/holds.ts';
import type { Journal } from '../state/journal.ts';
import { messageOf } from '../util/errors.ts';
import { encode, readText, readUntrusted, remove, type Text } from '../util/files.ts';
import { normalised } from '../util/text.ts';
import type { RecordFiles } from './records.ts';

/** What the owner has written. A run toward a goal may have no backlog. */
export interface BacklogSource {
  checkout: Checkout;
  config: Config;
  backlog: BacklogFile | undefined;
  roadmap: Roadmap;
}

/** The owner's backlog as the run sees it: their last good version, with the run's outcomes laid over it. */
export class LiveBacklog {
  readonly #source: BacklogSource;
  readonly #journal: Journal;
  /** The owner's STATE.md, if they have one. */
  readonly #ownersState: string | undefined;
  #owners: BacklogFile | undefined;
  #current: Backlog;
  #warned = '';

  constructor(source: BacklogSource, journal: Journal) {
    this.#source = source;
    this.#journal = journal;
    this.#ownersState = readUntrusted(source.checkout.root, PATHS.state);
    this.#owners = source.backlog;
    this.#current = this.#overlay();
    journal.subscribe((event) => {
      if ('changes' in event && event.changes?.length) this.#current = this.#overlay();
    });
  }

  get current(): Backlog {
    return this.#current;
  }

  get holds(): ActiveHold[] {
    return activeHolds(this.#journal.state, this.#current);
  }

  get preference(): Preference {
    const held = idsOf(this.holds);
    return { autonomy: this.#source.config.autonomy.level, phase: this.#position?.phase, held };
  }

  /** The backlog and STATE.md. Agents' tools cannot read UTF-16, so an agent gets UTF-8 in its place. */
  files(reader: 'agent' | 'owner'): RecordFiles {
    if (!this.#owners) return new Map();
    const { config, roadmap } = this.#source;
    const own = this.#owners.encoding;
    const encoding = reader === 'agent' && own.startsWith('utf16') ? 'utf8' : own;
    const files = new Map([[config.loop.plan_file, { bytes: encode({ text: this.#current.text, encoding }) }]]);
    const keepsState = this.#ownersState !== undefined || roadmap.phases.length > 0;
    return keepsState ? files.set(PATHS.state, { bytes: Buffer.from(this.#describeState()) }) : files;
  }

  /** Takes in the owner's retries. */
  takeRequests(): void {
    for (const { file, change } of readInbox(this.#journal.folder)) {
      this.#journal.emit({ type: 'tasks_changed', changes: [change] });
      remove(file);
    }
  }

  /** Takes in the owner's retries and edits. `branch` is the one that they are on. */
  async refresh(branch: string | null): Promise<void> {
    const { checkout, config } = this.#source;
    this.takeRequests();
    // On another branch the file is that branch's backlog, not an edit of this one.
    const { baseBranch, isAuto } = this.#journal.state;
    if (!this.#owners || branch !== baseBranch || isAuto) return;
    const file = config.loop.plan_file;
    let problem: string | undefined;
    try {
      const read = readText(join(checkout.root, file));
      const isStashed = read && read.text !== this.#owners.text && (await this.#isStashed(this.#owners, read));
      problem = isStashed ? 'your edits to it are in the stash' : this.#take(this.#owners, read);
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

  /** `git stash` puts the committed backlog back, which is no wish to remove the tasks that were added since. */
  async #isStashed(before: Backlog, now: Text): Promise<boolean> {
    const { checkout, config } = this.#source;
    const [stashed, committed] = await Promise.all(
      ['refs/stash', 'HEAD'].map((at) => checkout.read(at, config.loop.plan_file)),
    );
    const same = (a: string | undefined, b: string) => a !== undefined && normalised(a) === normalised(b);
    return same(stashed, before.text) && same(committed, now.text);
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
    this.#current = this.#overlay();
    return undefined;
  }

  #overlay(): Backlog {
    return overlay(this.#owners ?? parseBacklog(''), this.#journal.state.outcomes);
  }

  get #position(): Position | undefined {
    return positionOf(this.#source.roadmap, this.#current, phaseIn(this.#ownersState));
  }

  #describeState(): string {
    const { outcomes, lastVerified } = this.#journal.state;
    const lastDone = [...outcomes.ended.values()].findLast(({ kind }) => kind === 'done');
    const task = lastDone && this.#current.tasks.find((one) => keyOf(one) === lastDone.key);
    return describeState(this.#position, this.#current, { task: task?.id, commit: lastVerified });
  }
}
