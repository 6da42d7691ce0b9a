import { shellQuote } from '../util/text.ts';
import type { Checkout } from './checkout.ts';

/** How to run a git command on the run branch and resolve its conflicts, whatever the checkout holds uncommitted. */
export function adviceToResolve(checkout: Checkout, branch: string, command: string): string {
  const folder = shellQuote(`${checkout.top}-resolve`);
  const finish = command.includes('rebase') ? 'git rebase --continue' : 'git commit';
  return `Run \`git worktree add ${folder} ${branch} && cd ${folder} && ${command}\`, resolve that and \`${finish}\`, come back, run \`git worktree remove --force ${folder}\`, and try again.`;
}
