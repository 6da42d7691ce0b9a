import type { NewTask } from '../../backlog/task.ts';
import type { Conversation } from './conversation.ts';

/** An issue, or a task of the backlog. */
export interface AutoTask {
  /** As an agent gets it. */
  task: NewTask;
  /** Changes with what it asks for, and not with what is said about it. */
  wording: string;
  /** Its first pull request's. */
  branch: string;
  /** What no agent gets of it. */
  caveat?: string;
  /** Both are set for an issue. A pull request that ended before its label is of an earlier time. */
  conversation?: Conversation;
  labelledAt?: number;
}
