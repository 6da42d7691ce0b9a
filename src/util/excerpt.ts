import { clip, count, indent, tail } from './text.ts';

// How a failure is shown, to agents and to the owner: the failing tests, each with its message, and then the log.

export interface FailedTest {
  name: string;
  message: string;
}

export const HINT = "If Kelix's guards are the cause:";
const LOG = 'The log is ';
const FAILED = 'FAILED ';
export const MOST_TESTS = 5;
const MOST_CHARS = 3600;

/** A passing test's name may say anything, "fails" and "error" too. */
export const isPassing = (line: string): boolean =>
  /^\s*([✔✓√] |ok +\S|# Subtest: |--- PASS|=== (RUN|PAUSE|CONT)|PASS(ED)?\b|Start +\d+: )|\.\.\. +(ok|Passed .*)$|::.* PASSED\b/.test(
    line,
  );

const TABLE = /^(?:[ℹ#] )?(?:[-|]{20,}$|[^|]*(\|[^|\d]*\d[^|]*){3}\|| *file +\|)/i;
const COUNTER =
  /^\s*(?:[ℹ#] (?:\w+ [\d.]+|\w+ of coverage report)|duration_ms: .*|---|\.\.\.|\d+\.\.\d+|TAP version \d+)$/;
export const FOREIGN_FRAME = /[ (]node:[a-z_]+[/:]|^\s*(at|❯) .*(node_modules\/|\(index \d+\)|<anonymous>\)?$)/;
const ERROR = /\berror\b(?!s)|\wError\b|\wException\b|^\s*[✖✗×●] |^not ok\b|panicked/i;
/** Its first place says enough, and the whole would look like a crash of Kelix's. */
const STACK = /^([ \t]+)at (?!\d+:)(?:.*? \((.+:\d+:\d+)\)|(.+:\d+:\d+))(?: \{)?$(?:\n[ \t]+at .+)*/gm;
const PLACE = /\w:\d+:\d+|\(\d+,\d+\)|^\s+\d+:\d+\s/;

export function describeTests(tests: FailedTest[]): string {
  const shown = tests.slice(0, MOST_TESTS);
  const told = shown.map(({ name, message }) =>
    `${FAILED}${name}\n${indent(clip(message, Math.floor(MOST_CHARS / shown.length) - name.length))}`.trimEnd(),
  );
  const more = tests.length - shown.length;
  return [...told, ...(more ? [`and ${count(more, 'more failing test')}`] : [])].join('\n');
}

/** What a linter, a compiler or an unknown runner has printed, without what has passed. */
export function describeOutput(output: string): string {
  const lacksCoverage = /coverage.*(threshold|not meet|less than|not reached)/i.test(output);
  const isIdleRow = (line: string) =>
    TABLE.test(line) && !(lacksCoverage && /\| +\d\d?(\.\d+)? +\||file +\|/i.test(line));
  const lines = output
    .split('\n')
    .filter((line) => !isPassing(line) && !isIdleRow(line) && !COUNTER.test(line) && !FOREIGN_FRAME.test(line));
  const whole = lines.join('\n').trim();
  if (whole.length <= MOST_CHARS) return whole;
  const rest = lines
    .slice(Math.max(0, firstProblem(lines)))
    .join('\n')
    .trimEnd();
  const [half, isFound] = [MOST_CHARS / 2, firstProblem(lines) >= 0];
  return isFound && rest.length > MOST_CHARS ? `${clip(rest, half)}\n${tail(rest, half)}` : tail(rest, MOST_CHARS);
}

/** With the line before, where that names the file or the rule. */
function firstProblem(lines: string[]): number {
  // A package manager echoes its script, and a tool sums up at its end.
  const own = lines.map((line) => (/^([>$] |npm (error|ERR!)|Found \d+ |make.*\*\*\*)/.test(line) ? '' : line));
  const at = [ERROR, PLACE].map((one) => own.findIndex((line) => one.test(line))).find((found) => found >= 0) ?? -1;
  return at > 0 && /^\s/.test(own[at] ?? '') && own[at - 1] ? at - 1 : at;
}

export const withLog = (excerpt: string, path: string): string => `${excerpt}\n${LOG}${path}`.trimStart();

export const withoutLog = (excerpt: string): string => excerpt.replace(new RegExp(`^${LOG}.*`, 'gm'), '');

/** An excerpt in about this many lines, which the tests share. It leaves out the log, which is only on this machine. */
export function gist(excerpt: string, most: number): string {
  const lines = excerpt
    .replace(STACK, '$1in $2$3')
    .split('\n')
    .filter((line) => line.trim() && !isAfterword(line));
  const [named = ''] = /^(?:(?:FAILED | {2}|and \d+ more).*\n?)+/.exec(lines.join('\n')) ?? [];
  if (lines.length <= most) return lines.join('\n');
  if (!named.startsWith(FAILED)) {
    const at = firstProblem(lines);
    return (at < 0 ? lines.slice(-most) : lines.slice(at, at + most)).join('\n');
  }
  const tests = named.trimEnd().split(/\n(?=\S)/);
  const share = Math.max(2, Math.floor(most / tests.length));
  const shown = tests.flatMap((test) => test.split('\n').slice(0, share)).slice(0, most);
  const rest = lines.slice(named.trimEnd().split('\n').length).join('\n');
  return [...shown, ...(rest && shown.length < most ? [gist(rest, most - shown.length)] : [])].join('\n');
}

/** For the owner's terminal: the gist, the hint about the guards, and the log. */
export const gistWithLog = (excerpt: string, most: number): string =>
  [gist(excerpt, most).replace(/^(.{200}).+/gm, '$1…'), ...new Set(excerpt.split('\n').filter(isAfterword))]
    .filter(Boolean)
    .join('\n');

const isAfterword = (line: string): boolean => line.startsWith(HINT) || line.startsWith(LOG);
