import type { CheckReport } from '../../checks/job.ts';
import { endedFailures } from '../../checks/results/known.ts';
import type { Proof } from '../../state/events.ts';
import { some } from '../../util/text.ts';
import type { Facts, Refusal, RoundWanted } from '../facts.ts';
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

/** Whether something that was red without a green candidate's code shows that the code does its job. */
export function judgeProof(
  facts: Facts,
  proof: ProofFacts,
  green: Green,
): { kind: 'judged'; proof: Proof } | Refusal | RoundWanted {
  const found = measure(facts, proof, green);
  if (!found) return { kind: 'check', round: 'old-code' };
  const isOwed = proof.mode === 'require' && proof.code.length > 0 && found.state === 'unproven';
  if (!isOwed) return { kind: 'judged', proof: found };
  if (proof.waived) return { kind: 'judged', proof: { ...found, waived: true } };
  const lack = proof.newTests.length ? 'its tests do not show what that does' : 'no test shows what that does';
  const reason = `it changes ${some(proof.code)}, and ${lack}. Add a test that fails without the change`;
  return { kind: 'refused', reason, needs: { waiver: true } };
}

/** Undefined while the run on the old code is still to be made. */
function measure({ baseline, reports }: Facts, proof: ProofFacts, green: Green): Proof | undefined {
  if (green.earlier.result === 'unmeasured') return UNMEASURED;
  if (green.earlier.disproves) return UNPROVEN;
  const areSameTests = green.earlier.result === 'pass' && !proof.altersExempt && !proof.switchesOffTests;
  const mended = areSameTests ? mendedBy(baseline, green.report) : [];
  if (mended.length) return provenBy(mended);
  // On a red tip the old code fails whatever the new tests are.
  if (baseline.failure) return UNPROVEN;
  const otherwise = proof.hasTestsInNewCode ? UNMEASURED : UNPROVEN;
  if (!proof.rounds.includes('old-code')) return otherwise;
  const old = reports['old-code'];
  return old && (old.failure ? fromRed(old, green.report, proof) : otherwise);
}

/** What was red on the tip, and is green now. */
function mendedBy({ failure, tests }: CheckReport, report: CheckReport): string[] {
  const { passed = [], failed = [] } = report.tests ?? {};
  if (tests?.failed.length) return endedFailures(tests.failed, failed).filter((name) => passed.includes(name));
  if (!failure?.command || failure.ofReport) return [];
  return failure.tests?.length ? failure.tests : [failure.command];
}

function fromRed(old: CheckReport, now: CheckReport, { newTests, assertsNothing }: ProofFacts): Proof {
  if (gaveNoAnswer(old)) return UNMEASURED;
  const { tests = [], ofTask, command = '' } = old.failure ?? {};
  // A file that does not load is reported like a test, and shows only that it imports something new.
  const isTest = (name: string) =>
    now.tests && !ofTask ? now.tests.passed.includes(name) : !newTests.some((path) => name.endsWith(path));
  if (tests.some(isTest)) return provenBy(tests.filter(isTest));
  if (assertsNothing) return UNPROVEN;
  if (ofTask) return provenBy([command]);
  // The report says that every test passed, so it was a linter or the like that failed.
  return old.tests && tests.length === 0 ? UNPROVEN : provenBy(newTests);
}
