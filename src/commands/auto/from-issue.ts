import { cleanId, cleanTitle } from '../../backlog/edit.ts';
import { IMPORTED, newTask } from '../../backlog/task.ts';
import { hasMark, withoutMark } from '../../forge/marks.ts';
import { visible } from '../../forge/requests.ts';
import { outsideCode } from '../../policy/quoted-code.ts';
import { flagInjections } from '../../policy/untrusted.ts';
import { scrub } from '../../secrets/secrets.ts';
import type { Labelled, LabelledIssue } from '../../sources/tracker.ts';
import { clip, grouped, hash, oneLine, tail } from '../../util/text.ts';
import type { Pass } from './context.ts';
import { Conversation } from './conversation.ts';
import { ask } from './standing.ts';
import type { AutoTask } from './task.ts';

const LONGEST_TEXT = 12_000;
const LONGEST_TALK = 6000;

/** Undefined unless someone with write access has asked for this very text. */
export async function taskOfIssue(pass: Pass, issue: LabelledIssue): Promise<AutoTask | undefined> {
  const labelled = await issue.labelling();
  if (!labelled?.byWriter) {
    pass.tracking.note(cleanId(issue.id), { stage: 'waiting', text: whyNotTaken(labelled) });
    return undefined;
  }
  const conversation = await Conversation.of(issue);
  const one = autoTaskOf(pass, conversation, labelled);
  if (labelled.isWritersText) return one;
  const now = `${labelled.id} ${hash(`${issue.title}\n${issue.body}`, 32)}`;
  // Kelix's own comments count as changes on some forges, so it goes by what it has seen for as long as the label stays.
  const isKnown = conversation.accepted?.startsWith(`${labelled.id} `);
  const key = `label ${labelled.id}`;
  if (isKnown ? conversation.accepted === now : !conversation.hasAsked(key) && (await labelled.isUnchanged())) {
    conversation.accepted = now;
    return one;
  }
  const { label } = pass.settings.config.auto;
  const text = `This issue may have been edited since it got the label "${label}". Read it, then take the label off and put it on again.`;
  await ask(pass, one, { key, text, posted: text });
  return undefined;
}

function whyNotTaken(labelled: Labelled | undefined): string {
  if (!labelled) return 'It is not known who gave it the label. Take that off and put it on again';
  const who = oneLine(labelled.by, 50);
  return labelled.byWriter === false
    ? `${who} gave it the label, and has no write access`
    : `${who} gave it the label, and only an admin's token may see whether they have write access`;
}

function autoTaskOf({ settings, forge }: Pass, conversation: Conversation, labelled: Labelled): AutoTask {
  const { issue } = conversation;
  const id = cleanId(issue.id);
  const text = visible(issue.body.slice(0, 10 * LONGEST_TEXT));
  const byWriters = [
    ...(labelled.isWritersText ? [text] : []),
    ...conversation.byWriters.map(({ body }) => visible(body)),
  ];
  const talk = conversation.said.map(({ author, body }) =>
    hasMark(body) ? `Kelix asked: ${withoutMark(body)}` : `${oneLine(author, 50)} wrote: ${visible(body)}`,
  );
  const details = [
    clip(labelled.isWritersText ? text : flagInjections(text), LONGEST_TEXT),
    talk.length > 0 && `Comments by people with write access:\n\n${tail(talk.join('\n\n'), LONGEST_TALK)}`,
  ];
  const notes = {
    rationale: `${IMPORTED}${issue.url}`,
    details: scrub(details.filter(Boolean).join('\n\n')),
    verify: linesOf(byWriters, 'verify').join('\n\n'),
    allow: linesOf(byWriters, 'allow').join(', '),
  };
  const title = cleanTitle(scrub(visible(issue.title))) || 'Untitled';
  const isCut = text.length > LONGEST_TEXT;
  return {
    task: newTask({
      id,
      title,
      by: settings.config.auto.team ? 'linear' : forge.name,
      priority: issue.priority ?? 50,
      notes,
    }),
    wording: hash(`${title}\n${text}`),
    branch: settings.config.git.branch_prefix + id,
    caveat: isCut ? `The agents got only the first ${grouped(LONGEST_TEXT)} characters of the issue` : undefined,
    conversation,
    labelledAt: labelled.at,
  };
}

/** In a code block or a quote such a line is an example, or someone else's. */
const linesOf = (texts: string[], key: 'verify' | 'allow'): string[] =>
  texts.flatMap((text) => outsideCode(text).match(new RegExp(`(?<=^${key}: +)\\S.*`, 'gm')) ?? []);
