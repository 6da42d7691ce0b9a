import type { Committer } from '../git/committer.ts';
import type { RunRepository } from '../git/run-repository.ts';
import type { Project } from '../project/project.ts';
import type { LiveBacklog } from '../records/live-backlog.ts';
import type { Records } from '../records/records.ts';
import type { Journal } from '../state/journal.ts';
import type { Trials } from './trial.ts';

/** A run that a command has taken up, by night or by day. The command holds the lock. */
export interface OpenRun {
  project: Project;
  journal: Journal;
  repository: RunRepository;
  records: Records;
  backlog: LiveBacklog;
  committer: Committer;
  trials: Trials;
  /** The owner's checks. Empty under --no-verify. */
  commands: string[];
}
