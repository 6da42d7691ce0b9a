import type { Forge, Pull } from '../../../forge/forge.ts';
import { withMark } from '../../../forge/marks.ts';
import { codeBlock } from '../../../report/markdown/syntax.ts';
import { commitsOf } from '../../../report/proof.ts';
import { landings } from '../../../report/summary.ts';
import type { RunView } from '../../../report/view.ts';
import { eventsOf } from '../../../state/events.ts';
import type { Journal } from '../../../state/journal.ts';
import { count, short } from '../../../util/text.ts';
import type { Head } from './task-heads.ts';

interface Answering {
  journal: Journal;
  run: RunView;
  forge: Forge;
  pull: Pull;
  head: Head;
}

/** Answers the comments whose revision has just been pushed, and says how many those were. */
export async function answerComments({ journal, run: { events }, forge, pull, head }: Answering): Promise<string> {
  const answered = new Set(eventsOf(events, 'comment_answered').map(({ id }) => id));
  const waiting = eventsOf(events, 'comment_taken').filter(
    ({ id, branch }) => branch === head.branch && !answered.has(id),
  );
  let answers = 0;
  for (const comment of waiting) {
    const revision = commitsOf(comment.task, landings(events)).find(
      ({ at, outcome, iteration }) => at > comment.at && outcome === 'done' && head.iterations.includes(iteration),
    );
    if (!revision) continue;
    await forge.answer(
      pull,
      comment,
      withMark(describeRevision(revision.task.id, head.commit, revision.closing), { answers: comment.id }),
    );
    journal.emit({ type: 'comment_answered', id: comment.id });
    answers++;
  }
  return answers ? `, and answered ${count(answers, 'comment')}` : '';
}

/** Without a commit, the agent has found nothing to change. */
export function describeRevision(id: string, commit: string | undefined, closing: string | undefined): string {
  const did = commit ? `has revised ${id}, and pushed that with ${short(commit)}` : `has changed nothing in ${id}`;
  return `Kelix ${did}.${closing ? ` The agent said:\n\n${codeBlock(closing)}` : ''}`;
}
