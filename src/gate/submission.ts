import type { Agent } from '../agents/types.ts';
import type { AgentEdits } from '../backlog/reconcile.ts';
import type { NewTask } from '../backlog/task.ts';
import type { RecordsToLand } from '../branch/records-commit.ts';
import type { IterationEnded, IterationStarted } from '../state/events.ts';
import type { Candidate } from './candidate.ts';

/** An iteration whose agent has ended. */
export interface TaskSubmission {
  kind: 'task';
  started: IterationStarted;
  /** When the iteration began, in epoch milliseconds. */
  began: number;
  task: NewTask;
  /** The `allow:` notes of the task and its parent. */
  allow: string[];
  candidate: Candidate;
  edits: AgentEdits;
  hasMail: boolean;
  /** What the journal keeps of how the agent ended. */
  ending: Pick<IterationEnded, 'reason' | 'rationale' | 'closing' | 'agentExit' | 'sentinel' | 'ignored'>;
  /** The message of the agent's own commit. */
  message?: string;
  /** The new files that an ignore rule has kept out, of this attempt and of the one that it began with. */
  leftOut?: string[];
  /** The agent's, and those of the attempt that it began with. */
  caveats: string[];
  /** The number for its agents' own test runs. */
  slot: number;
  /** Who reviews it, if anyone does. */
  reviewers?: [Agent, ...Agent[]];
}

/** Kelix's own text, when a night ends. */
export interface RecordsSubmission extends RecordsToLand {
  kind: 'records';
}

export type Submission = TaskSubmission | RecordsSubmission;

/** The part of an iteration's last event that is the same whatever came of it. */
export function endOf({ started, began, ending }: Pick<TaskSubmission, 'started' | 'began' | 'ending'>) {
  const { iteration, worker, task } = started;
  return { type: 'iteration_ended' as const, iteration, worker, task, durationMs: Date.now() - began, ...ending };
}

/** The same work without its tick. */
export const asStep = (submission: Submission): Submission =>
  submission.kind === 'task'
    ? {
        ...submission,
        edits: { ...submission.edits, claimed: false },
        candidate: { ...submission.candidate, touched: true },
      }
    : submission;
