import { join, relative } from 'node:path';
import { projectAt } from '../../config/ecosystems/files.ts';
import { hookSteps, isSameCommand } from '../../config/ecosystems/hook-steps.ts';
import { configuredPath } from '../../config/paths.ts';
import type { Checkout } from '../../git/checkout.ts';
import { readIfThere } from '../../util/files.ts';
import { oneLine, some } from '../../util/text.ts';

/** Kelix commits without hooks. Says so if the owner's pre-commit hook does something that these checks do not. */
export function describeUnrunHook({ root, top, commonDir, settings }: Checkout, checks: string[]): string | undefined {
  const folder = configuredPath(top, settings.get('core.hookspath') ?? join(commonDir, 'hooks'));
  const hook = relative(root, join(folder, 'pre-commit'));
  const known = hookSteps(projectAt(top));
  const steps = known.length || !readIfThere(join(root, hook)) ? known : [{ step: hook }];
  const unrun = steps.filter(
    ({ step, command }) => !checks.some((check) => check.includes(step) || isSameCommand(check, command ?? step)),
  );
  if (unrun.length === 0) return undefined;
  const what = some(unrun.map(({ step }) => `\`${oneLine(step, 60)}\``));
  return `Your pre-commit hook does not run on Kelix's commits, and no check runs ${what}. If that matters, add a command to [verify] commands that checks the same on all files.`;
}
