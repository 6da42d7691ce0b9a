import { join } from 'node:path';
import { editBacklog } from '../../backlog/edit.ts';
import { parseBacklog } from '../../backlog/parse.ts';
import type { Backlog, NewTask } from '../../backlog/task.ts';
import type { Comment } from '../../forge/forge.ts';
import { scrub } from '../../secrets/secrets.ts';
import { type RunRecord, readRun } from '../../state/journal.ts';
import { parseJson, readIfThere, writeJson } from '../../util/files.ts';
import type { PullMark } from './pull-mark.ts';
import type { Question } from './standing.ts';

/** What one run is to do for a task. It always starts from the base, so the gate judges the pull request as a whole. */
export interface Job {
  /** The same for as long as nobody says or pushes anything new. */
  key: string;
  task: NewTask;
  branch: string;
  /** The commit that the branch is at. Without `revise`, the work there only needs the new base. */
  from?: string;
  on?: Question['on'];
  revise?: string;
  /** What was asked for on the pull request before. A reviewer would take that work for no part of the task. */
  asked?: string;
  /** The comments on the pull request that it answers. */
  answers: Pick<Comment, 'id' | 'url'>[];
  mark: Omit<PullMark, 'commit' | 'verdict'> & Partial<PullMark>;
  /** Who has asked for the revision. Red CI has no name here. */
  askers?: string[];
  /** It only brings a pull request up to date for its merge. */
  isForMerge?: boolean;
  /** Once its run has begun: the files that it began with, what conflicted there, and the task's unsent runs before it. */
  began?: string;
  conflicts?: string[];
  earlierRuns?: string[];
  /** Set if the pull request has met the new base with no agent: to the commit that has passed, or if the base is red. */
  placed?: string;
  isBaseRed?: boolean;
  /** The commit that is about to be pushed. */
  sending?: string;
}

export interface JobRun extends RunRecord {
  job: Job;
}

export function readJobRun(root: string, id: string | undefined): JobRun | undefined {
  const run = id ? readRun(root, id) : undefined;
  const job = run && parseJson<Job>(readIfThere(join(run.folder, 'job.json')));
  return run && job && { ...run, job };
}

/** Without the comments, which are strangers' too. */
export const saveJob = ({ folder, job }: Pick<JobRun, 'folder' | 'job'>): void =>
  writeJson(join(folder, 'job.json'), { ...job, on: job.on && { ...job.on, comments: [] } });

const KEPT = 'The worktree holds the earlier work, uncommitted, on top of the newest base.';
const ASKED = 'It has dealt with these comments, which are a part of the task:';

/** A backlog with just this task. */
export function backlogFor({ task, revise, asked }: Job): Backlog {
  const earlier = asked ? `\n\n${ASKED}\n${asked}` : '';
  const notes = revise ? { ...task.notes, revise: scrub(`${KEPT}${earlier}\n\n${revise}`) } : task.notes;
  return parseBacklog(editBacklog(parseBacklog('# Backlog\n\n'), [], [{ ...task, status: 'ready', notes }]));
}

/** A job that ended at this obstacle is not tried again on the same base. */
export const waitKey = ({ key }: Job, base: string, obstacle = 'base'): string => `${key} ${base} ${obstacle}`;
