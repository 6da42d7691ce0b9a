import { scanMarkdown } from '../../../backlog/markdown.ts';
import { scrub } from '../../../secrets/secrets.ts';
import { normalised } from '../../../util/text.ts';

export interface Question {
  title: string;
  text: string[];
  options: string[];
  answer: string;
}

const MOST_QUESTIONS = 7;
const RECOMMENDED = /\s*\(recommended\)/i;

/** Reads an agent's block, or QUESTIONS.md with the owner's answers. An option's number stands for its text. */
export function parseQuestions(text: string): Question[] {
  const questions: Question[] = [];
  let answering = false;
  for (const visible of scanMarkdown(normalised(text).split('\n')).visible) {
    const line = (visible ?? '').replaceAll('\u200b', '').trim();
    const title = /^[#*\s]*Q\d+[:.]\**\s*(.*?)\**$/i.exec(line)?.[1];
    const answer = /^[-*\s]*answer\**\s*:\**(.*)/i.exec(line)?.[1];
    const option = /^\d+[.)]\s+(.*)/.exec(line)?.[1];
    const last = questions.at(-1);
    if (title !== undefined) questions.push({ title, text: [], options: [], answer: '' });
    answering = title === undefined && (answering || answer !== undefined);
    if (!last || title !== undefined || !line) continue;
    if (answering) last.answer = `${last.answer} ${answer ?? line}`.trim();
    else if (option) last.options.push(option);
    else last.text.push(line);
  }
  return questions.map((one) => ({ ...one, answer: withOptions(one.answer, one) }));
}

/** The numbers that start an answer such as "1 and 3, but no cache". That of "3 retries" or "1.5 s" is no option's. */
const CHOSEN =
  /^(?:option |#)?(\d(?:(?:, | and | ?\+ ?)\d)*)(?:[.)]?$|[.)](?= )|(?=[,;:](?!\d)| (?:and|but|with|plus|except)\b| [-–—(+]))/i;

/** An answer with the text of each option that it names, since whoever reads it later has no list. */
export const withOptions = (answer: string, { options }: Question): string =>
  options.some((option) => answer.startsWith(option))
    ? answer
    : answer.replace(CHOSEN, (whole, numbers: string) => {
        const chosen = numbers.match(/\d/g)?.map((number) => options[Number(number) - 1]) ?? [];
        return chosen.every(Boolean)
          ? chosen.join(', and ') + (/[.)]$/.test(whole) && whole !== answer ? '.' : '')
          : whole;
      });

/** Undefined if the agent's answer has no block of questions. It cannot answer them itself. */
export function questionsIn(said: string): Question[] | undefined {
  const block = [...said.matchAll(/^[ \t]*`{3,}[ \t]*questions[ \t]*\n([\s\S]*?)^[ \t]*`{3,}/gim)].at(-1)?.[1];
  const questions = parseQuestions(scrub(block ?? ''))
    .slice(0, MOST_QUESTIONS)
    .map((one) => ({ ...one, answer: '' }));
  return block === undefined || (block.trim() && !questions.length) || questions.some(({ options }) => !options.length)
    ? undefined
    : questions;
}

export const recommendation = ({ options }: Question): string =>
  options.find((option) => RECOMMENDED.test(option)) ?? options[0] ?? '';

export function writeQuestions(questions: Question[], mark: string): string {
  const blocks = questions.map(({ title, text, options, answer }, index) =>
    [
      `Q${index + 1}: ${title}`,
      ...text,
      ...options.map((option, at) => `${at + 1}. ${option}`),
      `answer: ${answer}`,
    ].join('\n'),
  );
  return `${['# Questions', `<!-- ${mark} -->`, 'Answer each with the number of an option or in your own words, then run `kelix plan` again. It knows the goal.', ...blocks].join('\n\n')}\n`;
}

export const describeDecisions = (questions: Question[]): string =>
  questions
    .map(
      ({ title, answer }, index) =>
        `- **Q${index + 1}: ${title}** — ${answer.replace(new RegExp(RECOMMENDED, 'gi'), '')}\n`,
    )
    .join('');
