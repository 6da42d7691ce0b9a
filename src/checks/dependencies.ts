import fs from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { detectSetup, parsePackageJson } from '../config/detect.ts';
import type { Config } from '../config/schema.ts';
import { splitZ } from '../git/git.ts';
import type { Worktree } from '../git/worktree.ts';
import type { Log } from '../process/log.ts';
import { type Launcher, runShell, type ShellResult } from '../sandbox/launcher.ts';
import { isWithin, readUntrusted, remove } from '../util/files.ts';
import { matcher } from '../util/glob.ts';

const MANIFESTS = [
  ...[
    'package.json',
    'package-lock.json',
    'npm-shrinkwrap.json',
    'pnpm-*.yaml',
    'yarn.lock',
    'bun.lock*',
    '.npmrc',
    '.yarnrc*',
    '.pnpmfile.cjs',
  ],
  ...['pyproject.toml', 'uv.lock', 'uv.toml', 'poetry.lock', 'Pipfile*', 'requirements*.txt', 'setup.py', 'setup.cfg'],
  ...[
    'Cargo.toml',
    'Cargo.lock',
    'go.mod',
    'go.sum',
    'Gemfile*',
    'composer.*',
    'mix.exs',
    'mix.lock',
    'pom.xml',
    '*.gradle*',
  ],
].map((name) => `:(top,glob)**/${name}`);

export const setupSchema = z.object({
  /** Detected from the lockfile if absent. */
  commands: z.array(z.string()).optional(),
  copy: z.array(z.string()),
  keep: z.array(z.string()),
  timeoutSeconds: z.number(),
  /** Registry credentials are passed on while the manifests are those of this commit. */
  ownersCommit: z.string(),
});

export type Setup = z.infer<typeof setupSchema>;

export const setupOf = ({ worktree, verify }: Config, ownersCommit: string): Setup => ({
  commands: worktree.setup,
  copy: worktree.copy,
  keep: verify.keep,
  timeoutSeconds: verify.timeout_seconds,
  ownersCommit,
});

/** What a worktree needs beyond its tracked files: the output of `[worktree] setup`, and the files of `copy`. */
export class Dependencies {
  readonly #launcher: Launcher;
  readonly #worktree: Worktree;
  #installedFor: string | undefined;
  #commands = '';
  /** Every path that setup or copy made, with a stamp that changes when the file does. */
  #made = new Map<string, string>();

  constructor(launcher: Launcher, worktree: Worktree) {
    this.#launcher = launcher;
    this.#worktree = worktree;
  }

