import { type ProjectFiles, scriptsOf } from './files.ts';

// The checks of a project besides its tests: linters and type checkers.

const SCRIPT =
  /^(lint|type-?check|tsc|(check|test)[-:]types|types?:check|(format|fmt|prettier)[-:]check|check[-:]format)$/;
/** It would mend what it finds, or never end. */
export const NO_CHECK = /--(fix|write|watch|apply)\b|\btsc\b.* -w\b/;

/** The scripts that these run, with themselves. */
export function reachedFrom(names: string[], scripts: Record<string, string>): string[] {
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
