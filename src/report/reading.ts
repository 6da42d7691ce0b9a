import { isReviewOn } from '../config/schema.ts';
import { wordsOf } from '../evidence/verdict.ts';
import { eventsOf, type Reason } from '../state/events.ts';
import { short, some } from '../util/text.ts';
import type { Attention } from './attention.ts';
import { type Judged, toRead } from './verdicts.ts';
import type { RunView } from './view.ts';

/** A task to read, or several that only lack a review. */
export interface Reading {
  name: string;
  /** Set for a single task. */
  id?: string;
  /** `output` is what the failing tests printed, and `test` the text of a disputed one. */
  reasons: { text: string; output?: string; test?: string }[];
  /** A command that shows the work. */
  next?: string;
}

/** Each task to read with all its reasons, as status and the reports show them. */
export function readingList(work: Judged[], run: RunView): Reading[] {
  const read = toRead(work);
  const lacking = read.filter(({ reasons }) => reasons.every(lacksReview));
  const together = lacking.length > 1 ? lacking : [];
  const ids = together.map(({ id }) => id);
  return [
    ...read.filter((one) => !together.includes(one)).map((one) => readingOf(one, read, run)),
    ...(ids.length ? [{ name: some(ids, 40), reasons: [{ text: 'No reviewer approved them' }] }] : []),
  ];
}

/** How to get clear work, if review is off and that stands in the way. */
export const reviewAdvice = (work: Judged[], { project }: RunView): string[] =>
  !isReviewOn(project.config) && work.some(({ reasons }) => reasons.some(lacksReview))
    ? ['Only reviewed work can be clear. To switch review on, set `[review] tests = true` in .kelix/kelix.toml.']
    : [];

/** Without the flags that the reading list has given already. */
export function besideReading(items: Attention[], work: Judged[]): Attention[] {
  const isSaid = (task: string | undefined) =>
    work.some(({ id, commits }) => (task ? id === task : commits.some(({ evidence }) => !evidence.verified)));
  return items.filter(({ kind, task }) => kind !== 'flag' || !isSaid(task));
}

/** A lost journal gives the same kind, and no setting helps with that. */
const lacksReview = ({ kind, text }: Reason): boolean => kind === 'unreviewed' && text.startsWith('No reviewer');

function readingOf(one: Judged, all: Judged[], run: RunView): Reading {
  const { key, id, title, reasons, commits } = one;
  const subtasks = all.filter((other) =>
    other.commits.some(({ task }) => task.key === other.key && [task.parentKey, task.grandparentKey].includes(key)),
  );
  const own = reasons.filter(({ text }) => !subtasks.some((sub) => sub.reasons.some((its) => its.text === text)));
  return {
    name: `${id}: ${title}`,
    id,
    reasons: [
      ...own.map((reason) => ({ text: wordsOf(reason), ...evidenceFor(reason, one, run) })),
      ...(subtasks.length ? [{ text: `Its subtasks are to read: ${some(subtasks.map((sub) => sub.id))}` }] : []),
    ],
    next: `git show ${commits.map(({ commit }) => short(commit)).join(' ')}`,
  };
}

function evidenceFor({ kind, text }: Reason, { disputes, commits }: Judged, { events }: RunView) {
  const dispute = kind === 'disputed' && disputes.findLast(({ why }) => text.endsWith(why));
  if (dispute) return { output: dispute.output, test: dispute.text };
  if (kind !== 'flag') return {};
  const flagged = eventsOf(events, 'iteration_ended').findLast(
    ({ commit, earlierTests }) =>
      earlierTests && text.endsWith(earlierTests.flag) && commits.some((one) => one.commit === commit),
  );
  return { output: flagged?.earlierTests?.output };
}
