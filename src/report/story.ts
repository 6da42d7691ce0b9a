import type { Task } from '../backlog/task.ts';
import { keyOf } from '../backlog/task.ts';
import { count, duration } from '../base/text.ts';
import type { Check, EventOf } from '../journal/events.ts';
import { eventsOf } from '../journal/events.ts';
import type { RunRecord } from '../journal/journal.ts';
import type { Total } from '../journal/ledger.ts';
import { spendByTask } from './summary.ts';
import type { View } from './view.ts';

/** What a run did about one task. */
export interface TaskStory {
  id: string;
  title: string;
  status: 'done' | 'blocked' | 'open';
  diagnosis?: string;
  iterations: EventOf<'iteration_ended'>[];
  spend?: Total;
}

/** In the order in which the run first took them up. */
export function storiesOf({ events, state }: RunRecord): TaskStory[] {
  const spend = spendByTask(events);
  const stories = new Map<string, TaskStory>();
  for (const ended of eventsOf(events, 'iteration_ended')) {
    const { id, title, key } = ended.task;
    const outcome = state.outcomes.ended.get(key);
    const isMet = state.goal !== undefined && state.end?.status === 'completed';
    const diagnosis = outcome?.kind === 'blocked' ? outcome.diagnosis : undefined;
    const story = stories.get(key) ?? {
      id,
      title,
      status: outcome?.kind ?? (isMet ? 'done' : 'open'),
      diagnosis,
      iterations: [],
      spend: spend.get(key),
    };
    story.iterations.push(ended);
    stories.set(key, story);
  }
  return [...stories.values()];
}

/** The tasks that the run has not come to. */
export function untouched({ backlog }: View, stories: TaskStory[]): Task[] {
  const touched = new Set(stories.map(keyOf));
  return backlog.tasks.filter(
    (task) => (task.status === 'ready' || task.status === 'proposed') && !touched.has(keyOf(task)),
  );
}

/** "3 tasks done, 1 blocked" */
export function headline(stories: TaskStory[]): string {
  const having = (status: string) => stories.filter((story) => story.status === status).length;
  return [
    `${count(having('done'), 'task')} done`,
    having('blocked') && `${having('blocked')} blocked`,
    having('open') && `${having('open')} unfinished`,
  ]
    .filter(Boolean)
    .join(', ');
}

export const describeCheck = ({ exitCode, timedOut, flaky, durationMs }: Check): string =>
  `${timedOut ? 'timed out' : exitCode ? `failed with exit ${exitCode}` : flaky ? 'passed on a retry' : 'passed'} in ${duration(durationMs)}`;
