const LINTER =
  /lint|(?<![-\w.])(fmt|gofmt|format|prettier|biome|ruff|flake8|black|isort|clippy|vet|knip|xo|standard|rubocop|tsd|type-?check|mypy|pyright|pre-commit|lefthook|spotless|checkstyle|check[-:]types|types?:check)(?![\w/])|tsc\b.*--noEmit/i;
const RUNS_SCRIPT = /^(?:corepack )?(?:npm|pnpm|yarn|bun)(?: run(?:-script)?)?(?: -s| --silent)? ([\w:.-]+)$/;
const DEEPEST = 4;

/** Whether a command only lints, or checks types. */
export const isLinter = (command: string): boolean => LINTER.test(command) && !/test|spec|&&/.test(command);

/** The checks without those parts of them that only lint. `scripts` are those of package.json. */
export const withoutLinters = (commands: string[], scripts: Record<string, unknown>): string[] =>
  commands.map((command) => testsOf(command, scripts, DEEPEST)).filter(Boolean);

function testsOf(command: string, scripts: Record<string, unknown>, depth: number): string {
  const expand = (part: string) => {
    const name = RUNS_SCRIPT.exec(part)?.[1];
    // After a `cd`, the scripts are another package's.
    if (!name || !scripts[name] || depth === 0 || /\bcd /.test(command)) return isLinter(part) ? '' : part;
    const whole = [scripts[`pre${name}`], scripts[name], scripts[`post${name}`]].filter(Boolean).join(' && ');
    const tests = isLinter(part) ? '' : testsOf(whole, scripts, depth - 1);
    return tests === whole ? part : tests && `(export PATH="$PWD/node_modules/.bin:$PATH" && ${tests})`;
  };
  return command.split(' && ').map(expand).filter(Boolean).join(' && ');
}
