import { scrub } from '../../secrets/secrets.ts';
import { clip, oneLine, plain } from '../../util/text.ts';

/** How test runners print a failing test. The group is its name. */
const FAILING = [
  /^not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)/, // TAP
  /^[✖✘×] (?!failing tests|\d+ problem|\d+ tests? remaining|.*# TODO)(?:\[(?:fail|unexpected pass)\]: )?(.+?)(?: \(?[\d.]+ ?m?s\)?)?$/, // node:test, vitest, AVA
  /^● (.+ › .+|(?!Console|Test suite failed).+)/, // Jest
  /^(?:FAILED|ERROR) (\S+\.py\S*)/, // pytest
  /^(?:FAIL|ERROR): (\w+) \(/, // unittest
  /^--- FAIL: (\S+)/, // Go
  /^test (.+) \.\.\. FAILED$/, // Cargo
  /^\d+ - (.+) \((?:Failed|SEGFAULT|Subprocess aborted|Timeout|Not Run)\)$/, // CTest
  /^rspec \S+ # (.+)/,
];
const MOST_NAMES = 50;
const EXCERPT_CHARS = 2000;

export const withoutInternals = (output: string): string =>
  output.replace(/^.*[ (]node:(internal|async_hooks).*\n/gm, '');

/** The failing tests that a command prints, and its output from the first of them on. They inform, and prove nothing. */
export class PrintedFailures {
  readonly #names = new Set<string>();
  #excerpt = '';
  /** vitest fails for a stray error, and jest for a file that does not load. Their reports may leave that out. */
  hasUnhandledErrors = false;

  hear = (lines: string): void => {
    this.hasUnhandledErrors ||= /^ *(Errors +\d+ errors?|● Test suite failed to run)$/m.test(plain(lines));
    if (this.#names.size >= MOST_NAMES) return;
    for (const line of plain(lines).replace(/\n$/, '').split('\n')) {
      const start = line.slice(0, 500).trim();
      const name = FAILING.map((pattern) => pattern.exec(start)?.[1]).find(Boolean);
      if (name) this.#names.add(name);
      if (this.#names.size && this.#excerpt.length < 2 * EXCERPT_CHARS) this.#excerpt += `${line}\n`;
    }
  };

  names(worktree: string): string[] {
    return [...this.#names].map((name) => oneLine(scrub(name.replaceAll(`${worktree}/`, '')), 200));
  }

  excerpt(worktree: string): string {
    return clip(scrub(withoutInternals(this.#excerpt).replaceAll(`${worktree}/`, '')), EXCERPT_CHARS).trimEnd();
  }
}
