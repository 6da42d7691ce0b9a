import { type ProjectFiles, parsePackageJson } from './files.ts';

// Works out `verify.test_files` from the project's own test command. It gives none rather than a doubtful one.

interface Runner {
  /** The start of its command. */
  start: RegExp;
  /** Its flags that take the next word, and those that take none. Any other must be written `--flag=value`. */
  valued?: string;
  plain?: string;
  /** What follows the flags, if not just the files. */
  end?: string;
}

const NODE_VALUED = '--import --require -r --loader --experimental-loader --conditions --env-file';

const RUNNERS: Runner[] = [
  { start: /^vitest( run)?/, valued: '--config -c --project --environment --pool', plain: '--run --globals' },
  {
    start: /^(jest|node( --[\w-]+)* (\.\/)?node_modules\/(\.bin\/jest|jest\/bin\/jest\.js))/,
    valued: '--config -c --env --maxWorkers --testTimeout',
    plain: '--runInBand -i --ci --forceExit --silent --verbose',
    end: '--runTestsByPath {files}',
  },
  {
    start: /^mocha/,
    valued: `${NODE_VALUED} --config --file --timeout -t --ui -u --reporter -R --slow --extension`,
    plain: '--recursive --exit --bail -b --check-leaks --parallel',
  },
  { start: /^ava/, valued: '--config --timeout', plain: '--serial -s --verbose -v --fail-fast' },
  { start: /^(node|tsx)(?=.* --test( |$))/, valued: `${NODE_VALUED} --test-reporter`, plain: '--test' },
  {
    start: /^((uv|poetry) run )?(\S*python[\d.]* -m |\S*\/)?pytest/,
    valued: '-c -m -p -W -o -n',
    plain: '-q -v -x -s -ra',
  },
  // `discover -s` puts its folder on the path, which naming a file does not.
  { start: /^((uv|poetry) run )?\S*python[\d.]* -m unittest(?!.* discover)/, plain: '-v -b -q' },
  { start: /^(bundle exec |bin\/)?rspec/, valued: '--require -r -I --tag --format' },
  {
    start: /^go test/,
    valued: '-tags -timeout -count',
    plain: '-race -short -v',
    end: "$(dirname {files} | sort -u | sed 's|^|./|')",
  },
];

const SCRIPT = /^((?:corepack )?(npm|pnpm|yarn|bun))(?: run | (?<!bun ))([\w:-]+)$/;
const EXEC: Record<string, string> = { npm: 'npx', pnpm: 'pnpm exec', yarn: 'yarn', bun: 'bunx' };
const LINTER = /^(npx )?(xo|eslint|standard|biome|prettier|tsd|tsc .*--noEmit|go vet|((uv|poetry) run )?(ruff|mypy))\b/;
/** A glob or a usual folder. A single file may be one that sets the others up. */
const MANY_TESTS = /\*|^["']?(\.\/)?(\.\.\.|\.|tests?|specs?|src)\/?["']?$/;
/** A threshold would fail a run of only some files. */
const COVERAGE = /^(--?cov(er(age)?)?\b|--collectCoverage\b|--experimental-test-coverage|--test-coverage-)/;

export function detectTestFiles(project: ProjectFiles, checks: string[]): string | undefined {
  const scripts = parsePackageJson(project.read('package.json'))?.scripts ?? {};
  const steps = checks.flatMap((check) => stepsOf(check, scripts)).filter(({ command }) => !LINTER.test(command));
  // Another step may build what the tests need, or run other tests.
  const [step, other] = steps;
  if (!step || other || /[$`|;&<>()\\\n]/.test(step.command)) return undefined;
  const [, env = '', npx, command = ''] =
    /^(?:cross-env )?((?:\w+=(?:"[^"]*"|'[^']*'|\S*) )*)(npx )?(?:(?:c8|nyc) )?(.*)/.exec(step.command) ?? [];
  const runner = RUNNERS.find(({ start }) => start.test(command));
  const start = runner?.start.exec(command)?.[0] ?? '';
  const flags = runner && flagsOf(runner, command.slice(start.length));
  if (!runner || !flags) return undefined;
  // Yarn's Plug'n'Play reaches Node only through Yarn.
  const needsExec = !start.startsWith('node') || step.exec?.endsWith('yarn');
  const exec = needsExec ? (npx?.trim() ?? step.exec) : undefined;
  const words = [exec, start.replace(/^vitest$/, 'vitest run'), ...flags, runner.end ?? '{files}'];
  return env + words.filter(Boolean).join(' ');
}

/** The commands that a check comes to, each with what puts the project's own programs on its PATH. */
function stepsOf(text: string, scripts: Record<string, string>, exec?: string): { command: string; exec?: string }[] {
  return text.split('&&').flatMap((part) => {
    const command = part.trim();
    const [, program = '', manager = '', name = ''] = SCRIPT.exec(command) ?? [];
    const { [name]: script, [`pre${name}`]: before, ...others } = scripts;
    if (typeof script !== 'string') return { command, exec };
    return stepsOf(before ? `${before} && ${script}` : script, others, program.replace(manager, EXEC[manager] ?? ''));
  });
}

/** The flags to keep, without the words that choose the tests. Undefined if a word could be either. */
function flagsOf({ valued = '', plain = '' }: Runner, text: string): string[] | undefined {
  if (/^\S/.test(text)) return undefined;
  const words = [...(text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [])];
  const flags: string[] = [];
  for (let word = words.shift(); word; word = words.shift()) {
    const takesNoValue = word.includes('=') || plain.split(' ').includes(word) || !/^[^-]/.test(words[0] ?? '');
    if (valued.split(' ').includes(word)) flags.push(`${word} ${words.shift()}`);
    else if (/^-(?!-$|-watch(All)?$)/.test(word) && takesNoValue) flags.push(word);
    else if (!MANY_TESTS.test(word)) return undefined;
  }
  return flags.filter((flag) => !COVERAGE.test(flag));
}
