import { plan } from '../../commands/backlog/plan/plan.ts';
import type { Question } from '../../commands/backlog/plan/questions.ts';
import { recommendation } from '../../commands/backlog/plan/questions.ts';
import { PATHS } from '../../config/paths.ts';
import { count } from '../../util/text.ts';
import { choose, type } from '../terminal/ask.ts';
import { isInteractive, say } from '../terminal/output.ts';
import { agentRequest } from './agent-request.ts';

const OWN_WORDS = '\0';

/** The conversation of `kelix plan`. */
export async function planGoal(root: string, goal: string | undefined, yes: boolean): Promise<void> {
  const interviewer = yes
    ? async (question: Question) => recommendation(question)
    : isInteractive()
      ? askOwner
      : undefined;
  const result = await plan(await agentRequest(root, 'The agent is working on the plan.'), goal, interviewer);
  if ('waiting' in result)
    return say(
      'info',
      `Answer the questions in ${result.waiting}, then run \`kelix plan\`. --yes takes the recommendations.`,
    );
  say('ok', `Planned ${count(result.tasks.length, 'proposed task')} in ${count(result.phases.length, 'new phase')}:`);
  for (const { id, title } of result.tasks) say('plain', `  ${id}: ${title}`);
  say('plain', `\nRead ${PATHS.roadmap} and the backlog, then run \`kelix promote --all\`.`);
}

async function askOwner(question: Question): Promise<string> {
  const choices = [
    ...question.options.map((value) => ({ value, label: value })),
    { value: OWN_WORDS, label: 'Something else' },
  ];
  const answer = await choose([question.title, ...question.text].join('\n'), choices, recommendation(question));
  return answer === OWN_WORDS ? type(question.title, 'your answer') : answer;
}
