import type { CheckReport } from '../checks/job.ts';
import type { Facts } from '../evidence/facts.ts';

/** An entry's files as a commit on one parent. */
export interface Placement {
  commit: string;
  parent: string;
  facts: Facts;
  /** The keys of the tasks that it would finish. */
  finishes: string[];
}

/** What will hold once the entries ahead have landed. */
export interface Ahead {
  finishes: string[];
  /** A guess while their checks run: they land only if they are green. */
  baseline: CheckReport;
}
