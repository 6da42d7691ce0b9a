import { createTail } from '../../process/log.ts';
import { scrub } from '../../secrets/secrets.ts';
import { describeOutput, describeTests, HINT, MOST_TESTS } from '../../util/excerpt.ts';
import { oneLine, plain } from '../../util/text.ts';
import { messageOf } from './messages.ts';

/** How test runners print a failing test. The group is its name. */
const FAILING = [
  /^not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)/, // TAP
  /^[✖×] (.+?) \(?[\d.]+ ?m?s\)?$/, // node:test, vitest
  /^FAIL +.+ > (.+)/, // vitest
  /^✘ \[(?:fail|unexpected pass)\]: (.+)/, // AVA
  /^● (.+ › .+|(?!Console|Test suite failed).+)/, // Jest
  /^(?:FAILED|ERROR) (\S+\.py\S*)/, // pytest
  /^(?:FAIL|ERROR): (\w+) \(/, // unittest
  /^--- FAIL: (\S+)/, // Go
  /^test (.+) \.\.\. FAILED$/, // Cargo
  /^\d+ - (.+) \((?:Failed|SEGFAULT|Subprocess aborted|Timeout|Not Run)\)$/, // CTest
  /^rspec \S+ # (.+)/,
];
const MOCHA = /^ {2}\d+\) (?:\S.*\n {5,}){0,8}?(\S.*):$/gm;
/** A timeout, and a package of Go's that does not build. */
const BESIDE_TESTS = /^\[ended after|^\S+\.go:\d+:\d+: |\[build failed\]$/;
const MOCHAS_HOOK = /^"(before|after) (all|each)" hook/;
const MOST_NAMES = 50;
const KEPT_CHARS = 200_000;

/** The failing tests that a command prints, and the excerpt of its output. They inform, and prove nothing. */
export class PrintedFailures {
  readonly #names = new Set<string>();
  /** The output from the first failing test on, as far as it is kept, and the end of what follows that. */
  #start = '';
  readonly #end = createTail(KEPT_CHARS);
  /** vitest fails for a stray error, and jest for a file that does not load. Their reports may leave that out. */
  hasUnhandledErrors = false;

  hear = (given: string): void => {
    const text = plain(given);
    this.hasUnhandledErrors ||= /^ *(Errors +\d+ errors?|● Test suite failed to run)$/m.test(text);
    const hadNone = this.#names.size === 0;
    for (const line of this.#names.size < MOST_NAMES ? text.split('\n') : []) {
      const start = line.slice(0, 500).trim();
      const name = FAILING.map((pattern) => pattern.exec(start)?.[1]).find(Boolean);
      if (name) this.#names.add(name);
    }
    if (this.#names.size === 0 || this.#start.length > 2 * KEPT_CHARS) this.#end.push(text);
    else this.#start += hadNone ? this.#end.text() + text : text;
  };

  /** `worktree` is what the checks call the root. */
  read(worktree: string): { tests: string[]; output: string } {
    const clean = (text: string) => scrub(text.replaceAll(`file://${worktree}/`, '').replaceAll(`${worktree}/`, ''));
    const isCut = this.#start.length > 2 * KEPT_CHARS;
    const text = clean(this.#start + (isCut || !this.#start ? this.#end.text() : '')).replace(/^(.{500}).+/gm, '$1…');
    const lines = text.split('\n');
    const names = withoutSuites([...this.#names].map(clean), text).map((name) => withoutAvasRemark(name, lines));
    const [, listed = ''] = text.split(/^ {2}\d+ failing$/m);
    const all = [...new Set([...names, ...[...listed.matchAll(MOCHA)].map(([, name = '']) => name)])];
    const tests = all.slice(0, MOST_NAMES).map((name) => oneLine(name, 200));
    const failed = tests.map((name, at) => ({
      name,
      message: at < MOST_TESTS ? messageOf(all[at] ?? '', lines, all) : '',
    }));
    const rest = failed.some(({ message }) => message)
      ? lines.filter((line) => line.startsWith(HINT) || BESIDE_TESTS.test(line)).join('\n')
      : describeOutput(text);
    return {
      tests: tests.filter((name) => !MOCHAS_HOOK.test(name)),
      output: [describeTests(failed), rest].filter(Boolean).join('\n'),
    };
  }
}

/** A suite fails with its tests, and is listed like one. vitest may name a test twice. */
function withoutSuites(names: string[], text: string): string[] {
  const groups = text.matchAll(/^ *▶ (.+)|^ *not ok \d+ - (.+)\n(?: .*\n){1,5}? +failureType: 'subtestsFailed'/gm);
  const suites = new Set([...groups].map(([, spec, tap]) => spec ?? tap));
  const tests = names.filter(
    (name) => !suites.has(name) && !names.some((other) => other.startsWith(`${name}/`) || other.endsWith(` > ${name}`)),
  );
  return tests.length ? tests : names;
}

/** AVA puts a part of the message after the name, and has the bare name further down. */
function withoutAvasRemark(name: string, lines: string[]): string {
  const below = lines.includes(`  ✘ [fail]: ${name}`) ? lines.slice(lines.indexOf('  ─')) : [];
  const bare = below.map((line) => line.slice(2)).filter((line) => line && `${name} `.startsWith(`${line} `));
  return bare.sort((a, b) => b.length - a.length)[0] ?? name;
}
