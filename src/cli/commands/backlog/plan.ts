import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addPlan(program: Command): void {
  const spec = {
    usage: 'plan [goal...]',
    summary: 'turn a goal into a roadmap and proposed tasks',
    details: 'The agent first asks you a few questions: on a terminal, or else through a QUESTIONS.md.',
    examples: ['kelix plan "Add CSV export"', 'kelix plan --goal-file GOAL.md --yes'],
  };
  define<{ goalFile?: string; yes?: boolean }>(program, spec, async (root, { goalFile, yes = false }, words) => {
    const [{ planGoal }, { readGoal }] = await Promise.all([import('../../planning.ts'), import('../../goal.ts')]);
    await planGoal(root, readGoal(words.length ? words.join(' ') : undefined, goalFile), yes);
  })
    .option('--goal-file <file>', 'read the goal from a file')
    .option('-y, --yes', 'take the recommended answers');
}
