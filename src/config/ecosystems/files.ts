import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { namesIn, parseJson, readLinked } from '../../util/files.ts';
import { normalised } from '../../util/text.ts';
import { topOf } from '../paths.ts';

/** A project's files, in the checkout or in a worktree. Paths start at its root. */
export interface ProjectFiles {
  has(path: string): boolean;
  /** Empty if there is no such file. */
  read(path: string): string;
  list(folder: string): string[];
  /** Whether it or a folder above it has this file, as a workspace has its lockfile. */
  inherits(name: string): boolean;
}

export function projectAt(root: string, top = topOf(root)): ProjectFiles {
  const inherits = (name: string, folder = root): boolean =>
    existsSync(join(folder, name)) || (folder !== top && inherits(name, dirname(folder)));
  return {
    has: (path) => existsSync(join(root, path)),
    read: (path) => normalised(readLinked(top, relative(top, join(root, path))) ?? ''),
    list: (folder) => namesIn(join(root, folder)),
    inherits,
  };
}

export interface PackageJson {
  name?: string;
  scripts?: Record<string, string>;
  dependencies?: object;
  devDependencies?: object;
  workspaces?: unknown;
  packageManager?: string;
}

export const parsePackageJson = (text: string | undefined): PackageJson | undefined =>
  parseJson(normalised(text ?? ''));

export const isPlaceholderScript = (script: string): boolean => script.includes('Error: no test specified');

export const scriptsOf = (project: ProjectFiles, folder = '.') =>
  parsePackageJson(project.read(`${folder}/package.json`))?.scripts ?? {};
