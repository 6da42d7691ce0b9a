import { join } from 'node:path';
import { splitZ } from '../git/git.ts';
import { worktreeIn } from '../git/layout.ts';
import type { RunRepository } from '../git/run-repository.ts';
import type { Worktree } from '../git/worktree.ts';
import type { Launcher } from '../sandbox/launcher.ts';
import { findPointers } from '../sandbox/pointers.ts';
import { isProjectSecret } from '../secrets/files.ts';
import type { Usage } from '../state/ledger.ts';
import { Dependencies } from './dependencies.ts';

/** All that an executor has besides its job: a private repository, its worktrees, a sandbox and a folder for logs. */
export class Workspace {
  readonly repository: RunRepository;
  readonly launcher: Launcher;
  readonly logFolder: string;
  /** The checks have passed with a network of their own, so a failure there is a verdict. */
  passesCutOff = false;
  readonly #open = new Map<string, { worktree: Worktree; dependencies: Dependencies }>();

  private constructor(repository: RunRepository, launcher: Launcher, logFolder: string) {
    this.repository = repository;
    this.launcher = launcher;
    this.logFolder = logFolder;
  }

  static async open(
    repository: RunRepository,
    given: Pick<Launcher, 'config' | 'sandbox' | 'owner' | 'ownersTop'>,
    logFolder: string,
  ): Promise<Workspace> {
    const { root, top } = repository.source;
    const tracked = new Set(splitZ((await repository.source.git(['ls-tree', '-rtz', '--name-only', 'HEAD'])).text));
    const ignored = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
    const secretFiles = splitZ(given.sandbox ? (await repository.source.git(ignored)).text : '')
      .filter(isProjectSecret)
      .map((path) => join(top, path));
    const launcher = { ...given, root, checkout: top, tracked, pointers: await findPointers(top), secretFiles };
    return new Workspace(repository, launcher, logFolder);
  }

  /** A worktree keeps its dependencies from one job to the next. */
  open(name: string): { worktree: Worktree; dependencies: Dependencies } {
    const known = this.#open.get(name);
    if (known) return known;
    const worktree = worktreeIn(this.repository, name);
    const made = { worktree, dependencies: new Dependencies(this.launcher, worktree) };
    this.#open.set(name, made);
    return made;
  }

  discard(name: string): void {
    this.#open.get(name)?.worktree.destroy();
    this.#open.delete(name);
  }
}

export interface Control {
  signal: AbortSignal;
  /** Told what the job is busy with. */
  onProgress?: (doing: string) => void;
}

export interface Execution extends Control {
  workspace: Workspace;
  /** Told what an agent has used so far. */
  onUsage?: (usage: Usage) => void;
}
