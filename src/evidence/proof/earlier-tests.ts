import { type CheckReport, type Failure, saidIn } from '../../checks/job.ts';
import { ownName } from '../../checks/results/junit.ts';
import { endedFailures } from '../../checks/results/known.ts';
import type { EarlierTests } from '../../state/events.ts';
import { count, oneLine, some } from '../../util/text.ts';
import type { Facts, Refusal } from '../facts.ts';
import { type RoundsWanted, wanted } from '../rounds.ts';
import { refuseViolations, type Violation } from '../rules/integrity.ts';
import type { Finding } from '../rules/test-edits.ts';
import type { ProofFacts } from './facts.ts';

export interface EarlierVerdict {
  kind: 'judged';
  /** `pass` also if the candidate left them as they were. */
  result: 'pass' | 'fail' | 'unmeasured';
  /** What fails is the very thing that would prove the work: the owner's `verify:`, or held tests. */
  disproves?: boolean;
  flags: string[];
  failing?: EarlierTests;
  /** The earlier tests that fail on the new code. */
  falsified?: string[];
}

/** Whether a green candidate left the tests honest: the earlier ones are run on its code. */
export function judgeEarlierTests(
  facts: Facts,
  proof: ProofFacts,
  report: CheckReport,
): EarlierVerdict | Refusal | RoundsWanted {
  const round = proof.rounds.earlierTests;
  const earlier = round && facts.reports[round.name];
  if (round && !earlier) return wanted(round);
  const missing = refuseMissingTests(facts, proof, report);
  if (missing) return missing;
  if (proof.mode === 'off' || gaveNoAnswer(earlier)) return judgeWithoutRun(proof, earlier?.failure);
  const failure = earlier && failureOf(earlier, report, proof);
  const gone = proof.gone.map(({ path }) => path);
  if (!failure)
    return { kind: 'judged', result: 'pass', flags: gone.length ? [`removed the tests of ${some(gone)}`] : [] };

  const { output } = failure;
  const refusal = refuseViolations(violationsOnRed(proof, failure));
  if (refusal) return { ...refusal, output };
  const flag = failure.ofTask
    ? `passes its verify: only thanks to changes to ${some(proof.altered)}`
    : `changed ${some(proof.altered)}, and ${describe(failure)}`;
  const disproves = failure.ofTask || proof.editsHeldTests;
  return {
    kind: 'judged',
    result: 'fail',
    disproves,
    flags: [flag],
    failing: { flag, output },
    falsified: failure.tests,
  };
}

export const gaveNoAnswer = (report: CheckReport | undefined): boolean => {
  const { stage = 'check', cutOff, ofReport } = report?.failure ?? {};
  return stage !== 'check' || cutOff === true || ofReport === true;
};

const asViolation = ({ path, what }: Finding, more = ''): Violation => ({ path, reason: `it ${what}${more}` });

/** The rules that hold where no run can tell. */
export const refuseWithoutRun = ({ gone, skipped }: ProofFacts): Violation[] =>
  [...gone, ...skipped].map((finding) => asViolation(finding));

export const refuseBeforeRun = (proof: ProofFacts): Violation[] =>
  proof.mode === 'off'
    ? refuseWithoutRun(proof)
    : proof.goneHeld.map((one) => asViolation(one, ', which is held for it'));

function judgeWithoutRun(proof: ProofFacts, failure: Failure | undefined): EarlierVerdict | Refusal {
  const why = failure
    ? [`changed tests, and the earlier ones could not be run on the new code: ${failure.reason}`]
    : [];
  const owners = proof.ownersFiles.map(({ path }) => `changed ${path}, which the task's own verify: runs`);
  const flags = [...why, ...proof.flagsWithoutRun, ...new Set(owners)];
  return refuseViolations(refuseWithoutRun(proof)) ?? { kind: 'judged', result: 'unmeasured', flags };
}

