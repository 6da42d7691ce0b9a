import type { CheckReport, Failure } from '../checks/job.ts';
import type { Evidence, Facts, Judgement, Refusal } from '../evidence/facts.ts';
import { judgeEarlierTests, refuseBeforeRun, refuseWithoutRun } from '../evidence/proof/earlier-tests.ts';
import { judgeProof } from '../evidence/proof/proven.ts';
import { withoutReviewersTests } from '../evidence/reviewers-tests.ts';
import { type RoundsWanted, wanted } from '../evidence/rounds.ts';
import { flagsFor } from '../evidence/rules/flags.ts';
import { checkIntegrity, refuseViolations } from '../evidence/rules/integrity.ts';
import { weigh } from '../evidence/weigh.ts';
import { matcher } from '../util/glob.ts';
import { some } from '../util/text.ts';

/** The gate: whether a candidate lands, and if not, why. Nothing that an agent says of its own work can make it land. */
export function judge(facts: Facts): Judgement {
  const { proof, job, reports } = facts;
  const refusal = refuseByRules(facts);
  if (refusal) return refusal;
  const report = reports.candidate;
  const { earlierTests, oldCode } = proof?.rounds ?? {};
  const early = [earlierTests ?? [], oldCode ?? []].flat().filter(({ name }) => !reports[name]);
  if (!report) return wanted({ name: 'candidate', job }, ...early);
  if (report.failure && facts.shape.added.length) return withoutReviewersTests(facts, report);
  const verdict = report.failure ? judgeRed(facts, report.failure) : judgeGreen(facts, report);
  return 'reason' in verdict ? { ...verdict, checks: report.checks } : verdict;
}

function judgeGreen(facts: Facts, report: CheckReport): Judgement {
  const { evidence, proof } = facts;
  const earlier = proof && judgeEarlierTests(facts, proof, report);
  if (earlier && earlier.kind !== 'judged') return earlier;
  const proven = proof && earlier && judgeProof(facts, proof, { report, earlier });
  if (proven && proven.kind !== 'judged') return proven;
  const flags = [...(earlier?.flags ?? []), ...flagsOfDiff(facts), ...flagsOfEvidence(evidence)];
  const weighed = weigh(facts, { report, flags, shown: proven?.proof });
  if (weighed.kind !== 'weighed') return weighed;
  const allowed = facts.changes.map(({ oldPath }) => oldPath).filter(matcher(facts.rules.allow));
  return { ...weighed, kind: 'land', report, flags, earlierTests: earlier?.failing, allowed };
}

function refuseByRules({ changes, violations, rules, evidence, proof }: Facts): Refusal | undefined {
  const matchers = { isProtected: matcher(rules.protect), isAllowed: matcher(rules.allow) };
  const found = checkIntegrity(changes, { ...rules, ...matchers });
  const withoutRun = proof ? refuseBeforeRun(proof) : [];
  return refuseViolations([...violations, ...found, ...withoutRun]) ?? (evidence && refuseEmpty(evidence));
}

function refuseEmpty({ ticked, changedCode, landedBefore, other, already }: Evidence): Refusal | undefined {
  if (changedCode || (ticked && (landedBefore || other || already))) return undefined;
  const reason = ticked
    ? 'it ticked the task, but changed nothing that shows it to be done, and gave no already: note'
    : 'it changed no code';
  return { kind: 'empty', reason };
}

function judgeRed(facts: Facts, failure: Failure): Refusal | RoundsWanted {
  const { reason, output } = failure;
  const onTip = facts.baseline.failure;
  if (onTip && isSameFailure(onTip, failure))
    return { kind: 'refused', reason: `${reason}, as on the tip before it`, output, needs: { greenTip: true } };
  const isFailingTest = failure.stage === 'check' && !failure.ofTask && !failure.ofReport && !failure.cutOff;
  return (!onTip && isFailingTest && hold(facts, failure)) || { kind: 'refused', reason, output };
}

function isSameFailure(onTip: Failure, now: Failure): boolean {
  const [before = [], after = []] = [onTip.tests, now.tests];
  const sharesTest = before.length === 0 || after.length === 0 || before.some((name) => after.includes(name));
  return !now.ofTask && now.stage === onTip.stage && now.command === onTip.command && sharesTest;
}

/** Tests may wait for their code. Code may wait with them only if the tip's own tests pass on it. */
function hold(facts: Facts, { output }: Failure): Refusal | RoundsWanted | undefined {
  const { proof, reports } = facts;
  if (!proof?.mayBeHeld) return undefined;
  const refusal = refuseViolations(refuseWithoutRun(proof));
  if (refusal) return refusal;
  const { withoutHeld, ownChecks } = proof.rounds;
  const broken = withoutHeld && reports[withoutHeld.name]?.failure;
  if (broken) return { kind: 'refused', reason: `without the held tests too, ${broken.reason}`, output: broken.output };
  const round = [withoutHeld, ownChecks].find((one) => one && !reports[one.name]);
  if (round) return wanted(round);
  const held = {
    flags: [
      ...flagsOfDiff(facts),
      ...(facts.evidence?.caveats ?? []).map((text) => `has held work with a caveat: ${text}`),
    ],
    isChecked: !(ownChecks && reports[ownChecks.name]?.failure) && proof.ownersFiles.length === 0,
  };
  return { kind: 'held', reason: 'its tests fail for now, and wait for the task that depends on it', output, held };
}

function flagsOfDiff({ changes, rules, evidence }: Facts): string[] {
  const isAllowed = matcher(rules.allow);
  const lost = evidence?.leftOut
    ? [
        `wrote ${some(evidence.leftOut, 10)}, which git ignores, so that did not land. The run's folder has a copy under ignored/`,
      ]
    : [];
  return [...flagsFor(changes.filter(({ path }) => !isAllowed(path))), ...lost];
}

function flagsOfEvidence(evidence: Evidence | undefined): string[] {
  if (!evidence || evidence.changedCode || evidence.landedBefore) return [];
  return [
    evidence.already ? `was done already, says the agent: ${evidence.already}` : 'was finished without a code change',
  ];
}
