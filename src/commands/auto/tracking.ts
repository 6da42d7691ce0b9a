import { isDeepStrictEqual } from 'node:util';
import {
  type AutoState,
  type Followed,
  hasEnded,
  noAutoState,
  readAutoState,
  type Shared,
  writeAutoState,
} from '../../state/auto.ts';
import { addUsage, UNKNOWN_USAGE, type Usage } from '../../state/ledger.ts';

const MOST_ENDED = 20;

/** Where each task stands, and what the day has cost. Each change is saved at once. */
export class Tracking {
  readonly state: AutoState;
  readonly #root: string;
  readonly #onChange: (now: Followed, before: Followed | undefined) => void;

  constructor(root: string, onChange: (now: Followed, before: Followed | undefined) => void) {
    this.state = readAutoState(root) ?? noAutoState();
    this.#root = root;
    this.#onChange = onChange;
  }

  of(id: string): Followed | undefined {
    return this.state.tasks.find((one) => one.id === id);
  }

  note(id: string, change: Partial<Followed>): void {
    const before = this.of(id);
    const now: Followed = JSON.parse(JSON.stringify({ id, title: '', stage: 'waiting', at: 0, ...before, ...change }));
    if (isDeepStrictEqual(before, now)) return;
    const tasks = [...this.state.tasks.filter((one) => one !== before), { ...now, at: Date.now() }];
    // One with a run still has work that no pull request holds.
    const old = tasks.filter((one) => hasEnded(one) && !one.run).slice(0, -MOST_ENDED);
    this.save({ tasks: tasks.filter((one) => !old.includes(one)) });
    this.#onChange(now, before);
  }

  save(change: Partial<AutoState>): void {
    writeAutoState(this.#root, Object.assign(this.state, change));
  }

  get spentToday(): Shared['spent'] {
    const day = new Date().toLocaleDateString('sv');
    const { spent } = this.state.shared;
    return spent.day === day ? spent : { day, usage: UNKNOWN_USAGE, ms: 0 };
  }

  spend(usage: Usage, ms: number, unkept = this.spentToday.unkept): void {
    const today = this.spentToday;
    this.#share({ spent: { ...today, usage: addUsage(today.usage, usage), ms: today.ms + ms, unkept } });
  }

  /** Without a key, the task waits no more. */
  wait(id: string, key: string | undefined): void {
    const { [id]: before, ...others } = this.state.shared.waits;
    if (before !== key) this.#share({ waits: key ? { ...others, [id]: key } : others });
  }

  #share(change: Partial<Shared>): void {
    const { shared } = this.state;
    this.save({ shared: { ...shared, ...change, at: Math.max(Date.now(), shared.at + 1) } });
  }
}
