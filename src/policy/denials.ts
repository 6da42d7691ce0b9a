import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { CREDENTIAL_FILES } from '../secrets/files.ts';
import { isWithin } from '../util/files.ts';
import { matcher } from '../util/glob.ts';
import { oneLine } from '../util/text.ts';
import type { Invocation } from './shell.ts';
import { inlineScript, isShell, operandsOf, programOf } from './shell.ts';

interface Scene {
  /** Where an earlier `cd` went, if that is known. */
  cwd: string | undefined;
  readable: string[];
}

const INTERPRETER = /^(python[\d.]*|node|deno|bun|perl|ruby|php|pwsh)$/;
const PUBLISHERS: [program: RegExp, verb: RegExp][] = [
  [
    /^(npm|pnpm|yarn|bun|cargo|poetry|uv|flit|hatch|pdm|maturin|lerna|changeset|deno|jsr|vsce|gradlew?)$/,
    /^((un)?publish|pub)$/,
  ],
  [/^(twine|setup\.py)$/, /^upload$/],
  [/^(gem|nuget|dotnet|docker|podman|helm)$/, /^push$/],
  [/^mvnw?$/, /^deploy$/],
];
const OTHER_VERB = /^(run|run-script|test|install|i|add|remove|view|info|help|search|build|init|new)$/;
const RUNNER =
  /^(?:(?:uv|poetry|pipenv|pipx) run|(?:npm|pnpm|yarn|bundle) (?:exec|dlx)|uvx|bunx|corepack|python[\d.]*)$/;

/** The rules that hold in every project. */
export function builtInDenial(invocation: Invocation, scene: Scene): string | undefined {
  const { argv } = invocation;
  const program = programOf(invocation);
  if (/^(sudo|doas|su|pkexec)$/.test(program)) return `it uses ${program}`;
  if (runsDownload(invocation)) return 'it runs a download as code';
  if (publishes(argv)) return 'it publishes a package';
  const hitsEverything = () => operandsOf(argv).some((word) => isEverything(word, scene.cwd));
  if (program === 'rm' && argv.some((word) => /^(-[a-z]*r|--recursive$)/i.test(word)) && hitsEverything())
    return 'it deletes / or the home folder';
  if (program === 'chmod' && argv.some((word) => /^(0*777|(a|ugo)?[+=]rwx)$/i.test(word)) && hitsEverything())
    return 'it opens / or the home folder to everyone';
  if (program === 'gh' && argv[1] === 'auth' && argv.some((word) => /^(token|setup-git|-t|--show-token)$/.test(word)))
    return "it reads or sets up gh's credentials";
  const file = namedFiles(invocation).find((word) => isCredentialFile(word, scene));
  return (
    (program === 'git' ? gitDenial(argv) : undefined) ?? (file && `it reads the credential file ${oneLine(file, 80)}`)
  );
}

