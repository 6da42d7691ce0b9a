import type { CheckJob, CheckReport } from '../checks/job.ts';
import type { FileChange } from '../git/diff.ts';
import type { Check, EarlierTests, Findings, Needs, Proof, ReviewersTest } from '../state/events.ts';
import type { MutantFacts } from './mutants/plan.ts';
import type { Surviving } from './mutants/rounds.ts';
import type { ProofFacts } from './proof/facts.ts';
import type { Reports, RoundsWanted } from './rounds.ts';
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
  /** Its own checks, and the same without those that only lint. */
  job: CheckJob;
  testCommands: string[];
  /** What its commit is made of, besides the task's files. */
  shape: Shape;
  /** These three are absent for the night's records, which are no task's work. */
  evidence?: Evidence;
  proof?: ProofFacts;
  mutants?: MutantFacts;
  needsReview: boolean;
  reports: Reports;
  review?: Review;
}

export interface Shape {
  /** It does not finish its task, although the agent ticked that. */
  isStep: boolean;
  added: ReviewersTest[];
}

export const AS_SUBMITTED: Shape = { isStep: false, added: [] };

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
  caveats?: string[];
  /** The reviewer's tests that sent it back, and why the agent takes them for wrong. */
  sentBack?: ReviewersTest[];
  disputed?: string;
}

export type Review = (
  | { kind: 'approved' | 'step'; remarks?: string }
  | { kind: 'refused' | 'interrupted'; reason: string; output?: string }
) & {
  tests?: ReviewersTest[];
  caveats?: string[];
  /** Why a survivor changes no behaviour, by its id. */
  harmless?: Record<string, string>;
};

/** What the gate has found by the time of the review. */
export interface ForReviewer {
  flags: string[];
  survivors: Surviving[];
  /** Those of an earlier review that pass by now. */
  tests: ReviewersTest[];
}

export interface Refusal {
  kind: 'refused' | 'empty' | 'conflict' | 'interrupted' | 'held';
  reason: string;
  output?: string;
  checks?: Check[];
  /** Paths that broke a rule. */
  restore?: string[];
  /** What would let it through as it is. */
  needs?: Needs;
  /** The reviewer's tests, if it is refused since one is red. */
  sentBack?: ReviewersTest[];
  /** For held work: what to flag once it lands, and whether its own `verify:` has passed already. */
  held?: { flags: string[]; isChecked: boolean };
}

export interface Approval {
  kind: 'land';
  report: CheckReport;
  flags: string[];
  proof?: Proof;
  earlierTests?: EarlierTests;
  findings?: Findings;
  /** The changed paths that `allow:` names. */
  allowed: string[];
  review?: Review;
}

/** Asks for another commit. `kept` are the reports that hold for it too, on the same parent. */
export interface Reshape {
  kind: 'reshape';
  shape: Shape;
  kept: Reports;
}

/** All but the first two ask for what is still missing. */
export type Judgement = Approval | Refusal | RoundsWanted | Reshape | { kind: 'review'; found: ForReviewer };
