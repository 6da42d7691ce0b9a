import type { CheckReport } from '../checks/job.ts';
import type { FileChange } from '../git/diff.ts';
import type { Check, EarlierTests, Needs, Proof } from '../state/events.ts';
import type { ProofFacts } from './proof/facts.ts';
import type { RoundKind } from './rounds.ts';
import type { Rules, Violation } from './rules/integrity.ts';

// What `judge` takes and gives.

/** All that is known of a candidate on one tip. The last two come in as the queue finds them out. */
export interface Facts {
  changes: FileChange[];
  /** Rules that it breaks on any tip. */
  violations: Violation[];
  rules: Pick<Rules, 'prefix' | 'scripts' | 'manifests'> & { protect: string[]; allow: string[] };
  /** What the checks gave on the tip. */
  baseline: CheckReport;
  /** Both are absent for the night's records, which are no task's work. */
  evidence?: Evidence;
  proof?: ProofFacts;
  needsReview: boolean;
  reports: Partial<Record<RoundKind, CheckReport>>;
  review?: Review;
}

export interface Evidence {
  ticked: boolean;
  changedCode: boolean;
  /** The branch holds earlier work on the task: a step, or its subtasks. */
  landedBefore: boolean;
  /** The task has a check of its own, or the agent filed a task or wrote mail. */
  other: boolean;
  /** Why the agent found nothing to do. */
  already?: string;
  /** The new files that an ignore rule has kept out. */
  leftOut?: string[];
}

export type Review =
  | { kind: 'approved' | 'step'; remarks?: string }
  | { kind: 'refused' | 'interrupted'; reason: string; output?: string };

export interface Refusal {
  kind: 'refused' | 'empty' | 'conflict' | 'interrupted' | 'held';
  reason: string;
  output?: string;
  checks?: Check[];
  /** Paths that broke a rule. */
  restore?: string[];
  /** What would let it through as it is. */
  needs?: Needs;
  /** For held work: what to flag once it lands, and whether its own `verify:` has passed already. */
  held?: { flags: string[]; isChecked: boolean };
}

export interface Approval {
  kind: 'land';
  report: CheckReport;
  flags: string[];
  proof?: Proof;
  earlierTests?: EarlierTests;
  /** The changed paths that `allow:` names. */
  allowed: string[];
  review?: Review;
}

export interface RoundWanted {
  kind: 'check';
  round: RoundKind;
}

/** `check` and `review` ask for the fact that is still missing. `step` asks for a commit that does not finish its task. */
export type Judgement = Approval | Refusal | RoundWanted | { kind: 'review' } | { kind: 'step' };
