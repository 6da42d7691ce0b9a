import fs from 'node:fs';
import { namesIn, remove } from '../util/files.ts';

type Test = (path: string) => boolean;

const FOLDER = 'folder';

/** The untracked files that a worktree keeps from one job to the next, as they were installed. Paths start at its top. */
export class InstalledFiles {
  readonly #top: string;
  readonly #isCache: Test;
  readonly #stamps = new Map<string, string>();

  /** `isCache` are the paths of `verify.keep`, which stay whatever becomes of them. */
  constructor(top: string, isCache: Test) {
    this.#top = top;
    this.#isCache = isCache;
  }

  /** Notes the dependencies at or below these paths. True if there are any. */
  record(paths: string[], isDependency: Test): boolean {
    return paths.filter((path) => this.#record(path, isDependency)).length > 0;
  }

  /** Deletes all else at or below these paths. True if every dependency is still as it was. */
  sweep(paths: string[]): boolean {
    const unchanged = new Set<string>();
    for (const path of paths) this.#sweep(path, unchanged);
    return unchanged.size === this.#stamps.size;
  }

  get isIntact(): boolean {
    return [...this.#stamps].every(([path, stamp]) => this.#stampOf(path) === stamp);
  }

  #record(path: string, isDependency: Test): boolean {
    if (this.#isCache(path)) return false;
    const [stamp, isInside] = [this.#stampOf(path), isDependency(path)];
    const holdsSome = stamp === FOLDER && this.record(this.#children(path), isInside ? () => true : isDependency);
    if (isInside || holdsSome) this.#stamps.set(path, stamp);
    return isInside || holdsSome;
  }

  /** True if anything at or below the path stays. */
  #sweep(path: string, unchanged: Set<string>): boolean {
    if (this.#isCache(path)) return true;
    const stamp = this.#stampOf(path);
    const isInstalled = this.#stamps.get(path) === stamp;
    if (isInstalled) unchanged.add(path);
    const holdsSome = stamp === FOLDER && this.#children(path).filter((one) => this.#sweep(one, unchanged)).length > 0;
    if (!isInstalled && !holdsSome) remove(`${this.#top}/${path}`);
    return isInstalled || holdsSome;
  }

  #children(path: string): string[] {
    return namesIn(`${this.#top}/${path}`).map((name) => `${path}/${name}`);
  }

  #stampOf(path: string): string {
    try {
      const stat = fs.lstatSync(`${this.#top}/${path}`);
      return stat.isDirectory() ? FOLDER : `${stat.size} ${stat.mtimeMs} ${stat.mode}`;
    } catch {
      return 'missing';
    }
  }
}
