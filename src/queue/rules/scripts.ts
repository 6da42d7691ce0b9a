import { posix } from 'node:path';
import { isPlaceholderScript, parsePackageJson } from '../../config/detect.ts';
import { type Invocation, inlineScript, isShell, programOf, readShell } from '../../policy/shell.ts';
import { isTestFile } from './test-files.ts';

/** What the verify commands execute. Changing it would change the checks themselves. */
export interface CheckScripts {
  files: Set<string>;
  /** For each package.json, the scripts that are run, including pre and post scripts that do not exist yet. */
  packages: Map<string, Map<string, string | undefined>>;
  /** Every path that this answer depends on. */
  consulted: Set<string>;
}

type Read = (path: string) => Promise<string | undefined>;

const INTERPRETER = /^(\.|source|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|lua|Rscript|pwsh)$/;
const VALUE_FLAG = /^(-[roWX]|-[a-z]+o|--(require|import|loader))$/;
const RUNNER = /^((uv|poetry|pipenv) run|(bundle|pnpm|npm|yarn) exec)$/;
const TOOLING = /^(\.?ci|scripts?|tools?|hack|tests?)\/|(^|[/_-])(check|lint|test|verify|validate|ci)s?([._-][^/]*)?$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const FOLDER_FLAG = /^(--prefix|-C|--dir|--cwd|--directory|-w|--workspace)$/;
const RECIPES: Record<string, string[]> = {
  make: ['GNUmakefile', 'makefile', 'Makefile'],
  just: ['justfile', 'Justfile'],
  task: ['Taskfile.yml'],
  rake: ['Rakefile'],
};

export async function findCheckScripts(commands: string[], read: Read): Promise<CheckScripts> {
  const found: CheckScripts = { files: new Set(), packages: new Map(), consulted: new Set() };
  const consult = async (path: string) => {
    if (/^(\.\.|\/|\.$)|[$*\n]/.test(path)) return undefined;
    found.consulted.add(path);
    return read(path);
  };

  // A check script also runs the product that it tests, so of what it runs only tooling counts as part of the checks.
  let depth = 0;
  const inScript = async (source: string, start: string, scriptFolder: string) => {
    depth++;
    await inShell(source, start, scriptFolder);
    depth--;
  };

  const inShell = async (source: string, start: string, scriptFolder = start) => {
    let folder = start;
    for (const invocation of readShell(source).invocations) {
      // "$(dirname "$0")/x.sh" and "$HERE/x.sh" are how a script names its neighbours.
      const place = (word: string) =>
        word.startsWith('$')
          ? posix.join(scriptFolder, word.replace(/^\$(\(.*\)|\{.*\}|\w+)/, '.'))
          : posix.join(folder, word);
      const argv = invocation.argv.slice(RUNNER.test(invocation.argv.slice(0, 2).join(' ')) ? 2 : 0);
      if (argv[0] === 'cd') folder = place(argv[1] ?? '.');
      else await inCommand({ ...invocation, argv }, folder, place);
    }
  };

  const inCommand = async (invocation: Invocation, cwd: string, place: (word: string) => string) => {
    const { argv } = invocation;
    const program = programOf(invocation);
    const flagged = argv.findIndex((word) => FOLDER_FLAG.test(word));
    const folder = flagged > 0 ? place(argv[flagged + 1] ?? '.') : cwd;
    const operands = argv.filter(
      (word, at) =>
        at > 0 &&
        !word.startsWith('-') &&
        !FOLDER_FLAG.test(argv[at - 1] ?? '') &&
        !VALUE_FLAG.test(argv[at - 1] ?? ''),
    );
    const [first = '', second = ''] = operands;
    if (argv[0]?.includes('/') && !argv[0].startsWith('/')) await inFile(place(argv[0]), cwd, false);
    if ((isShell(program) && inlineScript(invocation) === undefined) || INTERPRETER.test(program)) {
      const script = first === 'run' ? second : first || invocation.reads[0] || '';
      await inFile(
        place(argv.includes('-m') ? `${script.replaceAll('.', '/')}.py` : script),
        cwd,
        isShell(program) || /^(\.|source)$/.test(program),
      );
    }
    if (PACKAGE_MANAGER.test(program))
      await inPackage(folder, /^run(-script)?$/.test(first) ? second : first.replace(/^(t|tst)$/, 'test'));
    if (/^(npm-run-all|run-[sp])$/.test(program)) for (const name of operands) await inPackage(cwd, name);
    if (program === 'node' && argv.includes('--run')) await inPackage(cwd, first);
    if (Object.hasOwn(RECIPES, program))
      await inRecipes(folder, argv.includes('-f') ? [argv[argv.indexOf('-f') + 1] ?? ''] : (RECIPES[program] ?? []));
  };

  const inFile = async (path: string, cwd: string, asShell: boolean) => {
    if (depth > 0 && !TOOLING.test(path)) return;
    const text = found.files.has(path) || isTestFile(path, 'by-name') ? undefined : await consult(path);
    if (text === undefined) return;
    found.files.add(path);
    if (asShell || /^#!.*\b(ba|z|da)?sh\b/.test(text)) await inScript(text, cwd, posix.dirname(path));
  };

  const inRecipes = async (folder: string, names: string[]) => {
    for (const path of names.map((name) => posix.join(folder, name)).filter((path) => !found.files.has(path))) {
      const text = await consult(path);
      if (text === undefined) continue;
      // A name that is looked up first would take the real file's place, so it is protected before it exists.
      for (const name of names) found.files.add(posix.join(folder, name));
      for (const [, line = ''] of recipeOf(text).matchAll(/^\t[@+-]*(.+)/gm)) await inScript(line, folder, folder);
    }
  };

  const inPackage = async (folder: string, wanted: string) => {
    const path = posix.join(folder, 'package.json');
    const scripts = parsePackageJson(await consult(path))?.scripts ?? {};
    const names = Object.keys(scripts).filter((name) =>
      wanted.endsWith('*') ? name.startsWith(wanted.replace(/\*+$/, '')) : name === wanted,
    );
    const held = found.packages.get(path) ?? new Map<string, string | undefined>();
    for (const name of names
      .filter((name) => !isPlaceholderScript(String(scripts[name])))
      .flatMap((name) => [name, `pre${name}`, `post${name}`])) {
      if (held.has(name)) continue;
      found.packages.set(path, held.set(name, scripts[name]));
      await inShell(String(scripts[name] ?? ''), folder);
    }
  };

  for (const command of commands) await inShell(command, '.');
  return found;
}

/** The recipes of the targets that checks usually have. */
const recipeOf = (makefile: string): string =>
  makefile.match(/^(?:test|check|lint|ci|verify)[\w-]*\s*:.*\n(?:\t.*\n?)*/gm)?.join('\n') ?? '';
