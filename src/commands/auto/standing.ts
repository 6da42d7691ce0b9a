import type { Comment, PullState } from '../../forge/forge.ts';
import { withMark } from '../../forge/marks.ts';
import { codeBlock, inert } from '../../report/markdown/syntax.ts';
import { scrub } from '../../secrets/secrets.ts';
import { editOn, isSameAccount } from '../../sources/forge-issues.ts';
import { editOnLinear } from '../../sources/linear.ts';
import type { Followed } from '../../state/auto.ts';
import { clip } from '../../util/text.ts';
import type { Pass } from './context.ts';
import { isQuestion } from './conversation.ts';
import type { AutoTask } from './task.ts';

// How people learn where a task stands: in `status`, and on its issue.

export async function noteStage(
  { tracking }: Pass,
  { task, conversation }: AutoTask,
  change: Pick<Followed, 'stage'> & Partial<Followed>,
): Promise<void> {
  tracking.note(task.id, { text: undefined, problem: undefined, ...change });
  const id = await conversation?.tell(describeStage(tracking.of(task.id) as Followed));
  if (id) tracking.note(task.id, { comment: { id, accepted: conversation?.accepted } });
}

/** For a task that is no longer listed. Its issue may be deleted or locked by now, which is no trouble of the task's. */
export async function noteEnd({ tracking, forge, settings }: Pass, { id, pull, comment }: Followed): Promise<void> {
  const { state = 'open' } = pull ? await forge.stateOf(pull) : {};
  const stage = ({ open: 'stopped', closed: 'dropped', merged: 'merged' } as const)[state];
  const edit = settings.config.auto.team ? editOnLinear : editOn(forge);
  const text = describeStage({ ...(tracking.of(id) as Followed), stage, text: undefined });
  if (comment) await edit(comment.id, text, { status: true, accepted: comment.accepted }).catch(() => {});
  tracking.note(id, { stage, text: undefined, problem: undefined });
  tracking.wait(id, undefined);
}

const VERDICTS = {
  clear: '. The work is clear: tests and a review speak for all of it',
  read: '. It says which lines a person should read',
};

function describeStage({ stage, text, pull, verdict }: Followed): string {
  const said = {
    waiting: 'Kelix will work on this.',
    working: 'Kelix is working on this.',
    asked: 'Kelix waits for an answer to its question.',
    open: `Kelix has opened ${pull?.url} for this${verdict ? VERDICTS[verdict] : ''}.`,
    merged: `${pull?.url} is merged.`,
    dropped: `${pull?.url} was closed without a merge, so Kelix has dropped this. To start over, take the label off and put it on again.`,
    stopped: 'Kelix has stopped work on this. It goes on if the issue is open and has the label again.',
  }[stage];
  return text && stage !== 'asked' ? `${said} ${inert(text)}.` : said;
}

/** A forge shows this to more people than the owner's terminal does. */
export const forPublic = ({ settings }: Pass, text: string): string => scrub(text).replaceAll(`${settings.root}/`, '');

export interface Question {
  key: string;
  text: string;
  /** The whole comment, if the usual words around the question do not fit. */
  posted?: string;
  /** For a task without an issue. */
  on?: { pull: PullState; comments: Comment[] };
}

export function hasAsked(
  { user, tracking }: Pass,
  { task, conversation }: AutoTask,
  { key, on }: Omit<Question, 'text'>,
) {
  if (conversation) return conversation.hasAsked(key);
  if (on) return on.comments.some(({ author, body }) => isSameAccount(author, user) && isQuestion(body, key));
  return tracking.state.shared.waits[task.id] === key;
}

/** Asks once for each key: on the issue, or else on the pull request, or else only in `status`. */
export async function ask(pass: Pass, one: AutoTask, question: Question): Promise<void> {
  const { task, conversation } = one;
  const { key, text, on } = question;
  const isNew = !hasAsked(pass, one, question);
  const posted =
    question.posted ??
    `Kelix needs a person:\n\n${codeBlock(clip(forPublic(pass, text), 3000))}\n\nIt goes on once someone with write access answers here.`;
  if (isNew) {
    if (conversation) await conversation.ask(key, posted);
    else if (on) await pass.forge.issues.post(on.pull.number, withMark(posted, { question: key }));
    else pass.tracking.wait(task.id, key);
    const url = conversation?.issue.url ?? on?.pull.url;
    pass.notify({ event: 'question', task: task.id, title: task.title, url, text: `${task.id} needs you: ${text}` });
  }
  await noteStage(pass, one, { stage: 'asked', text });
}