function runsDownload(invocation: Invocation): boolean {
  const isDownload = (one: Invocation) => /^(curl|wget|fetch|aria2c|https?)$/.test(programOf(one));
  const isEvaluator = (one: Invocation) =>
    isShell(programOf(one)) || INTERPRETER.test(programOf(one)) || /^(source|\.|eval)$/.test(programOf(one));
  const runsInput = (one: Invocation) =>
    isEvaluator(one) &&
    (/^(\/dev\/stdin|\$\(cat\))?$/.test(operandsOf(one.argv)[0] ?? '') ||
      one.argv[1] === '-' ||
      (isShell(programOf(one)) && one.argv.some((word) => /^-[a-z]*s[a-z]*$/.test(word))));
  const { argv, piped, substituted } = invocation;
  if (isDownload(invocation)) return substituted.some(runsInput);
  if (piped.some(isDownload) && runsInput(invocation)) return true;
  const code = isEvaluator(invocation) ? (inlineScript(invocation) ?? operandsOf(argv)[0]) : argv[0];
  return (
    substituted.some(isDownload) &&
    (programOf(invocation) === 'eval' || runsInput(invocation) || /[$<]\(|`/.test(code ?? ''))
  );
}

function publishes(argv: string[]): boolean {
  const program = programOf({ argv }).replace(/(?<=.)@.*/, '');
  const operands = operandsOf(argv);
  if (RUNNER.test(program) || RUNNER.test(`${program} ${operands[0]}`))
    return publishes(operands.slice(RUNNER.test(program) ? 0 : 1));
  const verb = PUBLISHERS.find(([name]) => name.test(program))?.[1];
  const at = verb ? operands.findIndex((word) => verb.test(word)) : -1;
  return (
    at >= 0 &&
    !argv.includes('--help') &&
    (program.startsWith('mvn') || !operands.slice(0, at).some((word) => OTHER_VERB.test(word)))
  );
}

function gitVerbAt(argv: string[]): number {
  let at = 1;
  while (argv[at]?.startsWith('-'))
    at += /^(-[cC]|--(git-dir|work-tree|namespace|config-env))$/.test(argv[at] ?? '') ? 2 : 1;
  return at;
}

function gitDenial(argv: string[]): string | undefined {
  const at = gitVerbAt(argv);
  const [verb = '', ...rest] = argv.slice(at);
  const setsHelper = (words: string[]) => words.some((word) => /^credential\./i.test(word));
  const configures = verb === 'config' && setsHelper(rest) && !rest.some((word) => /^(--)?get/.test(word));
  if (configures || setsHelper(argv.slice(1, at)) || /^credential/.test(verb))
    return "it uses or configures git's credential helper";
  if (verb !== 'push') return undefined;
  const words = rest.filter((_, index) => !/^(-o|--push-option)$/.test(rest[index - 1] ?? ''));
  if (words.some((word) => /^(-[a-zA-Z]*f[a-zA-Z]*$|--force|--mirror$|\+)/.test(word))) return 'it is a force push';
  const targets = words.filter((word) => !word.startsWith('-')).slice(1);
  const isMain = (refspec: string) => /(^|:)((refs\/)?heads\/)?(main|master|\*)$/.test(refspec);
  return targets.some(isMain) || words.some((word) => /^--(all|branches)$/.test(word))
    ? 'it pushes to main or master'
    : undefined;
}

/** A word as a full path, if it can be told without running anything. */
export function placeOf(word: string, cwd: string | undefined): string | undefined {
  const path = word
    .replace(/^(~[\w-]*|\$HOME\b|\$\{HOME(:?[?-][^}]*)?\}|\/(home|Users)\/[^/]+|\/root)(?=\/|$)/, () => homedir())
    .replace(/^\$\{?XDG_CONFIG_HOME\}?/, () => join(homedir(), '.config'));
  return isAbsolute(path) || cwd ? resolve(cwd ?? '/', path) : undefined;
}

function isEverything(word: string, cwd: string | undefined): boolean {
  const path = placeOf(word, cwd)?.replace(/\/(\.?\*+|\{[*.,]+\})$/, '');
  return path !== undefined && (path === '' || path === '/' || path === '/home' || isWithin(path, homedir()));
}

export function isCredentialFile(word: string, { cwd, readable }: Scene): boolean {
  // Climbing out of the worktree into a dot folder is taken for a way to the home folder.
  const path = placeOf(cwd ? word : word.replace(/^(\.\.\/)+(?=\.[a-z])/, '~/'), cwd);
  if (!path || path.endsWith('.pub') || readable.some((exception) => isWithin(exception, path))) return false;
  const folders = (file: string) => path.split('/').slice(1, file.split('/').length).join('/');
  const reaches = (file: string) =>
    isWithin(file, path) || (/[*?]/.test(path) && path.includes('/.') && matcher([folders(file)])(file.slice(1)));
  return CREDENTIAL_FILES.some((file) => reaches(join(homedir(), file)));
}

/** Words that a program takes as text: a commit message, a search pattern. */
export function quotedWords(invocation: Invocation): string[] {
  const { argv } = invocation;
  const valuesOf = (flag: RegExp) =>
    argv.filter(
      (word, at) => flag.test(argv[at - 1] ?? '') || (word.includes('=') && flag.test(word.split('=')[0] ?? '')),
    );
  const program = programOf(invocation);
  const searches = /^([ef]?grep|rg|ag|ack)$/.test(program);
  if (program === 'git' && argv[gitVerbAt(argv)] === 'grep')
    return quotedWords({ ...invocation, argv: argv.slice(gitVerbAt(argv)) });
  if (program === 'git' || program === 'gh') return valuesOf(/^(-[a-z]*m|--(message|grep|title|body)|-[SG])$/);
  if (!searches || argv.includes('-f')) return [];
  return argv.includes('-e') ? valuesOf(/^-e$/) : operandsOf(argv).slice(0, 1);
}

function namedFiles(invocation: Invocation): string[] {
  const { argv, reads, piped, words } = invocation;
  const program = programOf(invocation);
  if (/^(echo|printf|cd|ls|test|\[|stat|mkdir)$/.test(program) || inlineScript(invocation) !== undefined) return reads;
  const quoted = quotedWords(invocation);
  const given = [
    ...argv.slice(1).filter((word) => !quoted.includes(word)),
    ...(words[0] === 'xargs' ? piped.flatMap((earlier) => earlier.argv) : []),
  ];
  return [...reads, ...given.flatMap((word) => word.split(INTERPRETER.test(program) ? /[\s'"(),=]+/ : /[=@]/))];
}
