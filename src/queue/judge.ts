import type { CheckReport } from '../checks/job.ts';
import type { FileChange } from '../git/diff.ts';
import type { Check } from '../state/events.ts';
import { matcher } from '../util/glob.ts';
import { some } from '../util/text.ts';
import { checkIntegrity, type Rules, type Violation } from './rules/integrity.ts';

/** All that is known of a candidate on one tip. The last two come in as the queue finds them out. */
export interface Facts {
  changes: FileChange[];
  /** Rules that it breaks on any tip. */
  violations: Violation[];
  rules: Pick<Rules, 'prefix' | 'scripts' | 'taskScripts' | 'manifests'> & { protect: string[]; allow: string[] };
  /** Absent for the night's records, which are no task's work. */
  evidence?: Evidence;
  needsReview: boolean;
  report?: CheckReport;
  review?: Review;
}

export interface Evidence {
  ticked: boolean;
  changedCode: boolean;
  /** The branch holds earlier work on the task: a step, or its subtasks. */
  landedBefore: boolean;
  /** The task has a check of its own, or the agent filed a task or wrote mail. */
  other: boolean;
}

export type Review = { kind: 'approved' } | { kind: 'refused' | 'interrupted'; reason: string; output?: string };

export interface Refusal {
  kind: 'refused' | 'empty' | 'conflict' | 'interrupted';
  reason: string;
  output?: string;
  checks?: Check[];
  /** Paths that broke a rule. */
  restore?: string[];
}

export interface Approval {
  kind: 'land';
  checks: Check[];
  flags: string[];
}

/** `check` and `review` ask for the fact that is still missing. */
export type Verdict = Approval | Refusal | { kind: 'check' } | { kind: 'review' };

/** The gate: whether a candidate lands, and if not, why. Nothing that an agent says of its own work can make it land. */
export function judge({ changes, violations, rules, evidence, needsReview, report, review }: Facts): Verdict {
  const found = checkIntegrity(changes, {
    ...rules,
    isProtected: matcher(rules.protect),
    isAllowed: matcher(rules.allow),
  });
  const refusal = refuseViolations([...violations, ...found.violations]) ?? (evidence && refuseEmpty(evidence));
  if (refusal) return refusal;
  if (!report) return { kind: 'check' };
  const { checks, failure } = report;
  if (failure) return { kind: 'refused', reason: failure.reason, output: failure.output, checks };
  if (needsReview && !review) return { kind: 'review' };
  if (review && review.kind !== 'approved') return { ...review, checks };
  const hasNoCode = evidence && !evidence.changedCode && !evidence.landedBefore;
  return {
    kind: 'land',
    checks,
    flags: [...found.flags, ...(hasNoCode ? ['was finished without a code change'] : [])],
  };
}

function refuseViolations(violations: Violation[]): Refusal | undefined {
  if (violations.length === 0) return undefined;
  const reasons = [...new Set(violations.map(({ reason }) => reason))];
  const output = reasons.length > 1 ? reasons.slice(0, 40).join('\n') : undefined;
  return { kind: 'refused', reason: some(reasons, 1), output, restore: violations.map(({ path }) => path) };
}

function refuseEmpty({ ticked, changedCode, landedBefore, other }: Evidence): Refusal | undefined {
  if (changedCode || (ticked && (landedBefore || other))) return undefined;
  const reason = ticked ? 'it ticked the task, but changed nothing that shows it to be done' : 'it changed no code';
  return { kind: 'empty', reason };
}
