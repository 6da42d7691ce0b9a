import { isOpen } from '../../branch/standing.ts';
import { doubtsOf, wordsOf } from '../../evidence/verdict.ts';
import { clip, some } from '../../util/text.ts';
import { commitsOf } from '../proof.ts';
import { remarksOf, type TaskStory } from '../story.ts';
import { landings } from '../summary.ts';
import type { RunView } from '../view.ts';
import { codeBlock, inert } from './syntax.ts';

/** What the owner needs to decide on one task. */
export function tellStory(
  { key, status, judged, diagnosis, details, answers = [], commands = [], iterations }: TaskStory,
  run: RunView,
): string {
  const all = commitsOf(key, landings(run.events)).filter(({ iteration }) => !run.standing.dropped.includes(iteration));
  // Of a merged task's revision, only that is to be decided on.
  const open = all.filter(({ iteration }) => isOpen(run.standing, iteration));
  const landed = open.length ? open : all;
  const last = iterations.at(-1);
  const added = landed.flatMap((one) => one.added ?? []);
  const blocks = [
    quote('The task', details),
    ...answers.map((answer) => quote('Your note', answer)),
    ...(status === 'done' ? landed : [last]).map((one) => quote('The agent said', one?.closing)),
    quote('The reviewer said', last && remarksOf(last)),
    // The list of work to read has these until the task is merged.
    ...(judged ? [] : landed.flatMap(doubtsOf)).map((doubt) => inert(wordsOf(doubt), 1000)),
    status !== 'done' && quote('Why it is not done', diagnosis ?? last?.reason),
    added.length > 0 && `**New files:** ${inert(some(added, 20), 2000)}`,
    commands.length > 0 && `To drop it, or to revise it:\n\n${codeBlock(commands.join('\n'))}`,
  ];
  return blocks.filter(Boolean).join('\n\n');
}

const quote = (label: string, text: string | undefined) =>
  text &&
  [
    `**${label}:**`,
    ...clip(text, 1500)
      .split('\n')
      .map((line) => `> ${inert(line, 1500)}`),
  ].join('\n');
