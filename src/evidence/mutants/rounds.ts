import type { CheckJob, CheckReport } from '../../checks/job.ts';
import type { ReviewersTest } from '../../state/events.ts';
import { hash } from '../../util/text.ts';
import type { Facts } from '../facts.ts';
import { isWanted, type Round, type RoundsWanted, roundOf, wanted } from '../rounds.ts';
import { whyRed } from '../why-red.ts';
import { type MutantFacts, runningOnly } from './plan.ts';

export type Surviving = MutantFacts['mutants'][number];

/** A mutant that is in neither list did not compile, or there was no time for any test of it. */
export interface Fates {
  caught: Surviving[];
  survived: Surviving[];
}

/** Some tests that a mutant meets, with how long they take on the candidate itself. */
interface Tests {
  name: string;
  differences: Partial<CheckJob>;
  usualMs: number;
}

type Fate = keyof Fates | 'unknown';

const PREFIX = 'mutant-';
const LEAST_BUDGET_MS = 120_000;
const hangMs = (usualMs: number) => 3 * usualMs + 5000;

/** Has each mutant meet the task's own tests, then all, and at last the reviewer's, for as long as it survives. */
export class MutantRounds {
  readonly #facts: Facts;
  readonly #plan: MutantFacts;
  readonly #green: CheckReport;

  constructor(facts: Facts, plan: MutantFacts, green: CheckReport) {
    this.#facts = facts;
    this.#plan = plan;
    this.#green = green;
  }

  withOwnTests(): Fates | RoundsWanted {
    const { mutants, ownTests } = this.#plan;
    if (mutants.length === 0) return { caught: [], survived: [] };
    const [own, all] = [this.#only('own', ownTests, []), this.#all('all', [])];
    if (own && isWanted(own)) return own;
    return this.#meet(mutants, own ? [own, all] : [all], 'unknown');
  }

  withReviewersTests(fates: Fates | RoundsWanted, added: ReviewersTest[]): Fates | RoundsWanted {
    if (isWanted(fates) || added.length === 0 || fates.survived.length === 0) return fates;
    const name = `review-${hash(JSON.stringify(added), 6)}`;
    const paths = added.map(({ path }) => path);
    const later = this.#meet(fates.survived, [this.#only(name, paths, added) ?? this.#all(name, added)], 'survived');
    return isWanted(later) ? later : { ...later, caught: [...fates.caught, ...later.caught] };
  }

  /** Undefined if the owner has no command for that, or if it fails without any mutant. */
  #only(name: string, paths: string[], added: ReviewersTest[]): Tests | RoundsWanted | undefined {
    const { testFiles } = this.#plan;
    if (!testFiles || paths.length === 0) return undefined;
    return this.#tried(`${name}-files`, {
      added,
      commands: [runningOnly(testFiles, paths)],
      taskCommands: [],
      junit: [],
    });
  }

  #all(name: string, added: ReviewersTest[]): Tests | RoundsWanted {
    const { job, testCommands: commands } = this.#facts;
    const usualMs = msOf(this.#green);
    // A test that the task has mended must not pass for a known failure.
    const known = job.known.length ? (this.#green.tests?.namesakes ?? []) : [];
    const asChecked = { name, differences: { added, known }, usualMs };
    if (commands.every((command) => job.commands.includes(command)))
      return { ...asChecked, differences: { added, known, commands } };
    return this.#tried(name, { added, known, commands }) ?? asChecked;
  }

  /** A command of Kelix's making that fails by itself would catch every mutant. */
  #tried(name: string, differences: Partial<CheckJob>): Tests | RoundsWanted | undefined {
    const round = this.#round(`none-${name}`, differences);
    const report = this.#facts.reports[round.name];
    if (!report) return wanted(round);
    return report.failure ? undefined : { name, differences, usualMs: msOf(report) };
  }

  /** `otherwise` is the fate of one that these tests say nothing of, or that there is no time for. */
  #meet(mutants: Surviving[], inTurn: (Tests | RoundsWanted)[], otherwise: Fate): Fates | RoundsWanted {
    const followed = mutants.map((mutant) => ({ mutant, ...this.#follow(mutant, inTurn) }));
    const rounds: Round[] = [];
    let leftMs = this.#leftMs;
    for (const { mutant, next } of followed) {
      if (next && isWanted(next)) return next;
      if (!next || next.usualMs >= leftMs) continue;
      rounds.push(this.#roundFor(mutant, next, leftMs));
      leftMs -= next.usualMs;
    }
    const having = (wish: Fate) =>
      followed.flatMap(({ mutant, fate }) => ((fate === 'unknown' ? otherwise : fate) === wish ? mutant : []));
    return rounds.length ? wanted(...rounds) : { caught: having('caught'), survived: having('survived') };
  }

  /** `next` are the tests that it has yet to meet. */
  #follow(mutant: Surviving, inTurn: (Tests | RoundsWanted)[]): { fate: Fate; next?: Tests | RoundsWanted } {
    let fate: Fate = 'unknown';
    for (const tests of inTurn) {
      const report = isWanted(tests) ? undefined : this.#facts.reports[PREFIX + nameOf(mutant, tests)];
      if (!report || isWanted(tests)) return { fate, next: tests };
      const now = fateIn(report, tests);
      // Only a compiler says anything against the tests that it has passed.
      if (now === 'unknown' && report.failure && whyRed(report, report.failure) !== 'compiler') return { fate };
      if (now !== 'survived') return { fate: now };
      fate = now;
    }
    return { fate };
  }

  get #leftMs(): number {
    const spent = Object.entries(this.#facts.reports).filter(([name]) => name.startsWith(PREFIX));
    const budgetMs = Math.max(LEAST_BUDGET_MS, 3 * (this.#green.durationMs ?? 0));
    return spent.reduce((left, [, report]) => left - (report?.durationMs ?? 0), budgetMs);
  }

  #roundFor(mutant: Surviving, tests: Tests, leftMs: number): Round {
    const { path, start, end, text } = mutant;
    const timeoutSeconds = Math.ceil(Math.min(hangMs(tests.usualMs), leftMs) / 1000);
    return this.#round(nameOf(mutant, tests), {
      ...tests.differences,
      mutant: { path, start, end, text },
      timeoutSeconds,
    });
  }

  #round(name: string, differences: Partial<CheckJob>): Round {
    const { job } = this.#facts;
    const common = { retries: 0, setup: { ...job.setup, mayFail: true } };
    return { ...roundOf(PREFIX + name, job, { ...common, ...differences }), isOfChange: true };
  }
}

const nameOf = ({ id }: Surviving, tests: Tests) => `${hash(id)}-${tests.name}`;

const msOf = ({ checks }: CheckReport) => checks.reduce((sum, { durationMs }) => sum + durationMs, 0);

function fateIn(report: CheckReport, { usualMs }: Tests): Fate {
  const why = report.failure && whyRed(report, report.failure);
  if (!why || why === 'coverage' || why === 'late lint') return 'survived';
  // One that only ran out of the mutants' time has not been seen to hang.
  return why === 'test' || (why === 'timeout' && msOf(report) >= hangMs(usualMs)) ? 'caught' : 'unknown';
}
