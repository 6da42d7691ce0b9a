import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { MB, readUntrusted } from '../../util/files.ts';
import { parseJunit, type TestCase } from './junit.ts';

const LIMIT = 50 * MB;

/** The JUnit reports of one round of checks. A file counts only if a check of this round wrote it. */
export class Reports {
  readonly #root: string;
  /** What the checks call the root. */
  readonly #shownRoot: string;
  readonly #patterns: string[];
  readonly #began = Date.now();
  /** When each file was last written. */
  readonly #seen = new Map<string, number>();
  readonly #written = new Set<string>();

  constructor(root: string, shownRoot: string, patterns: string[]) {
    this.#root = root;
    this.#shownRoot = shownRoot;
    this.#patterns = patterns;
    this.#takeWritten();
  }

  /** The tests in the files that were written since the last call, or what is wrong with one. */
  read(): { cases: TestCase[]; problem?: string } {
    const cases: TestCase[][] = [];
    for (const path of this.#takeWritten()) {
      this.#written.add(path);
      const text = readUntrusted(this.#root, path, LIMIT);
      if (text === undefined) return { cases: [], problem: `the report ${path} is a link, or over ${LIMIT / MB} MB` };
      const parsed = parseJunit(text, this.#shownRoot);
      if (!parsed) return { cases: [], problem: `the report ${path} is cut short, or is not JUnit XML` };
      cases.push(parsed);
    }
    return { cases: cases.flat() };
  }

  /** Says so if the checks have not written a report that the owner lists. */
  get missing(): string | undefined {
    const pattern = this.#patterns.find((one) => !this.#find(one).some((path) => this.#written.has(path)));
    if (!pattern) return undefined;
    return `the report ${pattern} is ${this.#find(pattern).length ? 'stale' : 'missing'}: no check wrote it`;
  }

  #takeWritten(): string[] {
    return this.#find(this.#patterns).filter((path) => {
      const { mtimeMs } = lstatSync(join(this.#root, path));
      const isNew = this.#seen.get(path) !== mtimeMs;
      this.#seen.set(path, mtimeMs);
      // Some file systems keep time in steps of two seconds.
      return isNew && mtimeMs > this.#began - 2000;
    });
  }

  #find(patterns: string | string[]): string[] {
    const options = { cwd: this.#root, dot: true, followSymbolicLinks: false, ignore: ['**/node_modules'] };
    return globSync(patterns, options).sort();
  }
}
