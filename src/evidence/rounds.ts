import type { CheckJob, CheckReport } from '../checks/job.ts';

/** One run of the checks that a kind of evidence asks for. */
export interface Round {
  /** Unique for a candidate. */
  name: string;
  job: CheckJob;
  /** Its report is of the change, and so outlasts a new placement. */
  isOfChange?: boolean;
}

/** By the round's name. */
export type Reports = Partial<Record<string, CheckReport>>;

/** The first round is needed now. The others will be, and may start in free slots. */
export interface RoundsWanted {
  kind: 'check';
  rounds: Round[];
}

export const wanted = (...rounds: Round[]): RoundsWanted => ({ kind: 'check', rounds });

export const isWanted = (result: object): result is RoundsWanted => 'rounds' in result;

/** The candidate's own job, changed for another round, with a log of that name. */
export const roundOf = (name: string, job: CheckJob, differences: Partial<CheckJob> = {}): Round => ({
  name,
  job: { ...job, log: job.log.replace(/^\D+(?=-\d)/, name), ...differences },
});
