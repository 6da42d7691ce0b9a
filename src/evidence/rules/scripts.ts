import { posix } from 'node:path';
import { isPlaceholderScript, parsePackageJson } from '../../config/ecosystems/files.ts';
import { isKelixPath } from '../../config/paths.ts';
import type { Repository } from '../../git/repository.ts';
import { type Invocation, inlineScript, isShell, programOf, readShell } from '../../policy/shell.ts';
import { isTestFile, kindOf } from './test-files.ts';
import { workspaceCall } from './workspaces.ts';

/** What the verify commands execute. Changing it would change the checks themselves. */
export interface CheckScripts {
  files: Set<string>;
  /** For each package.json, the scripts that are run, including pre and post scripts that do not exist yet. */
  packages: Map<string, Map<string, string | undefined>>;
  /** The programs that they start, and the folders that they start them in. */
  programs: Set<string>;
  folders: Set<string>;
  /** The paths and globs that they hand to a program which may run them. */
  operands: Set<string>;
  /** Those of `files` that may be the product: their output is looked at, or they are programs that get arguments. */
  examined: Set<string>;
  /** The files that a program's output is compared with. */
  expected: Set<string>;
}

export interface Files {
  read(path: string): Promise<string | undefined>;
  /** The folders of the packages below the root. */
  workspaces(): Promise<string[]>;
}

export const noScripts = (): CheckScripts => ({
  files: new Set(),
  packages: new Map(),
  programs: new Set(),
  folders: new Set(),
  operands: new Set(),
  examined: new Set(),
  expected: new Set(),
});

/** A commit's files, with those under .kelix/ taken from the owner's snapshot. */
export const filesOf = (repository: Repository, commit: string, snapshot = commit): Files => ({
  read: (path) => repository.read(isKelixPath(path) ? snapshot : commit, path),
  workspaces: async () =>
    [...(await repository.entries(commit, ['.'])).keys()]
      .filter((path) => path.endsWith('/package.json') && kindOf(path) === 'code')
      .map((path) => posix.dirname(path)),
});

const INTERPRETER = /^(\.|source|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|lua|Rscript|pwsh)$/;
const VALUE_FLAG = /^(-[roWX]|-[a-z]+o|--(require|import|loader))$/;
const RUNNER = /^((uv|poetry|pipenv) run|(bundle|pnpm|npm|yarn) exec)$/;
export const TOOLING =
  /^(\.?ci|scripts?|tools?|hack|tests?)\/|(^|[/_-])(check|lint|test|verify|validate|ci|accept|acceptance|smoke)s?([._-][^/]*)?$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const FOLDER_FLAG = /^(--prefix|-C|--dir|--cwd|--directory)$/;
