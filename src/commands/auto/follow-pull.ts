import { type Comment, ciOf, type PullState, type Review } from '../../forge/forge.ts';
import { hasMark, markIn, withoutMark } from '../../forge/marks.ts';
import { asksForChange, describeRequest, forbidsMerge } from '../../forge/requests.ts';
import { isSameAccount } from '../../sources/forge-issues.ts';
import { hash, oneLine, some } from '../../util/text.ts';
import { blame, describeRed } from './ci.ts';
import type { Pass } from './context.ts';
import { isQuestion } from './conversation.ts';
import type { Job } from './job.ts';
import { mergeIfClear } from './merge.ts';
import { NO_RECORD, type PullMark, pullMark } from './pull-mark.ts';
import { ask, noteStage } from './standing.ts';
import type { AutoTask } from './task.ts';

const MOST_REVISIONS = 2;
const REWORDED = 'The words of the task have changed since this work was done. Bring it in line with them.';

/** Reads an open pull request, and merges it if it may. Gives the revision or the new base that it needs. */
export async function followPull(pass: Pass, one: AutoTask, pull: PullState, head: string): Promise<Job | undefined> {
  const { forge, base, settings, tracking } = pass;
  if (pull.base !== base.branch)
    return void (await noteStage(pass, one, {
      stage: 'open',
      text: `It goes into ${pull.base} now, so Kelix leaves it alone`,
    }));
  const mark = markIn(pullMark, pull.body) ?? withoutRecord(one);
  const [review, checks] = [await forge.reviewOf(pull), await forge.checks(head)];
  const ci = ciOf(checks);
  const verdict = mark.commit === head ? mark.verdict : 'read';
  tracking.note(one.task.id, { ci, verdict });

  const { onPull, onIssue, unjudged, question } = await requestsIn(pass, one, review, mark);
  const requests = [...onIssue, ...onPull];
  const isReworded = mark.wording !== one.wording;
  const { own: red, isMendedOnBase } = await blame(pass, head, checks);
  const taken = [...mark.taken, ...requests.map(({ id }) => id)];
  const revisions = mark.revisions + Math.sign(red.length);
  const holders = requests.filter(forbidsMerge).map(({ author }) => `${oneLine(author, 50)} has asked not to merge it`);
  const doubts = [...mark.doubts, ...holders];
  const job: Job = {
    key: hash(JSON.stringify([pull.branch, head, one.wording, taken, revisions]), 16),
    task: one.task,
    branch: pull.branch,
    from: head,
    on: { pull, comments: review.comments },
    asked: review.comments
      .filter(({ id }) => mark.taken.includes(id))
      .map(describeRequest)
      .join('\n'),
    answers: onPull.map(({ id, url }) => ({ id, url })),
    mark: { ...mark, wording: one.wording, taken, revisions, hasCi: mark.hasCi || ci !== 'none', doubts },
    askers: requests.map(({ author }) => author),
  };
  const isAskedFor = requests.length > 0 || isReworded;
  if (!isAskedFor && red.length && mark.revisions >= MOST_REVISIONS) {
    const names = some(red.map(({ name }) => oneLine(name, 100)));
    const text = `CI is still red on ${pull.url} after ${MOST_REVISIONS} revisions: ${names}. What should be done?`;
    return void (await ask(pass, one, { ...job, text }));
  }
  if (isAskedFor || red.length) {
    const notes = [isReworded && REWORDED, question, ...requests.map(describeRequest), await describeRed(red)];
    return { ...job, revise: notes.filter(Boolean).join('\n\n') };
  }
  // The forge knows none of the owner's merge drivers.
  const { conflicts } = await settings.checkout.merge(head, base.commit, 'without drivers');
  if (conflicts.length || isMendedOnBase) return job;
  const { isBehind, ...now } = await mergeIfClear(pass, {
    pull,
    head,
    verdict,
    ci,
    hadCi: mark.hasCi,
    review,
    unjudged,
  });
  return isBehind ? { ...job, isForMerge: true } : void (await noteStage(pass, one, now));
}

/** Someone has taken the mark out of the body. */
const withoutRecord = ({ wording, conversation }: AutoTask): PullMark => ({
  commit: '',
  verdict: 'read',
  wording,
  taken: conversation?.byWriters.map(({ id }) => id) ?? [],
  revisions: 0,
  hasCi: false,
  doubts: [NO_RECORD],
});

/** The new comments that ask for a change. `unjudged` are those of people whose access the forge will not tell. */
async function requestsIn(
  { forge, user }: Pass,
  { conversation }: AutoTask,
  { comments }: Review,
  { taken }: PullMark,
) {
  const isNew = ({ id }: Comment) => !taken.includes(id);
  const onIssue = (conversation?.byWriters ?? []).filter(
    (one) => isNew(one) && (asksForChange(one) || conversation?.isAnswer(one)),
  );
  // A task without an issue is asked here.
  const asked = comments.findLast(({ author, body }) => isSameAccount(author, user) && isQuestion(body));
  const after = asked ? comments.slice(comments.indexOf(asked)).filter(({ body }) => !hasMark(body)) : [];
  const answers = after.every(isNew) ? after : [];
  const [onPull, unjudged]: [Comment[], Comment[]] = [[], []];
  for (const one of comments.filter((said) => isNew(said) && (asksForChange(said) || answers.includes(said)))) {
    const mayWrite = await forge.mayWrite(one.author);
    if (mayWrite !== false) (mayWrite ? onPull : unjudged).push(one);
  }
  const question = asked && onPull.some((one) => answers.includes(one)) && withoutMark(asked.body);
  return { onPull, onIssue, unjudged, question };
}
