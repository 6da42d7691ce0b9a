import { join } from 'node:path';
import { column } from '../config/ecosystems/table.ts';
import { isKelixPath } from '../config/paths.ts';
import { MB, namesIn, readIfThere } from '../util/files.ts';
import { matcher } from '../util/glob.ts';
import { splitZ } from './git.ts';
import { isFile, type Staging } from './staging.ts';

// What becomes of the files that an ignore rule hides. Paths start at the repository's top.

const OUTPUT = ['build', 'dist', 'out', 'target', 'coverage', 'htmlcov', '.next', '.nuxt', '.svelte-kit', '.output'];

/** With Kelix's own rules, these find what is no work even if the agent commits it. */
export const NEVER_WORK = [...OUTPUT.map((name) => `/${name}/`), 'node_modules/', '.cache/'];

const PASSING =
  /\.(log|map|pid|lock|tmp|bak|orig|d)$|(^|\/)(tmp|logs?|\.?cache)\/|^\.(aider|claude|codex|gemini|kiro|opencode)/;
const MOST_NAMED = 20;

interface Request {
  agentsIndex: string;
  /** A file with the ignore rules for what is never work. */
  neverWork: string;
  fromRoot: (path: string) => string;
}

/**
 * Has the agent's own index decide on ignored files, as `git add -f` and `git rm --cached` would. Gives the new text
 * files that stay out.
 */
export async function followAgentsIndex(staging: Staging, { agentsIndex, neverWork, fromRoot }: Request) {
  const { top, git } = staging;
  const list = async (...flags: string[]) =>
    splitZ((await git(['ls-files', '-z', ...flags])).text).filter((path) => !isKelixPath(fromRoot(path)));
  const tracked = await list('--cached', '--ignored', '--exclude-standard');
  // A nested repository is listed as a folder.
  const others = (await list('--others', `--exclude-from=${neverWork}`)).filter((path) => !path.endsWith('/'));
  if (tracked.length + others.length === 0) return [];
  const wanted = await pathsIn(staging, agentsIndex);
  const update = (flag: string, paths: string[]) =>
    paths.length && git(['update-index', flag, '-z', '--stdin'], { input: paths.join('\0') });
  await update('--force-remove', wanted.size ? tracked.filter((path) => !wanted.has(path)) : []);
  await update(
    '--add',
    others.filter((path) => wanted.has(path)),
  );
  const named: string[] = [];
  for (const path of others)
    if (named.length < MOST_NAMED && !wanted.has(path) && !PASSING.test(path) && mayBeWork(top, path)) named.push(path);
  return named.map((path) => ({ path: fromRoot(path), text: readIfThere(join(top, path)) ?? '' }));
}

async function pathsIn({ git }: Staging, index: string): Promise<Set<string>> {
  if (!isFile(index)) return new Set();
  const { code, text } = await git(['ls-files', '-z'], { env: { GIT_INDEX_FILE: index }, accept: [128] });
  return new Set(code ? [] : splitZ(text));
}

const isManifest = matcher(column('manifests'));

/** A package in a subfolder has a build folder of its own. */
function mayBeWork(top: string, path: string): boolean {
  const parts = path.split('/');
  const isOutput = (name: string, at: number) =>
    at > 0 && OUTPUT.includes(name) && namesIn(join(top, ...parts.slice(0, at))).some(isManifest);
  if (parts.slice(0, -1).some(isOutput) || !isFile(join(top, path), MB)) return false;
  return readIfThere(join(top, path))?.includes('\0') === false;
}
