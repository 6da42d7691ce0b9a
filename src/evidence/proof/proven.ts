import { type CheckReport, saidIn } from '../../checks/job.ts';
import { endedFailures } from '../../checks/results/known.ts';
import type { Proof } from '../../state/events.ts';
import { some } from '../../util/text.ts';
import type { Facts, Refusal } from '../facts.ts';
import type { MutantFacts } from '../mutants/plan.ts';
import { isWanted, type Reports, type Round, type RoundsWanted, roundOf, wanted } from '../rounds.ts';
import { failsToLoad } from '../why-red.ts';
import { type EarlierVerdict, gaveNoAnswer } from './earlier-tests.ts';
import type { ProofFacts } from './facts.ts';

interface Green {
  report: CheckReport;
  earlier: EarlierVerdict;
}

const MOST_NAMED = 20;
const UNPROVEN: Proof = { state: 'unproven', by: [] };
const UNMEASURED: Proof = { state: 'unmeasured', by: [] };
const provenBy = (tests: string[]): Proof => ({ state: 'proven', by: tests.slice(0, MOST_NAMED) });

/** `onlyLoads` is set if all that is known is that a new test file does not load on the old code. */
export type Shown = Proof & { onlyLoads?: boolean };

/** Whether something that was red twice without a green candidate's code shows that the code does its job. */
export function judgeProof(
  facts: Facts,
  proof: ProofFacts,
  green: Green,
): { kind: 'judged'; proof: Shown } | Refusal | RoundsWanted {
  const found = measure(facts, proof, green);
  if (isWanted(found)) return found;
  const isOwed = proof.mode === 'require' && proof.code.length > 0 && found.state === 'unproven';
  if (!isOwed) return { kind: 'judged', proof: found };
  if (proof.waived) return { kind: 'judged', proof: { ...found, waived: true } };
  const lack = proof.newTests.length ? 'its tests do not show what that does' : 'no test shows what that does';
  const reason = `it changes ${some(proof.code)}, and ${lack}. Add a test that fails without the change`;
  return { kind: 'refused', reason, needs: { waiver: true } };
}

/** What is left of a proof once the mutants have run. Those that are harmless count on neither side. */
export function afterMutants(
  { onlyLoads, ...proof }: Shown,
  { files }: MutantFacts,
  { caught, missed }: Record<'caught' | 'missed', number>,
): Proof {
  const isOnlyComments = files.length > 0 && files.every(({ kind }) => kind === 'inert');
  const isParsed = files.some(({ kind }) => kind === 'mutable' || kind === 'other');
  const isWeak = isOnlyComments || missed > caught || (onlyLoads && isParsed && caught === 0);
  return proof.state === 'proven' && isWeak ? UNPROVEN : proof;
}

function measure({ baseline, reports }: Facts, proof: ProofFacts, green: Green): Shown | RoundsWanted {
  const { earlier, report } = green;
  if (earlier.result === 'unmeasured') return UNMEASURED;
  if (earlier.disproves) return UNPROVEN;
  const { redTip, oldCode } = proof.rounds;
  const areSameTests = earlier.result === 'pass' && !proof.altersExempt && !proof.switchesOffTests;
  if (redTip && areSameTests && mendedBy(baseline, report).length) {
    const again = reports[redTip.name];
    if (!again) return wanted(redTip);
    const mended = mendedBy(baseline, report).filter((name) => mendedBy(again, report).includes(name));
    if (mended.length) return provenBy(mended);
  }
  // On a red tip the old code fails whatever the new tests are.
  if (baseline.failure) return UNPROVEN;
  const otherwise = proof.hasTestsInNewCode ? UNMEASURED : UNPROVEN;
  const shownBy = (old: CheckReport) => (old.failure ? fromRed(old, green, proof) : otherwise);
  return oldCode ? redTwice(oldCode, reports, shownBy) : otherwise;
}

function redTwice(round: Round, reports: Reports, shownBy: (old: CheckReport) => Shown): Shown | RoundsWanted {
  const again = roundOf(`${round.name}-again`, round.job);
  const [first, second] = [round, again].map(({ name }) => reports[name]).map((old) => old && shownBy(old));
  if (!first) return wanted(round);
  if (first.state !== 'proven') return first;
  if (!second) return wanted(again);
  const by = second.by.filter((name) => first.by.includes(name));
  return second.state === 'proven' && by.length === 0 ? UNPROVEN : { ...second, by };
}

/** What was red on the tip, and is green now. */
function mendedBy({ failure, tests }: CheckReport, report: CheckReport): string[] {
  const { passed = [], failed = [] } = report.tests ?? {};
  if (tests?.failed.length) return endedFailures(tests.failed, failed).filter((name) => passed.includes(name));
  if (!failure?.command || failure.ofReport) return [];
  return failure.tests?.length ? failure.tests : [failure.command];
}

function fromRed(old: CheckReport, { report: now, earlier }: Green, { newTests, assertsNothing }: ProofFacts): Shown {
  if (gaveNoAnswer(old)) return UNMEASURED;
  const { tests = [], ofTask, command = '' } = old.failure ?? {};
  // A file that does not load is reported like a test, and shows only that it imports something new.
  const isTest = (name: string) =>
    now.tests && !ofTask ? now.tests.passed.includes(name) : !newTests.some((path) => name.endsWith(path));
  // The task has turned such a test round, which shows that it changed something, and not that this was right.
  const by = tests.filter((name) => isTest(name) && !earlier.falsified?.includes(name));
  if (tests.some(isTest)) return by.length ? provenBy(by) : UNPROVEN;
  if (assertsNothing) return UNPROVEN;
  const onlyLoads = tests.length > 0 || failsToLoad(saidIn(old.failure));
  if (ofTask) return { ...provenBy([command]), onlyLoads };
  // The report says that every test passed, so it was a linter or the like that failed.
  return old.tests && tests.length === 0 ? UNPROVEN : { ...provenBy(newTests), onlyLoads };
}
