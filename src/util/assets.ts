import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesUnder } from './files.ts';

/** Set by the build, so that the one bundled file needs nothing beside it. */
declare const BUNDLED_ASSETS: string | undefined;

const FOLDERS = ['.kelix-template', 'integrations', 'assets'];
let loaded: Record<string, string> | undefined;

/** A file that ships with Kelix, by its path from the project's root. */
export function asset(path: string): string {
  const text = allAssets()[path];
  if (text === undefined) throw new Error(`${path} is not among the bundled files`);
  return text;
}

/** The shipped files below a folder, as [path within the folder, text]. */
export function assetsUnder(folder: string): [string, string][] {
  return Object.entries(allAssets())
    .filter(([path]) => path.startsWith(`${folder}/`))
    .map(([path, text]) => [path.slice(folder.length + 1), text]);
}

export function readAssetsFromDisk(): Record<string, string> {
  const root = join(import.meta.dirname, '../..');
  const paths = FOLDERS.filter((folder) => existsSync(join(root, folder))).flatMap((folder) =>
    filesUnder(root, folder),
  );
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(root, path), 'utf8')]));
}

function allAssets(): Record<string, string> {
  loaded ??=
    typeof BUNDLED_ASSETS === 'string' ? (JSON.parse(BUNDLED_ASSETS) as Record<string, string>) : readAssetsFromDisk();
  return loaded;
}