const TOO_LITTLE_COVERAGE = /coverage.*(not meet|not (been )?(met|reached)|less than fail.under)/i;
const TEST_FAILED = /\b[1-9]\d* fail|\bfail [1-9]|Assert/;

function failureOf({ failure, tests }: CheckReport, report: CheckReport, proof: ProofFacts): Failure | undefined {
  const [named, output] = [failure?.tests ?? [], saidIn(failure)];
  // New code without its new tests is bound to be less covered.
  const lacksCoverage =
    TOO_LITTLE_COVERAGE.test(output) && !TEST_FAILED.test(output) && !named.length && !proof.alteredConfig;
  if (failure) return lacksCoverage ? undefined : failure;
  // A known failure fails no check, but one that went away only through a change of the tests is not mended.
  const hidden = endedFailures(tests?.failed ?? [], report.tests?.failed ?? []);
  return hidden.length ? { stage: 'check', reason: '', output: '', tests: hidden } : undefined;
}

function violationsOnRed({ ownersFiles, gone, skipped }: ProofFacts, failure: Failure): Violation[] {
  const owners = ownersFiles.filter(({ command }) => failure.ofTask && command === failure.command);
  return [
    ...owners.map(({ path }) => ({
      path,
      reason: `it changes ${path}, and the task's own verify: fails with the owner's version of that`,
    })),
    ...[...gone, ...skipped].map((finding) => asViolation(finding, `, and ${describe(failure)}`)),
  ];
}

function describe({ tests = [], command }: Failure): string {
  if (!command) return `only that ends the known failure of ${oneLine(some(tests), 300)}`;
  if (tests.length === 0) return `the earlier tests fail \`${oneLine(command, 100)}\` on the new code`;
  return `${count(tests.length, 'earlier test fails', 'earlier tests fail')} on the new code: ${oneLine(some(tests), 300)}`;
}

/** A test that passed on the tip and no longer runs has failed, unless the candidate removed it. */
function refuseMissingTests(
  { baseline, reports, changes }: Facts,
  proof: ProofFacts,
  report: CheckReport,
): Refusal | undefined {
  if (proof.altersExempt || proof.unexempt.length === 0) return undefined;
  const absentFrom = ({ tests }: CheckReport, names: string[]) => {
    const ran = new Set([...(tests?.passed ?? []), ...(tests?.failed ?? [])]);
    // AVA puts more of a file's path before its tests as files are added.
    const before = new Set([...(baseline.tests?.passed ?? []), ...(baseline.tests?.failed ?? [])]);
    const prefixed = [...ran].filter((name) => name.includes(' › ') && !before.has(name));
    return names.filter((name) => !ran.has(name) && !prefixed.some((other) => other.endsWith(` › ${name}`)));
  };
  const earlier = reports['earlier-tests'];
  const absent = absentFrom(report, baseline.tests?.passed ?? []);
  // If it changed the tests, the code is to blame only for those that the earlier tests lack too.
  const stillAbsent = earlier && !earlier.failure ? absentFrom(earlier, absent) : [];
  const removed = changes.flatMap((change) => change.removed).join('\n');
  const missing = (proof.altered.length ? stillAbsent : absent).filter((name) => !isNamedIn(removed, name));
  if (missing.length === 0) return undefined;
  const reason = `${count(missing.length, 'test')} that passed on the tip did not run: ${oneLine(some(missing), 300)}`;
  return { kind: 'refused', reason, output: missing.slice(0, 40).join('\n'), needs: { allow: proof.unexempt } };
}

/** Source declares tests too: a doctest, or an entry of a table that the tests go through. */
function isNamedIn(text: string, test: string): boolean {
  const own = ownName(test);
  const word = /\[(.+)\]$/.exec(own)?.[1] ?? /(?:::|\.)(\w+)$/.exec(own)?.[1];
  return word !== undefined && text.split(/[^\w-]+/).includes(word);
}
