import type { Command } from 'commander';
import type { Policy } from '../../../policy/policy.ts';
import { define } from '../../command.ts';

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
      import('../../../policy/policy.ts'),
      import('../../../config/load.ts'),
      import('../../../util/text.ts'),
      import('../../terminal/output.ts'),
    ]);
    const reason = judge(
      words.map((word) => (words.length > 1 ? shellQuote(word) : word)).join(' '),
      policyOf(root, loadConfig(root)),
    );
    say(reason ? 'fail' : 'ok', reason ? `Denied: ${reason}.` : 'Allowed.');
    return reason ? 1 : 0;
  }).allowUnknownOption();

  // A run passes its rules, and turns exit 3 into 2. Without them it is a hook for the owner's own sessions.
  policy.command('hook [rules]', { hidden: true }).action(async (rules: string | undefined) => {
    const [{ answerHook }, { text }] = await Promise.all([
      import('../../../policy/hook.ts'),
      import('node:stream/consumers'),
    ]);
    const given = rules ? JSON.parse(Buffer.from(rules, 'base64url').toString()) : { policy: await policyHere() };
    const denial = answerHook(given, await text(process.stdin));
    if (!denial) return;
    process.stderr.write(
      `Kelix's command policy denies this, since ${denial.reason}. Do not try another way to do the same.\n`,
    );
    process.exitCode = rules ? 3 : 2;
  });
}

async function policyHere(): Promise<Policy> {
  const [{ policyOf }, { loadConfig }, { findRoot }] = await Promise.all([
    import('../../../policy/policy.ts'),
    import('../../../config/load.ts'),
    import('../../../config/paths.ts'),
  ]);
  const root = findRoot('.');
  return policyOf(root, loadConfig(root));
}
