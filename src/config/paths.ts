import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { KelixError } from '../util/errors.ts';
import { hash } from '../util/text.ts';

/** Where things are, from the root of a checkout or worktree. */
export const PATHS = {
  kelix: '.kelix',
  config: '.kelix/kelix.toml',
  fleet: '.kelix/fleet.toml',
  backlog: '.kelix/backlog.md',
  roadmap: '.kelix/roadmap.md',
  state: '.kelix/STATE.md',
  phases: '.kelix/phases',
  prompts: '.kelix/prompts',
  skills: '.kelix/skills',
  memoryFolder: '.kelix/memory',
  memory: '.kelix/memory/project.md',
  episodes: '.kelix/memory/episodes.jsonl',
  metrics: '.kelix/memory/loop-metrics.json',
  mailbox: '.kelix/fleet/mailbox',
  runs: '.kelix/runs',
  stop: '.kelix/STOP',
} as const;

/** Ignore rules, from within .kelix/, for what the runner writes and git never holds. */
export const RUNTIME_RULES = [
  '/runs/',
  '/worktrees/',
  '/fleet/',
  '/STOP',
  '/shell-audit.log',
  '/memory/*.json',
  '/memory/*.jsonl',
  '/memory/diagnosis-*.md',
];

export const isRuntimePath = (path: string): boolean =>
  /^\.kelix\/((runs|worktrees|fleet)\/|STOP$|shell-audit\.log$|memory\/([^/]*\.jsonl?|diagnosis-[^/]*\.md)$)/.test(
    path,
  );

export const isKelixPath = (path: string): boolean => path === '.kelix' || path.startsWith('.kelix/');

/** The nearest folder around `start` that has Kelix's files, within its repository. Without one, the repository's top. */
export function findRoot(start: string): string {
  if (!statSync(start, { throwIfNoEntry: false })?.isDirectory())
    throw new KelixError(`--path ${start} is not a folder. Name one that exists.`);
  const real = realpathSync(start);
  const top = upTo(real, ['.git']);
  if (!top) return upTo(real, [PATHS.kelix]) ?? real;
  return upTo(real, ['.git', PATHS.config, PATHS.backlog]) ?? top;
}

/** The top of the repository that a project is in, or is a folder of. */
export const topOf = (root: string): string => upTo(root, ['.git']) ?? root;

function upTo(folder: string, names: string[]): string | undefined {
  if (names.some((name) => existsSync(join(folder, name)))) return folder;
  return dirname(folder) === folder ? undefined : upTo(dirname(folder), names);
}

export const runFolder = (root: string, runId: string): string => join(root, PATHS.runs, runId);

/** The owner's decisions for a phase. */
export const phaseContextPath = (phase: string): string => `${PATHS.phases}/${phase}/CONTEXT.md`;

export const numbered = (iteration: number): string => String(iteration).padStart(3, '0');

export function stateHome(): string {
  const configured = process.env.XDG_STATE_HOME;
  return join(configured && isAbsolute(configured) ? configured : join(homedir(), '.local/state'), 'kelix');
}

/** Holds this checkout's run repositories and worktrees. */
export const stateFolder = (root: string): string =>
  join(stateHome(), `${basename(root).replace(/[^\w.-]/g, '_')}-${hash(root)}`);

/** Where the checks' sandbox shows the checkout, since its own path there shows a worktree. */
export const secondPathOf = (root: string): string => join(stateFolder(root), 'checkout', folderNameOf(root));

/** What a worktree's folder is called too, since some tools take a project's name from that. */
export const folderNameOf = (root: string): string => basename(topOf(root)) || 'root';

/** The files that the runner generates. An agent's version of one is read, and never kept. */
export const isGeneratedPath = (path: string, planFile: string): boolean => path === planFile || path === PATHS.state;

/** Whether a path is Kelix's text, and so no part of a task's work. */
export const isRecordPath = (path: string, planFile: string): boolean => isKelixPath(path) || path === planFile;

/** A path from the config: `~` is the home folder, and a relative one starts at the root. */
export const configuredPath = (root: string, path: string): string =>
  resolve(
    root,
    path.replace(/^(~|\$HOME)(?=\/|$)/, () => homedir()),
  );
