import type { Command } from 'commander';
import { define } from '../command.ts';

export function addPolicy(program: Command): void {
  const policy = program.command('policy').summary('ask the command policy about a command');
  const spec = {
    usage: 'check <command...>',
    summary: 'say whether an agent may run a command',
    details: 'Exits 0 if it is allowed, and 1 with the reason if not. The command is only read, never run.',
    examples: ['kelix policy check "git push --force"'],
  };
  define(policy, spec, async (root, _, words) => {
    const [{ judge, policyOf }, { loadConfig }, { shellQuote }, { say }] = await Promise.all([
      import('../../security/policy.ts'),
      import('../../config/load.ts'),
      import('../../base/text.ts'),
      import('../output.ts'),
    ]);
    const reason = judge(
      words.map((word) => (words.length > 1 ? shellQuote(word) : word)).join(' '),
      policyOf(root, loadConfig(root)),
    );
    say(reason ? 'fail' : 'ok', reason ? `Denied: ${reason}.` : 'Allowed.');
    return reason ? 1 : 0;
  }).allowUnknownOption();

  policy.command('hook <rules>', { hidden: true }).action(async (rules: string) => {
    const [{ answerHook }, { text }] = await Promise.all([
      import('../../security/hook.ts'),
      import('node:stream/consumers'),
    ]);
    const denial = answerHook(rules, await text(process.stdin));
    if (!denial) return;
    process.stderr.write(
      `Kelix's command policy denies this, since ${denial.reason}. Do not try another way to do the same.\n`,
    );
    process.exitCode = 3;
  });
}
