import { FOREIGN_FRAME, isPassing } from '../../util/excerpt.ts';

// Finds a failing test's message in what its runner has printed.

/** The lines that a message follows. The group is the test's name, or a longer or shorter form of it. */
const HEADINGS = [
  /^not ok \d+ (?:- )?(.+)/, // TAP
  /^✖ (.+) \([\d.]+m?s\)$/, // node:test
  /^FAIL +(.+ > .+)/, // vitest
  /^● (.+)/, // Jest
  /^_+ (?:ERROR (?:collecting|at \w+ of) )?(.+?) _+$/, // pytest
  /^(?:FAIL|ERROR): (\w+) \(/, // unittest
  /^(?:--- FAIL:|=== RUN|=== NAME) +(\S+)/, // Go
  /^---- (.+) stdout ----$/, // Cargo
  /^\d+\/\d+ Test +#\d+: (.+?) \.*\*\*\*/, // CTest
  /^\d+\) (.+?):?$/, // Mocha, RSpec
];
const END =
  /^([▶ℹ─⎯✘×✕]|# (tests|Subtest)|\d+\.\.\d+$|\.\.\.$|--- SKIP|FAIL(ED \(|\s|$)|={5}|-+\||\d+% tests passed|Ran \d+ tests? |failures:$|stack backtrace:|goroutine \d|test at |Test Suites: |Finished in )/;
const NOISE =
  /^(-{3,}|[{}]|[|│]? *[\^~]+|(> *)?\d+ ?\|.*|Traceback .*|note: run with .*|'test failed'|error: ('test failed'|[|>]-)|(generatedMessage: (true|false)|code: 'ERR_\w+'|operator: '\w+'),?|(Test|node:)\S* \(node:.*|async .*)$/;
const TAP_KEY = /^(duration_ms|failureType|type|code|name|operator|stack|exitCode|signal): /;
const PLACE = /^(at |[❯›] |File "|location: |thread '.* panicked at |\S+( \(\S+)?:\d+(:\d+)?\)?(: \w*Error|: in .*)?$)/;
const MOST_LINES = 200;

/** `others` are all the failing tests. Mocha and AVA put a bare name above a message, which is all that ends the last. */
export function messageOf(name: string, lines: string[], others: string[]): string {
  const labelOf = (line: string) =>
    HEADINGS.map((one) => one.exec(line)?.[1]).find(Boolean) ?? others.find((one) => one === line.replace(/:$/, ''));
  const trimmed = lines.map((line) => line.trim());
  const starts = trimmed.flatMap((line, at) => (line.includes(lastWord(name)) && isOf(name, labelOf(line)) ? at : []));
  for (const at of starts) {
    const below = trimmed.slice(at + 1, at + MOST_LINES);
    const end = below.findIndex((line) => labelOf(line) || END.test(line) || isPassing(line));
    // Mocha also lists the test as it runs, above whatever the next one prints.
    if (/^\d+\) .*[^:]$/.test(trimmed[at] ?? '') && /^ {4}/.test(lines[at] ?? '')) continue;
    const message = tidied(lines.slice(at + 1, at + 1 + (end < 0 ? below.length : end)));
    if (message) return message;
  }
  // A file that does not load has printed why before it is named.
  const before = trimmed.slice(Math.max(0, (starts[0] ?? 0) - 40), starts[0] ?? 0);
  return /\.\w+$/.test(name)
    ? (before.findLast((line) => /^(# )?\w*Error\b/.test(line))?.replace(/^# /, '') ?? '')
    : '';
}

const lastWord = (name: string): string => name.split('::').at(-1) ?? name;

const isOf = (name: string, label: string | undefined): boolean =>
  label !== undefined &&
  (label === name || label.endsWith(` > ${name}`) || name.replaceAll('::', '.').endsWith(`.${label}`));

/** What went wrong first, and then where. */
export function tidied(given: string[]): string {
  const tapDepth = given[0]?.trim() === '---' ? given[0].indexOf('-') : undefined;
  const numberOf = (at: number) => Number(/^ +(\d+): /.exec(given[at] ?? '')?.[1]);
  const isSource = (at: number) =>
    numberOf(at) + 1 === numberOf(at + 1) ||
    numberOf(at) - 1 === numberOf(at - 1) ||
    /^ *File "/.test(given[at - 1] ?? '');
  const isIdle = (line: string) =>
    !line.trim() || NOISE.test(line.trim()) || (tapDepth !== undefined && TAP_KEY.test(line.slice(tapDepth)));
  const lines = given.filter((line, at) => !isIdle(line) && !FOREIGN_FRAME.test(line) && !isSource(at));
  const places = lines.map((line) => line.trim()).filter((line) => PLACE.test(line));
  // pytest prints the test's source too, and marks the lines that tell.
  const marked = lines.flatMap((line) => /^E {2,}(.*)/.exec(line)?.[1] ?? []);
  const said = marked.length ? marked : lines.filter((line) => !PLACE.test(line.trim()));
  const depth = Math.min(...said.map((line) => line.search(/\S|$/)));
  return said.length ? [...said.map((line) => line.slice(depth).trimEnd()), ...places.slice(0, 2)].join('\n') : '';
}
