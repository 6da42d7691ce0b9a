import { XMLParser, XMLValidator } from 'fast-xml-parser';
import { scrub } from '../../secrets/secrets.ts';
import { oneLine, plain } from '../../util/text.ts';

export interface TestCase {
  name: string;
  status: 'passed' | 'failed' | 'skipped';
  /** What the report says of a failure. */
  message: string;
}

interface Element {
  testsuites?: Element[];
  testsuite?: Element[];
  testcase?: Element[];
  failure?: Element[];
  error?: Element[];
  skipped?: Element[];
  '#text'?: string;
  '@_name'?: string;
  '@_classname'?: string;
  '@_message'?: string;
  '@_status'?: string;
  '@_failures'?: string;
}

export const UNNAMED = 'a failure that the report does not name';

/** A test's name without its file, class and suites. */
export const ownName = (name: string): string => name.split(/ [>›] /).at(-1) ?? '';

/** What runners call a suite or a class that has no name. */
const NAMELESS = /^(|test|pytest|undefined|Default|\(empty\)|Mocha Tests|Tap-Junit-Suite)$/;

const parser = new XMLParser({
  ignoreAttributes: false,
  alwaysCreateTextNode: true,
  parseTagValue: false,
  htmlEntities: true,
  isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
});

/** The tests of a JUnit report, named without the worktree's path. Undefined unless it is a whole report. */
export function parseJunit(report: string, worktree: string): TestCase[] | undefined {
  // node:test writes raw escape bytes, which XML forbids.
  const xml = plain(report).replaceAll(`${worktree}/`, '');
  // The parser reads a file that was cut short without a word.
  if (XMLValidator.validate(xml) !== true || /^\s*(<\?.*\?>\s*)?<!DOCTYPE/.test(xml)) return undefined;
  const root: Element = parser.parse(xml);
  if (!root.testsuites && !root.testsuite) return undefined;
  const cases = (root.testsuites ?? [root]).flatMap((element) => casesIn(element, []));
  return [...cases, ...unnamedFailures(xml, root, cases)];
}

function casesIn({ testcase = [], testsuite = [] }: Element, suites: string[]): TestCase[] {
  return [
    ...testcase.map((element) => caseOf(element, suites)),
    ...testsuite.flatMap((suite) => casesIn(suite, [...suites, suite['@_name'] ?? ''])),
  ];
}

function caseOf(element: Element, suites: string[]): TestCase {
  const name = scrub(oneLine(nameOf(element, suites), 1000));
  const [problem] = [...(element.failure ?? []), ...(element.error ?? [])];
  const status = element['@_status'];
  const why = element.skipped?.[0]?.['@_message'];
  // CTest fails a test that it could not start, and reports it as skipped.
  if (status === 'notrun' && why && !why.startsWith('SKIP_')) return { name, status: 'failed', message: why };
  // A todo of node:test may have both, and fails nothing.
  if (element.skipped && !element.error) return { name, status: 'skipped', message: '' };
  if (problem) return { name, status: 'failed', message: problem['#text'] || (problem['@_message'] ?? '') };
  return { name, status: status === 'disabled' || status === 'notrun' ? 'skipped' : 'passed', message: '' };
}

function nameOf({ '@_name': name = '', '@_classname': classname }: Element, suites: string[]): string {
  // tap-xunit numbers the tests as they end, and names no class.
  const own = classname === undefined ? name.replace(/^#\d+ /, '') : name;
  const groups = [...suites, classname === name ? '' : (classname ?? '')].filter((group) => !NAMELESS.test(group));
  return [...new Set(groups), own].join(' > ');
}

function unnamedFailures(xml: string, root: Element, cases: TestCase[]): TestCase[] {
  // Of a test that fails after its subtests, node:test leaves only a number in a comment.
  const [, failed = 0, cancelled = 0] = /<!-- fail (\d{1,4}) -->\s*<!-- cancelled (\d{1,4}) -->/.exec(xml) ?? [];
  // When the runner dies, tap-junit lists what had passed, exits 0, and only counts a failure.
  const counted = root.testsuites?.some((one) => one['@_name'] === 'Tap-Junit' && one['@_failures'] !== '0') ? 1 : 0;
  const named = cases.filter(({ status }) => status === 'failed').length;
  const length = Number(failed) + Number(cancelled) + counted - named;
  return Array.from({ length }, () => ({ name: UNNAMED, status: 'failed', message: '' }));
}
