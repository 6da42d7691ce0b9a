import type { CheckReport, Failure } from '../checks/job.ts';
import type { ReviewersTest } from '../state/events.ts';
import { hash } from '../util/text.ts';
import type { Facts, Reshape } from './facts.ts';
import { type Round, type RoundsWanted, roundOf, wanted } from './rounds.ts';
import { whyRed } from './why-red.ts';

/** How the reviewer's tests do on a green candidate. */
export interface Tried {
  /** Those that pass, and those of them that pass every check and so can land. */
  green: ReviewersTest[];
  landing: ReviewersTest[];
  red: { test: ReviewersTest; failure: Failure }[];
}

/** Runs the checks with all of them. If that is red, each file meets the test commands alone. */
export function tryReviewersTests(facts: Facts, tests: ReviewersTest[]): Tried | RoundsWanted {
  if (tests.length === 0) return { green: [], landing: [], red: [] };
  const { reports, job, testCommands } = facts;
  const whole = roundWith(facts, tests, job.commands);
  if (!reports[whole.name]) return wanted(whole);
  if (!reports[whole.name]?.failure) return { green: tests, landing: tests, red: [] };

  const each = tests.map((test) => ({ test, round: roundWith(facts, [test], testCommands) }));
  const missing = each.filter(({ round }) => !reports[round.name]);
  if (missing.length) return wanted(...missing.map(({ round }) => round));
  const results = each.map(({ test, round }) => ({ test, ...resultOf(reports[round.name] as CheckReport) }));
  const green = results.flatMap(({ test, passes }) => (passes ? test : []));
  const red = results.flatMap(({ test, failure }) => (failure ? { test, failure } : []));
  if (green.length === 0 || green.length === tests.length) return { green, landing: [], red };
  const rest = roundWith(facts, green, job.commands);
  return reports[rest.name] ? { green, landing: reports[rest.name]?.failure ? [] : green, red } : wanted(rest);
}

/** With neither, nothing is known of the test. */
function resultOf(report: CheckReport): { passes?: boolean; failure?: Failure } {
  const { failure } = report;
  const why = failure && whyRed(report, failure);
  if (!why || why === 'coverage' || why === 'late lint') return { passes: true };
  return why === 'lint' || why === 'no answer' ? {} : { failure };
}

/** For a commit that is red with the reviewer's tests in it. Its report counts as theirs, so each is then tried alone. */
export function withoutReviewersTests(facts: Facts, red: CheckReport): Reshape {
  const { shape, reports, job } = facts;
  const { name } = roundWith(facts, shape.added, job.commands);
  return { kind: 'reshape', shape: { ...shape, added: [] }, kept: { ...reports, candidate: undefined, [name]: red } };
}

const roundWith = ({ job }: Facts, added: ReviewersTest[], commands: string[]): Round =>
  roundOf(`review-tests-${hash(JSON.stringify([added, commands]), 6)}`, job, { added, commands });
