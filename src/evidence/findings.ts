import type { Findings, Proof, Reason, ReviewersTest } from '../state/events.ts';
import { clip, some } from '../util/text.ts';
import type { Facts } from './facts.ts';
import type { MutantFacts } from './mutants/plan.ts';
import type { Fates } from './mutants/rounds.ts';
import { afterMutants, type Shown } from './proof/proven.ts';
import type { Tried } from './reviewers-tests.ts';
import { removedTests } from './rules/test-edits.ts';

interface Measured {
  plan: MutantFacts;
  shown: Shown | undefined;
  fates: Fates;
  red: Tried['red'];
  /** The reviewer's tests that are neither green nor red. */
  unanswered: ReviewersTest[];
}

/** What the journal keeps of a landing's evidence, for its verdict. */
export function sumUp({ changes, review, evidence }: Facts, measured: Measured): { proof?: Proof; findings: Findings } {
  const { plan, shown, fates, red, unanswered } = measured;
  const survived = fates.survived.map(({ id, path, line, fault }) => ({
    path,
    line,
    fault,
    harmless: review?.harmless?.[id],
  }));
  const missed = survived.filter(({ harmless }) => !harmless).length;
  const proof = shown && afterMutants(shown, plan, { caught: fates.caught.length, missed });
  const output = clip(red.map(({ failure }) => failure.output).join('\n'), 4000);
  const text = clip(red.flatMap(({ test }) => test.text ?? []).join('\n\n'), 8000);
  const findings = {
    mutants: { tried: fates.caught.length + survived.length, survived },
    reasons: [...untested(plan, fates, proof?.state === 'proven'), ...plan.sensitive, ...unanswered.map(neverRan)],
    codeLines: plan.codeLines,
    isReviewed: review !== undefined,
    dispute: red.length
      ? { paths: red.map(({ test }) => test.path), text, output, why: evidence?.disputed ?? '' }
      : undefined,
    removedTests: removedTests(changes).slice(0, 200),
  };
  return { proof, findings };
}

const neverRan = ({ path }: ReviewersTest): Reason => ({
  kind: 'caveat',
  text: `The checks stopped before they ran the reviewer's ${path}, so it may be red`,
});

/**
 * A proof is of the whole task. So it speaks for settings, for a removal and for a file that got no mutant only if
 * that file is all that the task changed.
 */
function untested({ files, isOn, shortened }: MutantFacts, { caught, survived }: Fates, isProven: boolean): Reason[] {
  const changed = files.filter(({ kind }) => kind !== 'inert');
  const isSpokenFor = ({ path, kind }: MutantFacts['files'][number]) => {
    if (caught.some((one) => one.path === path)) return true;
    if (kind === 'other') return isProven || caught.length > 0;
    const isTried = kind === 'mutable' && (!isOn || survived.some((one) => one.path === path));
    return isProven && (kind === 'unparsed' || isTried || changed.length === 1);
  };
  const paths = changed.filter((file) => !isSpokenFor(file)).map(({ path }) => path);
  const gaps = [
    ...(paths.length ? [`the change to ${some(paths, 8)}`] : []),
    ...(shortened.length ? [`what it removed from the function at ${some(shortened, 8)}`] : []),
  ];
  return gaps.map((gap) => ({ kind: 'untested', text: `No test speaks for ${gap}` }));
}
