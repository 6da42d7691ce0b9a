import { isDeepStrictEqual } from 'node:util';
import type { CheckReport } from '../checks/job.ts';
import type { Findings, Proof, ReviewersTest } from '../state/events.ts';
import { clip, oneLine, some } from '../util/text.ts';
import type { Approval, Facts, Judgement, Refusal, Reshape, Review } from './facts.ts';
import { sumUp } from './findings.ts';
import { MutantRounds } from './mutants/rounds.ts';
import type { Shown } from './proof/proven.ts';
import { type Tried, tryReviewersTests } from './reviewers-tests.ts';
import { isWanted, type RoundsWanted } from './rounds.ts';

interface Green {
  report: CheckReport;
  flags: string[];
  shown: Shown | undefined;
}

type Weighed = { kind: 'weighed'; proof?: Proof; findings?: Findings; review?: Review };

/** What follows the checks and the proof: mutants, the review, and the reviewer's tests. */
export function weigh(facts: Facts, { report, flags, shown }: Green): Weighed | Exclude<Judgement, Approval> {
  const { mutants: plan, evidence, review, needsReview } = facts;
  if (!plan) return { kind: 'weighed' };
  const sentBack = evidence?.sentBack ?? [];
  // These come first, since work that still fails them is worth no mutant and no review.
  const earlier = meetTests(facts, sentBack, sentBack);
  if ('kind' in earlier) return earlier;
  const rounds = new MutantRounds(facts, plan, report);
  const before = rounds.withReviewersTests(rounds.withOwnTests(), earlier.green);
  if (isWanted(before)) return before;
  if (!review && needsReview)
    return { kind: 'review', found: { flags, survivors: before.survived, tests: earlier.green } };

  const written = review?.tests ?? [];
  const isRewritten = ({ path }: ReviewersTest) => written.some((test) => test.path === path);
  const all = [...sentBack.filter((test) => !isRewritten(test)), ...written];
  const tried = meetTests(facts, [...earlier.green, ...written], all);
  if ('kind' in tried) return tried;
  const judged =
    review && tried.red.some(({ test }) => isRewritten(test)) ? { ...facts, review: leftToOwner(review) } : facts;
  const fates = judgeReview(judged) ?? rounds.withReviewersTests(before, tried.green.filter(isRewritten));
  if ('kind' in fates) return fates;
  const red = [...earlier.red.filter(({ test }) => !isRewritten(test)), ...tried.red];
  const answered = [...tried.green, ...red.map(({ test }) => test)];
  const unanswered = all.filter((test) => !answered.includes(test));
  const measured = { plan, shown, fates, red, unanswered };
  return reshape(judged, tried.landing) ?? { kind: 'weighed', review: judged.review, ...sumUp(facts, measured) };
}

/** A red test sends the work back with `all` of them, unless its agent disputes the reviewer's tests. */
function meetTests(facts: Facts, tests: ReviewersTest[], all: ReviewersTest[]): Tried | Refusal | RoundsWanted {
  const tried = tryReviewersTests(facts, tests);
  if (isWanted(tried) || tried.red.length === 0 || facts.evidence?.disputed) return tried;
  const reason = `the reviewer's tests fail on it: ${some(tried.red.map(({ test }) => test.path))}`;
  const said = facts.review && ('reason' in facts.review ? facts.review.output : facts.review.remarks);
  const printed = tried.red.map(({ failure }) => failure.output).join('\n');
  const output = [said && `The reviewer said: ${clip(said, 1200)}`, clip(printed, 2600)].filter(Boolean).join('\n\n');
  return { kind: 'refused', reason, output, sentBack: all };
}

/** A reviewer whose test is red seldom approves. Once that test is disputed, so is the verdict that rests on it. */
function leftToOwner(review: Review): Review {
  if (review.kind === 'approved') return review;
  const said = oneLine(('reason' in review ? review.output : review.remarks) ?? '', 600);
  return { kind: 'approved', tests: review.tests, caveats: [...(review.caveats ?? []), `Not approved. ${said}`] };
}

function judgeReview({ review, evidence }: Facts): Refusal | undefined {
  if (review && 'reason' in review) return { kind: review.kind, reason: review.reason, output: review.output };
  if (review?.kind !== 'step' || !evidence?.ticked || evidence.changedCode) return undefined;
  return { kind: 'refused', reason: 'the review found that the task is not done', output: review.remarks };
}

/** A commit says what it finishes, and only the very commit that was checked may land. */
function reshape({ shape: now, review, evidence, reports }: Facts, added: ReviewersTest[]): Reshape | undefined {
  const shape = { isStep: now.isStep || (review?.kind === 'step' && evidence?.ticked === true), added };
  if (isDeepStrictEqual(shape, now)) return undefined;
  // A step does not run the task's own checks, so its proof is another.
  return { kind: 'reshape', shape, kept: shape.isStep === now.isStep ? { ...reports, candidate: undefined } : {} };
}