  /**
   * Runs setup on the files that are checked out, unless it has run for these manifests, and then undoes what it did
   * to tracked files. Returns the command that failed, if one did.
   */
  async install(
    { head, tree, setup }: { head: string; tree: string; setup: Setup },
    output: { log: Log; signal: AbortSignal },
  ): Promise<ShellResult | undefined> {
    const commands = setup.commands ?? detectSetup(this.#worktree.path);
    const last = this.#commands === commands.join('\n') ? this.#installedFor : undefined;
    if (last && !(await this.#manifestsDiffer(last, tree, commands))) return undefined;
    this.forget();
    await this.sweep(setup.keep);
    await this.#copy(setup.copy);
    const registries = !(await this.#manifestsDiffer(setup.ownersCommit, tree, commands));
    const { path: cwd, writable } = this.#worktree;
    const where = { ...output, cwd, writable, registries, timeoutSeconds: setup.timeoutSeconds };
    let failed: ShellResult | undefined;
    for (const command of commands) {
      const result = await runShell(this.#launcher, command, where);
      if (result.exitCode === 0) continue;
      failed = result;
      break;
    }
    const made = await this.#worktree.untracked();
    this.#worktree.exclude(made);
    const isKept = matcher(setup.keep);
    for (const path of made) this.#record(path, isKept);
    this.#commands = commands.join('\n');
    this.#installedFor = failed ? undefined : tree;
    await this.#worktree.checkout(head, tree);
    return failed;
  }

  /** The commit whose files the last setup saw. */
  get installedFor(): string | undefined {
    return this.#installedFor;
  }

  forget(): void {
    this.#installedFor = undefined;
    this.#made.clear();
  }

  /** Deletes every untracked path that setup did not make. If one that it did make has changed, setup has to run again. */
  async sweep(keep: string[]): Promise<void> {
    const isKept = keep.length ? matcher(keep) : undefined;
    for (const path of await this.#worktree.untracked()) this.#sweep(path, isKept);
    for (const [path, stamp] of this.#made) {
      if (stampOf(this.#full(path)) !== stamp) return this.forget();
    }
  }

  async #manifestsDiffer(from: string, to: string, commands: string[]): Promise<boolean> {
    if (commands.length === 0) return false;
    const scripts = parsePackageJson(readUntrusted(this.#worktree.path, 'package.json'))?.scripts ?? {};
    const hooks = ['preinstall', 'install', 'postinstall', 'prepare'].map((name) => String(scripts[name] ?? ''));
    // A file that a setup command or an install hook names, such as its own script, counts as a manifest.
    const named = [...commands, ...hooks]
      .flatMap((command) => command.match(/[\w.-][\w./-]*/g) ?? [])
      .filter((word) => !word.includes('..') && fs.statSync(this.#full(word), { throwIfNoEntry: false })?.isFile());
    const pathspecs = [...MANIFESTS, ...named.map((word) => `:(top,literal)${word.replace(/^\.\//, '')}`)];
    return (await this.#worktree.repository.changedPaths(from, to, pathspecs)).length > 0;
  }

  #full(path: string): string {
    return join(this.#worktree.path, path);
  }

  #children(path: string): string[] {
    const isFolder = fs.lstatSync(this.#full(path), { throwIfNoEntry: false })?.isDirectory();
    return isFolder ? fs.readdirSync(this.#full(path)).map((name) => `${path}/${name}`) : [];
  }

  #record(path: string, isKept: (path: string) => boolean): void {
    if (isKept(path)) return;
    const stamp = stampOf(this.#full(path));
    this.#made.set(path, stamp);
    if (stamp === FOLDER) for (const child of this.#children(path)) this.#record(child, isKept);
  }

  /** True if anything at or below the path stays. */
  #sweep(path: string, isKept: ((path: string) => boolean) | undefined): boolean {
    if (isKept?.(path)) return true;
    const made = this.#made.get(path);
    const mayHoldKept = made === FOLDER || (!made && isKept !== undefined);
    const stays = mayHoldKept && this.#children(path).filter((child) => this.#sweep(child, isKept)).length > 0;
    if (!made && !stays) remove(this.#full(path));
    return stays || made !== undefined;
  }

  async #copy(copy: string[]): Promise<void> {
    if (copy.length === 0) return;
    const { source } = this.#worktree.repository;
    const { text } = await source.git([
      'ls-files',
      '-z',
      '--others',
      '--',
      ...copy.flatMap((glob) => [`:(glob)${glob}`, `:(glob)${glob.replace(/\/$/, '')}/**`]),
    ]);
    const root = fs.realpathSync(this.#worktree.path);
    for (const path of splitZ(text)) {
      const target = join(root, path);
      let folder = dirname(target);
      while (!fs.existsSync(folder)) folder = dirname(folder);
      // A candidate may have put a link or a tracked file where the copy goes.
      if (!isWithin(root, fs.realpathSync(folder)) || fs.lstatSync(target, { throwIfNoEntry: false })) continue;
      const from = join(source.root, path);
      const leadsOut = !fs.existsSync(from) ? false : !isWithin(source.root, fs.realpathSync(from));
      fs.cpSync(from, target, { recursive: true, ...(leadsOut ? { dereference: true } : { verbatimSymlinks: true }) });
    }
  }
}

const FOLDER = 'folder';

function stampOf(path: string): string {
  try {
    const stat = fs.lstatSync(path);
    return stat.isDirectory() ? FOLDER : `${stat.size} ${stat.mtimeMs} ${stat.mode}`;
  } catch {
    return 'missing';
  }
}
