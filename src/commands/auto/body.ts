import { overlay } from '../../backlog/overlay.ts';
import { withoutMark } from '../../forge/marks.ts';
import { openRunRepository } from '../../git/layout.ts';
import { taskMarkdown } from '../../report/markdown/pull-request.ts';
import { storiesOf } from '../../report/story.ts';
import { judgedWork, toRead } from '../../report/verdicts.ts';
import { viewOfAutoRun } from '../../report/view.ts';
import { clip, count, some } from '../../util/text.ts';
import type { Pass } from './context.ts';
import { backlogFor, type Job, type JobRun } from './job.ts';
import type { PullMark } from './pull-mark.ts';
import { forPublic } from './standing.ts';
import type { AutoTask } from './task.ts';

// The body of a pull request, and its mark.

export const closingLine = ({ conversation }: AutoTask): string =>
  conversation ? `\nCloses ${conversation.issue.name}` : '';

/** The verdict stays, as with `kelix merge --clear`, unless it was not of the commit that the base went into. */
export function withNewBase(body: string, job: Job): { text: string; mark: PullMark } {
  const { commit = '', verdict = 'read' } = job.mark;
  return {
    text: withoutMark(body),
    mark: { ...job.mark, verdict, commit: commit === job.from ? (job.sending ?? '') : commit },
  };
}

export async function describeWork(pass: Pass, one: AutoTask, run: JobRun): Promise<{ text: string; mark: PullMark }> {
  const [{ conversation }, { job, state }] = [one, run];
  await noteUnheeded(pass, run);
  const view = viewOfAutoRun(pass.settings, run, overlay(backlogFor(job), state.outcomes));
  const work = judgedWork(view);
  // The issue has the task's words, and the pull request has the comments.
  const stories = storiesOf(view).map((story) => ({
    ...story,
    commands: [],
    answers: [],
    details: conversation ? undefined : story.details,
  }));
  const doubts = work.flatMap(({ reasons }) => reasons.filter(({ kind }) => kind === 'caveat' || kind === 'disputed'));
  const { revisions } = job.mark;
  const aboutCi = revisions ? `\nCI was red, so an agent has revised this ${count(revisions, 'time')}.\n` : '';
  return {
    text: forPublic(pass, taskMarkdown(view, view.run, stories)) + aboutCi + closingLine(one),
    mark: {
      ...job.mark,
      commit: job.sending ?? '',
      verdict: work.length > 0 && toRead(work).length === 0 ? 'clear' : 'read',
      doubts: [...new Set(doubts.map(({ text }) => clip(forPublic(pass, text), 400)))].slice(0, 10),
    },
  };
}

/** A person who has asked for a change, and got none, has not agreed to the work. */
async function noteUnheeded({ settings }: Pass, { job: { askers = [], began = '' }, state }: JobRun): Promise<void> {
  const { evidence } = [...state.landings.values()].at(-1) ?? {};
  if (!evidence || askers.length === 0) return;
  const repository = await openRunRepository(settings.checkout, state.id);
  if ((await repository.changedPaths(began, state.tip)).length === 0)
    evidence.caveats = [...(evidence.caveats ?? []), `A comment by ${some([...new Set(askers)])} has led to no change`];
}
