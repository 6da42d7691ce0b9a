import { type ProjectFiles, scriptsOf } from './files.ts';
import { NO_CHECK, reachedFrom } from './linters.ts';

const LEFTHOOK = ['lefthook.yml', '.lefthook.yml', 'lefthook.yaml', '.lefthook.yaml'];
/** A clean checkout has nothing staged, and a line of a longer script means nothing by itself. */
const NEEDS_A_COMMIT = /staged|--cached|pretty-quick|^git |[$`\\]|^(if|then|else|fi|for|do|done|cd|export|exit)\b/;

/** Each step of the project's pre-commit hook, with the command that does the same on a clean checkout, if one can. */
export function hookSteps(project: ProjectFiles): { step: string; command?: string }[] {
  const npx = project.read('package.json').includes('"lefthook"') ? 'npx ' : '';
  const husky = project
    .read('.husky/pre-commit')
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !/^#|husky\.sh|^(echo|set) /.test(line));
  const scripts = scriptsOf(project);
  const behind = (step: string) =>
    reachedFrom(
      step.split(' ').filter((word) => Object.hasOwn(scripts, word)),
      scripts,
    ).map((name) => scripts[name]);
  const isCheck = (step: string) =>
    !NEEDS_A_COMMIT.test(step) &&
    !/staged/.test(behind(step).join()) &&
    !NO_CHECK.test([step, ...behind(step)].join('\n'));
  const isScript = husky.some((line) => /^(if|for|cd|export) |\\$/.test(line));
  return [
    ...(project.has('.pre-commit-config.yaml') ? [{ step: 'pre-commit', command: 'pre-commit run --all-files' }] : []),
    ...(LEFTHOOK.some((name) => /^pre-commit:/m.test(project.read(name)))
      ? [{ step: 'lefthook', command: `${npx}lefthook run pre-commit --all-files` }]
      : []),
    ...husky
      .flatMap((line) => line.split(' && '))
      .map((step) => ({
        step,
        command: !isScript && isCheck(step) ? asCommand(step) : undefined,
      })),
  ];
}

/** Husky has the project's programs on PATH. `npx` would download whatever package has a program's name. */
const asCommand = (line: string): string =>
  /^(npm|npx|pnpm|yarn|bunx?|node|make|sh|bash)\b|^\.?\//.test(line)
    ? line
    : `PATH="$PWD/node_modules/.bin:$PATH" ${line}`;

/** `pnpm lint` and `corepack pnpm run lint` are the same check. */
export const isSameCommand = (a: string, b: string): boolean => bare(a) === bare(b);

const bare = (command: string): string => command.replace(/^(corepack )?(npm|pnpm|yarn|bun) (run )?/, 'run ');
