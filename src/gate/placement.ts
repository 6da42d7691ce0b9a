import type { CheckJob, CheckReport } from '../checks/job.ts';
import type { Facts } from '../evidence/facts.ts';
import type { RoundKind } from '../evidence/rounds.ts';

/** An entry's files as a commit on one parent. */
export interface Placement {
  commit: string;
  parent: string;
  facts: Facts;
  /** Its own checks, and the extra runs that `judge` may ask for. */
  jobs: Partial<Record<RoundKind, CheckJob>>;
  /** The keys of the tasks that it would finish. */
  finishes: string[];
}

/** What will hold once the entries ahead have landed. */
export interface Ahead {
  finishes: string[];
  /** A guess while their checks run: they land only if they are green. */
  baseline: CheckReport;
}
