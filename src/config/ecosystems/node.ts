import { findExecutable } from '../../util/files.ts';
import { isPlaceholderScript, type ProjectFiles, parsePackageJson } from './files.ts';
import { lintScripts } from './linters.ts';

// What the rows of npm, pnpm, Yarn and Bun have to work out.

const manifestOf = (project: ProjectFiles, path = 'package.json') => parsePackageJson(project.read(path)) ?? {};

export function uses(project: ProjectFiles, manager: string, ...lockfiles: string[]): boolean {
  if (!project.has('package.json')) return false;
  const pinned = /^\w+/.exec(String(manifestOf(project).packageManager ?? ''))?.[0];
  return pinned ? pinned === manager : lockfiles.some((name) => project.inherits(name));
}

/** Node brings Corepack, which fetches the pinned version of a manager that is not installed. */
export const programFor = (manager: string): string =>
  !findExecutable(manager) && findExecutable('corepack') ? `corepack ${manager}` : manager;

export const isBerry = (project: ProjectFiles): boolean =>
  project.inherits('.yarnrc.yml') || /^yarn@(?!1\.)/.test(String(manifestOf(project).packageManager));

/** How a package manager runs a script: the project's own, and that of each package of its workspace. */
export interface Manager {
  program: string;
  inPackages(script: string): string;
}

export function testScript(project: ProjectFiles, { program, inPackages }: Manager): string[] {
  const hasTests = (path?: string) => {
    const test = manifestOf(project, path).scripts?.test;
    return typeof test === 'string' && !isPlaceholderScript(test);
  };
  // `bun test` is Bun's own runner.
  if (hasTests()) return [`${program} ${program === 'bun' ? 'run ' : ''}test`];
  return packagesOf(project).some((folder) => hasTests(`${folder}/package.json`)) ? [inPackages('test')] : [];
}

export function linterScripts(project: ProjectFiles, { program, inPackages }: Manager): string[] {
  const own = lintScripts(project).map((name) => `${program} run ${name}`);
  return own.length
    ? own
    : [...new Set(packagesOf(project).flatMap((folder) => lintScripts(project, folder)))].map(inPackages);
}

export const NPM: Manager = { program: 'npm', inPackages: (script) => `npm run ${script} --workspaces --if-present` };
export const BUN: Manager = { program: 'bun', inPackages: (script) => `bun run --filter '*' ${script}` };

export function pnpm(): Manager {
  const program = programFor('pnpm');
  return { program, inPackages: (script) => `${program} -r run ${script}` };
}

/** Yarn 1 has no command that passes over a package without the script. */
export function yarn(project: ProjectFiles): Manager {
  const program = programFor('yarn');
  return {
    program,
    inPackages: isBerry(project) ? (script) => `${program} workspaces foreach -A run ${script}` : NPM.inPackages,
  };
}

function packagesOf(project: ProjectFiles): string[] {
  const listed = JSON.stringify(manifestOf(project).workspaces ?? '') + project.read('pnpm-workspace.yaml');
  const below = (folder: string, depth: number): string[] =>
    depth === 0 ? [folder] : project.list(folder).flatMap((name) => below(`${folder}/${name}`, depth - 1));
  return (listed.match(/[\w@*][\w@./*-]*/g) ?? []).flatMap((glob) => {
    const [start = '', rest = ''] = /^(.*?)\/?([^/]*\*.*)?$/.exec(glob)?.slice(1) ?? [];
    const depths = rest.includes('**') ? [1, 2] : [rest ? rest.split('/').length : 0];
    return depths.flatMap((depth) => below(start || '.', depth));
  });
}

export function needsInstall(project: ProjectFiles): boolean {
  const { dependencies, devDependencies, workspaces } = manifestOf(project);
  return Boolean(Object.keys({ ...dependencies, ...devDependencies }).length || workspaces || hooksOf(project).length);
}

const HOOKS = ['preinstall', 'install', 'postinstall', 'prepublish', 'preprepare', 'prepare', 'postprepare'];

const hooksOf = (project: ProjectFiles, path?: string): string[] =>
  HOOKS.filter((name) => manifestOf(project, path).scripts?.[name]);

/** The commands that an install runs, for finding the files that they name. */
export const hookScripts = (project: ProjectFiles): string[] =>
  hooksOf(project).map((name) => String(manifestOf(project).scripts?.[name]));

/** Runs the project's own install hooks. Only an install knows how to build its other packages, or native code. */
export function rerunHooks(project: ProjectFiles, install: string, manifests: string[]): string | undefined {
  const packages = manifests.filter((path) => /(^|\/)package\.json$/.test(path));
  const texts = packages.map(project.read).join('\n');
  const isWorkspace = /"workspaces"|"link:/.test(texts) || project.inherits('pnpm-workspace.yaml');
  const buildsOthers = isWorkspace && packages.some((path) => path !== 'package.json' && hooksOf(project, path).length);
  const copiesOthers = /"file:(?![^"]*\.t(ar\.)?gz")|"injected"/.test(texts);
  if (buildsOthers || copiesOthers || project.has('binding.gyp')) return undefined;
  if (/ignore-scripts(?!\s*=\s*false)/.test(`${install}\n${project.read('.npmrc')}`)) return '';
  const [manager = 'npm'] = /^(corepack )?\w+/.exec(install) ?? [];
  const hooks = hooksOf(project);
  // Yarn 2 and later has no prepare hook. The others run a script's pre and post scripts with it.
  const own =
    manager.endsWith('yarn') && isBerry(project)
      ? hooks.filter((name) => name.endsWith('install'))
      : hooks.filter((name) => !/^(pre|post)/.test(name) || !hooks.includes(name.replace(/^(pre|post)/, '')));
  return own.map((name) => `${manager} run ${name}`).join(' && ');
}