const READER = /^([ef]?grep|rg|test|\[|ls|wc|cat|head|tail|find|git|echo|mkdir|rm)$/;
const RECIPES: Record<string, string[]> = {
  make: ['GNUmakefile', 'makefile', 'Makefile'],
  just: ['justfile', 'Justfile'],
  task: ['Taskfile.yml'],
  rake: ['Rakefile'],
};

/** Where a piece of shell runs. */
interface Scope {
  cwd: string;
  /** The folder of the file that holds it. */
  scriptFolder: string;
  /** A check script also runs the product that it tests, so of what it runs only tooling counts as part of the checks. */
  toolingOnly: boolean;
}

export async function findCheckScripts(commands: string[], files: Files): Promise<CheckScripts> {
  const finder = new ScriptFinder(files);
  for (const command of commands)
    await finder.searchShell(command, { cwd: '.', scriptFolder: '.', toolingOnly: false });
  return finder.found;
}

class ScriptFinder {
  readonly found = noScripts();
  readonly #files: Files;

  constructor(files: Files) {
    this.#files = files;
  }

  async searchShell(source: string, start: Scope): Promise<void> {
    let scope = start;
    const { invocations } = readShell(source);
    const examined = new Set(invocations.flatMap(({ piped, substituted }) => [...piped, ...substituted]));
    for (const invocation of invocations) {
      const argv = invocation.argv.slice(RUNNER.test(invocation.argv.slice(0, 2).join(' ')) ? 2 : 0);
      if (argv[0] === 'cd') scope = { ...scope, cwd: resolvePath(argv[1] ?? '.', scope) };
      else await this.#searchCommand({ ...invocation, argv }, scope, examined.has(invocation));
    }
  }

  async #read(path: string): Promise<string | undefined> {
    return isRepositoryFile(path) ? this.#files.read(path) : undefined;
  }

  async #searchCommand(invocation: Invocation, scope: Scope, isExamined: boolean): Promise<void> {
    const { programs, folders, operands, examined, expected } = this.found;
    const folder = folderOf(invocation, scope);
    const program = programOf(invocation);
    programs.add(program);
    folders.add(folder);
    for (const word of pathsGivenTo(invocation)) operands.add(resolvePath(word, scope));
    for (const word of comparedWithOutput(invocation)) expected.add(resolvePath(word, scope));
    for (const { word, asShell } of filesRunBy(invocation)) {
      if (isExamined || (!asShell && invocation.argv.at(-1) !== word)) examined.add(resolvePath(word, scope));
      await this.#searchFile(resolvePath(word, scope), asShell, scope);
    }
    for (const script of packageScriptsRunBy(invocation, folder, scope.cwd)) await this.#searchPackage(script, scope);
    await this.#searchWorkspaces(invocation, scope);
    await this.#searchRecipes(folder, invocation);
  }

  async #searchWorkspaces(invocation: Invocation, scope: Scope): Promise<void> {
    const call = workspaceCall(invocation);
    if (!call) return;
    for (const folder of await this.#files.workspaces()) {
      const name = parsePackageJson(await this.#read(`${folder}/package.json`))?.name;
      if (!call.selects(folder, name)) continue;
      for (const pattern of call.scripts) await this.#searchPackage({ folder, pattern }, scope);
    }
  }

  async #searchFile(path: string, asShell: boolean, { cwd, toolingOnly }: Scope): Promise<void> {
    if (toolingOnly && !TOOLING.test(path)) return;
    if (this.found.files.has(path) || isTestFile(path, 'by-name')) return;
    const text = await this.#read(path);
    if (text === undefined) return;
    this.found.files.add(path);
    if (asShell || /^#!.*\b(ba|z|da)?sh\b/.test(text))
      await this.searchShell(text, { cwd, scriptFolder: posix.dirname(path), toolingOnly: true });
  }

  async #searchRecipes(folder: string, invocation: Invocation): Promise<void> {
    const paths = recipeFilesOf(invocation).map((name) => posix.join(folder, name));
    for (const path of paths.filter((path) => !this.found.files.has(path))) {
      const text = await this.#read(path);
      if (text === undefined) continue;
      // A target that is not there yet is one that the task is to add.
      const targets = operandsOf(invocation).filter((word) => /^[\w-]+$/.test(word));
      if (targets.some((target) => !text.includes(target))) this.found.examined.add(path);
      // A name that is looked up first would be used instead of the real file, so it is protected before it exists.
      for (const other of paths) this.found.files.add(other);
      for (const [, line = ''] of recipeOf(text).matchAll(/^\t[@+-]*(.+)/gm))
        await this.searchShell(line, { cwd: folder, scriptFolder: folder, toolingOnly: true });
    }
  }

  async #searchPackage({ folder, pattern }: PackageScript, { toolingOnly }: Scope): Promise<void> {
    const path = posix.join(folder, 'package.json');
    const scripts = parsePackageJson(await this.#read(path))?.scripts ?? {};
    const known = this.found.packages.get(path) ?? new Map<string, string | undefined>();
    for (const name of matchScripts(scripts, pattern)) {
      if (known.has(name)) continue;
      this.found.packages.set(path, known.set(name, scripts[name]));
      await this.searchShell(String(scripts[name] ?? ''), { cwd: folder, scriptFolder: folder, toolingOnly });
    }
  }
}

const isRepositoryFile = (path: string): boolean => !/^(\/|\.$)|[$*\n]/.test(path);

/** "$(dirname "$0")/x.sh" and "$HERE/x.sh" are how a script names a file in its own folder. */
const resolvePath = (word: string, { cwd, scriptFolder }: Scope): string =>
  word.startsWith('$') ? posix.join(scriptFolder, word.replace(/^\$(\(.*\)|\{.*\}|\w+)/, '.')) : posix.join(cwd, word);

