import type { CheckJob, CheckReport } from '../src/checks/job.ts';
import { AS_SUBMITTED, type Facts } from '../src/evidence/facts.ts';
import { noScripts } from '../src/evidence/rules/scripts.ts';
import { type Action, advance, type QueueEvent } from '../src/queue/advance.ts';
import { emptyQueue, type QueueState } from '../src/queue/stack.ts';
import { range, row } from './fixture.ts';

const GREEN: CheckReport = { checks: [] };
const RED: CheckReport = { checks: [], failure: { stage: 'check', reason: '', output: '' } };
const FACTS: Facts = {
  changes: [],
  violations: [],
  rules: { prefix: '', protect: [], allow: [], scripts: noScripts(), manifests: new Map() },
  baseline: GREEN,
  job: {} as CheckJob,
  testCommands: [],
  shape: AS_SUBMITTED,
  needsReview: false,
  reports: {},
};
const LANDINGS = 2000;

/** The real `advance`, with made-up agents and checks and a clock that jumps. Both take 1 on average. */
class Simulation {
  checks = 0;
  landed = 0;
  now = 0;
  readonly #redShare: number;
  readonly #red = new Set<number>();
  readonly #redCommits = new Set<string>();
  #state: QueueState;
  #coming: { at: number; event: QueueEvent }[] = [];
  #made = 0;
  #seed = 1;

  constructor(workers: number, redShare: number) {
    this.#redShare = redShare;
    this.#state = emptyQueue('base', workers);
    for (const _ of range(workers)) this.#startAgent();
    while (this.landed < LANDINGS) this.#next();
  }

  #next(): void {
    const first = this.#coming.reduce((a, b) => (b.at < a.at ? b : a));
    this.#coming.splice(this.#coming.indexOf(first), 1);
    this.now = first.at;
    const { state, actions } = advance(this.#state, first.event);
    this.#state = state;
    for (const action of actions) this.#carryOut(action);
  }

  #carryOut(action: Action): void {
    const { id } = action;
    if (action.type === 'place') {
      const commit = String(++this.#made);
      if (this.#red.has(id) || this.#redCommits.has(action.on)) this.#redCommits.add(commit);
      const placement = { commit, parent: action.on, facts: FACTS, finishes: [] };
      this.#after(0, { type: 'placed', id, placement });
    } else if (action.type === 'check') {
      this.checks++;
      const { commit, round } = action;
      this.#after(this.#about(0.1), {
        type: 'checked',
        id,
        commit,
        round,
        report: this.#redCommits.has(commit) ? RED : GREEN,
      });
    } else if (action.type === 'cancel') {
      this.#coming = this.#coming.filter(({ event }) => !('id' in event) || event.id !== id);
    } else this.#startAgent();
    if (action.type === 'land') this.landed++;
  }

  #startAgent(): void {
    const id = ++this.#made;
    if (this.#random() < this.#redShare) this.#red.add(id);
    this.#after(this.#about(0.5), { type: 'submitted', id });
  }

  #after(time: number, event: QueueEvent): void {
    this.#coming.push({ at: this.now + time, event });
  }

  #about(spread: number): number {
    return 1 + spread * (2 * this.#random() - 1);
  }

  #random(): number {
    this.#seed = (this.#seed * 48_271) % 2_147_483_647;
    return this.#seed / 2_147_483_647;
  }
}

export function simulation(): void {
  for (const percent of [0, 5, 20]) {
    const rate = ({ landed, now }: Simulation) => landed / now;
    const alone = rate(new Simulation(1, percent / 100));
    const fleets = [16, 64, 256].map((workers) => new Simulation(workers, percent / 100));
    const figures = fleets.map((one) => `${(rate(one) / alone).toFixed(1)}× (${(one.checks / one.landed).toFixed(1)})`);
    row(`Simulated, ${percent}% red: 16, 64 and 256 workers against one (checks for each landing)`, figures.join(', '));
  }
}
