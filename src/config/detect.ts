import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson, readIfThere } from '../util/files.ts';
import { normalised } from '../util/text.ts';

interface PackageJson {
  scripts?: Record<string, string>;
  dependencies?: object;
  devDependencies?: object;
}

export const parsePackageJson = (text: string | undefined): PackageJson | undefined =>
  parseJson(normalised(text ?? ''));

export const isPlaceholderScript = (script: string): boolean => script.includes('Error: no test specified');

/** The commands that install the dependencies of the project in this folder. */
export function detectSetup(root: string): string[] {
  const has = (name: string) => existsSync(join(root, name));
  const commands: string[] = [];
  const manifest = parsePackageJson(readIfThere(join(root, 'package.json')));
  if (has('pnpm-lock.yaml')) commands.push('pnpm install --frozen-lockfile');
  else if (has('yarn.lock'))
    commands.push(has('.yarnrc.yml') ? 'yarn install --immutable' : 'yarn install --frozen-lockfile');
  else if (has('package-lock.json') || has('npm-shrinkwrap.json')) commands.push('npm ci');
  else if (Object.keys({ ...manifest?.dependencies, ...manifest?.devDependencies }).length)
    commands.push('npm install --no-package-lock');
  if (has('uv.lock')) commands.push('uv sync --frozen');
  if (has('Cargo.lock')) commands.push('cargo fetch --locked');
  if (has('go.sum')) commands.push('go mod download');
  return commands;
}

/** The project's own test commands, and the build caches that they would otherwise rebuild each time. */
export function detectVerify(root: string): { commands: string[]; keep: string[] } {
  const project: Project = {
    has: (name) => existsSync(join(root, name)),
    read: (name) => readIfThere(join(root, name)) ?? '',
  };
  const commands = [...detectNodeTests(project), ...detectPythonTests(project)];
  if (project.has('Cargo.toml')) commands.push('cargo test');
  if (project.has('go.mod')) commands.push('go test ./...');
  const target = ['test', 'check'].find((name) => new RegExp(`^${name}\\s*:`, 'm').test(project.read('Makefile')));
  if (target && commands.length === 0) commands.push(`make ${target}`);
  return { commands, keep: project.has('Cargo.toml') ? ['target'] : [] };
}

interface Project {
  has: (name: string) => boolean;
  read: (name: string) => string;
}

function detectNodeTests({ has, read }: Project): string[] {
  const test = parsePackageJson(read('package.json'))?.scripts?.test;
  if (typeof test !== 'string' || isPlaceholderScript(test)) return [];
  if (has('pnpm-lock.yaml')) return ['pnpm test'];
  return [has('yarn.lock') ? 'yarn test' : 'npm test'];
}

function detectPythonTests({ has, read }: Project): string[] {
  if (has('uv.lock')) return ['uv run pytest'];
  const usesPytest =
    ['pyproject.toml', 'pytest.ini', 'setup.py', 'conftest.py', 'tox.ini'].some(has) ||
    /^pytest/m.test(read('requirements.txt'));
  if (!usesPytest) return [];
  // As a module, so that the worktree's code comes before an editable install of the owner's.
  return [has('src') ? 'PYTHONPATH=src python3 -m pytest' : 'python3 -m pytest'];
}