/** Where the command looks for its package.json or its recipes. */
function folderOf({ argv }: Invocation, scope: Scope): string {
  const flag = argv.findIndex((word) => FOLDER_FLAG.test(word));
  return flag > 0 ? resolvePath(argv[flag + 1] ?? '.', scope) : scope.cwd;
}

function operandsOf({ argv }: Invocation): string[] {
  const takesValue = (flag = '') => FOLDER_FLAG.test(flag) || VALUE_FLAG.test(flag);
  return argv.filter((word, at) => at > 0 && !word.startsWith('-') && !takesValue(argv[at - 1]));
}

/** A package manager's bare words are its own, such as the "test" of `npm test`. So is the first of Go's and Cargo's. */
function pathsGivenTo(invocation: Invocation): string[] {
  const program = programOf(invocation);
  if (READER.test(program)) return [];
  const hasOwnWords = PACKAGE_MANAGER.test(program) || /^(go|cargo|make|just|mvnw?|gradlew?|rake|deno)$/.test(program);
  return [...invocation.argv, ...invocation.reads]
    .filter((word) => !word.startsWith('-') && (!hasOwnWords || /[/.]/.test(word)))
    .map((word) => word.replace(/::.*|\/\.\.\.$/, ''));
}

const comparedWithOutput = (invocation: Invocation): string[] =>
  /^(diff|cmp)$/.test(programOf(invocation)) && invocation.piped.length + invocation.substituted.length > 0
    ? operandsOf(invocation)
    : [];

/** The program itself if it is given by a relative path, and the script that it interprets. */
function filesRunBy(invocation: Invocation): { word: string; asShell: boolean }[] {
  const [command = ''] = invocation.argv;
  const program = programOf(invocation);
  const files = command.includes('/') && !command.startsWith('/') ? [{ word: command, asShell: false }] : [];
  const onlyParses = /^(node (--check|-c)|ruby -c|perl -c|php -l|(ba)?sh -n)$/.test(`${program} ${invocation.argv[1]}`);
  if (onlyParses) return files;
  if ((isShell(program) && inlineScript(invocation) === undefined) || INTERPRETER.test(program))
    files.push({ word: interpretedFile(invocation), asShell: isShell(program) || /^(\.|source)$/.test(program) });
  return files;
}

function interpretedFile(invocation: Invocation): string {
  const [first = '', second = ''] = operandsOf(invocation);
  const script = first === 'run' ? second : first || invocation.reads[0] || '';
  return invocation.argv.includes('-m') ? `${script.replaceAll('.', '/')}.py` : script;
}

interface PackageScript {
  folder: string;
  /** A script's name, or the start of one followed by a star. */
  pattern: string;
}

function packageScriptsRunBy(invocation: Invocation, folder: string, cwd: string): PackageScript[] {
  const program = programOf(invocation);
  const operands = operandsOf(invocation);
  const [first = '', second = ''] = operands;
  if (PACKAGE_MANAGER.test(program))
    return [{ folder, pattern: /^run(-script)?$/.test(first) ? second : first.replace(/^(t|tst)$/, 'test') }];
  if (/^(npm-run-all|run-[sp])$/.test(program)) return operands.map((pattern) => ({ folder: cwd, pattern }));
  return program === 'node' && invocation.argv.includes('--run') ? [{ folder: cwd, pattern: first }] : [];
}

/** The names that match, each with the names of its pre and post scripts. */
const matchScripts = (scripts: Record<string, string>, pattern: string): string[] =>
  Object.keys(scripts)
    .filter((name) => (pattern.endsWith('*') ? name.startsWith(pattern.replace(/\*+$/, '')) : name === pattern))
    .filter((name) => !isPlaceholderScript(String(scripts[name])))
    .flatMap((name) => [name, `pre${name}`, `post${name}`]);

function recipeFilesOf(invocation: Invocation): string[] {
  const { argv } = invocation;
  const program = programOf(invocation);
  if (!Object.hasOwn(RECIPES, program)) return [];
  return argv.includes('-f') ? [argv[argv.indexOf('-f') + 1] ?? ''] : (RECIPES[program] ?? []);
}

/** The recipes of the targets that checks usually have. */
const recipeOf = (makefile: string): string =>
  makefile.match(/^(?:test|check|lint|ci|verify)[\w-]*\s*:.*\n(?:\t.*\n?)*/gm)?.join('\n') ?? '';
