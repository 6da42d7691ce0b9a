import { type ProjectFiles, parsePackageJson } from './files.ts';

// The checks of a project besides its tests: linters, type checkers, and what its hooks run before a commit.

const SCRIPT =
  /^(lint|type-?check|tsc|(check|test)[-:]types|types?:check|(format|fmt|prettier)[-:]check|check[-:]format)$/;
/** It would mend what it finds, or never end. */
const NO_CHECK = /--(fix|write|watch|apply)\b|\btsc\b.* -w\b/;

const scriptsOf = (project: ProjectFiles, folder = '.') =>
  parsePackageJson(project.read(`${folder}/package.json`))?.scripts ?? {};

/** The scripts that these run, with themselves. */
function reachedFrom(names: string[], scripts: Record<string, string>): string[] {
  const words = names.flatMap((name) => [
    `pre${name}`,
    `post${name}`,
    ...String(scripts[name] ?? '').split(/[\s"'&;]+/),
  ]);
  const more = [...new Set(words)].filter((word) => Object.hasOwn(scripts, word) && !names.includes(word));
  return more.length ? reachedFrom([...names, ...more], scripts) : names;
}

/** The names of those in a folder's package.json. What the test script does anyway is left out. */
export function lintScripts(project: ProjectFiles, folder = '.'): string[] {
  const scripts = scriptsOf(project, folder);
  const textOf = (names: string[]) => reachedFrom(names, scripts).map((name) => String(scripts[name] ?? ''));
  const steps = textOf(['test']).flatMap((text) => [text, ...text.split(' && ')]);
  return Object.keys(scripts).filter(
    (name) => SCRIPT.test(name) && !steps.includes(String(scripts[name])) && !NO_CHECK.test(textOf([name]).join('\n')),
  );
}

/** `before` is what puts the project's own programs on PATH. */
export function pythonLinters(project: ProjectFiles, before = ''): string[] {
  const settings = ['pyproject.toml', 'setup.cfg', 'tox.ini'].map(project.read).join('\n');
  const isSetUp = (tool: string, ...files: string[]) =>
    files.some(project.has) || new RegExp(`^\\[(tool\\.)?${tool}\\b`, 'm').test(settings);
  const hasFiles = /^files\s*=/m.test(settings + project.read('mypy.ini'));
  return [
    isSetUp('ruff', 'ruff.toml', '.ruff.toml') && 'ruff check .',
    isSetUp('flake8', '.flake8') && 'flake8 --extend-exclude .venv',
    isSetUp('mypy', 'mypy.ini', '.mypy.ini') && (hasFiles ? 'mypy' : `mypy ${project.has('src') ? 'src' : '.'}`),
  ].flatMap((command) => (command ? before + command : []));
}

export function cargoLinters(project: ProjectFiles): string[] {
  const workflows = project.list('.github/workflows').map((name) => project.read(`.github/workflows/${name}`));
  const mentions = [...project.list('.'), project.read('Cargo.toml'), ...workflows].join('\n');
  return [
    ...(/clippy/.test(mentions) ? ['cargo clippy --workspace -- -D warnings'] : []),
    ...(/rustfmt|cargo fmt/.test(mentions) ? ['cargo fmt --all --check'] : []),
  ];
}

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
