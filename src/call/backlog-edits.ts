import { parseBacklog } from '../backlog/parse.ts';
import { type AgentEdits, readAgentEdits } from '../backlog/reconcile.ts';
import type { Backlog, NewTask } from '../backlog/task.ts';
import { GitOutputTooLarge } from '../git/git.ts';
import type { Repository } from '../git/repository.ts';
import { scrub } from '../secrets/secrets.ts';

export const NO_EDITS: AgentEdits = { claimed: false, subtasks: [], proposed: [] };

/** The task that a job is about, and the file through which its agent reports. */
export interface Assigned {
  taskId: string;
  planFile: string;
  /** The backlog that the agent was given, if that is still at hand. */
  backlog?: Backlog;
}

/** What an agent said about its task through the backlog, between the files that it was given and those that it left. */
export async function readBacklogEdits(
  repository: Repository,
  { head, tree }: { head: string; tree: string },
  { taskId, planFile, backlog }: Assigned,
): Promise<AgentEdits> {
  const read = async (commit: string) => {
    const text = await repository.read(commit, planFile).catch((error) => {
      if (!(error instanceof GitOutputTooLarge)) throw error;
    });
    return parseBacklog(text ?? '');
  };
  const [given, left] = await Promise.all([backlog ?? read(head), read(tree)]);
  const task = given.byId.get(taskId);
  if (!task) return NO_EDITS;
  const { blocked, subtasks, proposed, ...rest } = readAgentEdits(given, left, task);
  return {
    ...rest,
    blocked: blocked && scrub(blocked),
    subtasks: subtasks.map(scrubTask),
    proposed: proposed.map(scrubTask),
  };
}

/** Before the task has a key, which its id and title make. Its parent is the owner's own task. */
function scrubTask(task: NewTask): NewTask {
  const clean = JSON.parse(JSON.stringify(task), (_, value) => (typeof value === 'string' ? scrub(value) : value));
  return { ...clean, parent: task.parent };
}
