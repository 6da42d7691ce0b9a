import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addSkills(program: Command): void {
  const skills = program.command('skills').summary('list, promote or retire skills');
  const load = () =>
    Promise.all([
      import('../../../commands/tuning/skills.ts'),
      import('../../terminal/output.ts'),
      import('../../../commands/tuning/metrics.ts'),
    ]);
  const list = {
    usage: 'list',
    summary: 'show each skill, and how iterations went with it',
    details: 'A use is a prompt that offered the skill. The rates show a correlation, not a cause.',
    examples: ['kelix skills list'],
  };
  define<{ json?: boolean }>(skills, list, async (root, { json }) => {
    const [{ listSkills }, { printJson, say, warn }, { describeRate }] = await load();
    const { skills: all, broken } = await listSkills(root);
    for (const warning of broken) warn(warning);
    if (json) return printJson({ skills: all });
    if (all.length === 0)
      say('info', 'There are no skills yet. Agents write them to .kelix/skills/<name>/SKILL.md, and so can you.');
    for (const { name, standing, description, path, with: used, without } of all) {
      const record =
        standing === 'proposed'
          ? `→ kelix skills promote ${name}`
          : `uses: ${used.iterations}; verified ${describeRate(used)} with it, ${describeRate(without)} without`;
      say(
        standing === 'active' ? 'ok' : 'info',
        [`${name} (${standing})`, description, path, record].filter(Boolean).join('\n  '),
      );
    }
  }).option('--json', 'print JSON');

  const moves = [
    ['promote', 'active', 'offer a proposed or retired skill to agents'],
    ['retire', 'retired', 'stop offering a skill, and keep its files'],
  ] as const;
  for (const [verb, standing, summary] of moves) {
    define(
      skills,
      { usage: `${verb} <name...>`, summary, examples: [`kelix skills ${verb} run-migrations`] },
      async (root, _, names) => {
        const [{ moveSkill }, { say }] = await load();
        for (const name of names) say('ok', await moveSkill(root, name, standing));
      },
    );
  }
}
