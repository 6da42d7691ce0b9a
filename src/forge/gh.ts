import { execa } from 'execa';
import { KelixError } from '../util/errors.ts';
import { oneLine } from '../util/text.ts';

/** Runs GitHub's CLI as the owner, and gives what it prints. */
export async function runGh(root: string, args: string[], input = ''): Promise<string> {
  const env = { NO_COLOR: '1', CLICOLOR_FORCE: '0', GH_FORCE_TTY: '' };
  const { failed, stdout, stderr } = await execa('gh', args, {
    cwd: root,
    env,
    input,
    reject: false,
    timeout: 120_000,
  });
  if (failed)
    throw new KelixError(`gh ${args.slice(0, 2).join(' ')} failed: ${oneLine(stderr) || 'it gave no reason'}`, 1);
  return stdout;
}
