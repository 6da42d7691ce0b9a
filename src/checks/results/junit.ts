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
}

export const UNNAMED = 'a failure that the report does not name';

/** A test's name without its file, class and suites. */
export const ownName = (name: string): string => name.split(' > ').at(-1) ?? '';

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
  return [...cases, ...unnamedFailures(xml, cases)];
}

function casesIn({ testcase = [], testsuite = [] }: Element, suites: string[]): TestCase[] {
  return [
    ...testcase.map((element) => caseOf(element, suites)),
    ...testsuite.flatMap((suite) => casesIn(suite, [...suites, suite['@_name'] ?? ''])),
  ];
}

function caseOf(element: Element, suites: string[]): TestCase {
  // node:test calls every class "test", and pytest its one suite "pytest".
  const groups = [...suites, element['@_classname'] ?? ''].filter((group) => !/^(|test|pytest)$/.test(group));
  const name = scrub(oneLine([...new Set(groups), element['@_name'] ?? ''].join(' > '), 1000));
  const [problem] = [...(element.failure ?? []), ...(element.error ?? [])];
  // A todo of node:test may have both, and fails nothing.
  if (element.skipped && !element.error) return { name, status: 'skipped', message: '' };
  if (!problem) return { name, status: 'passed', message: '' };
  return { name, status: 'failed', message: problem['#text'] || (problem['@_message'] ?? '') };
}

/** Of a test that fails after its subtests, node:test leaves only a number in a comment. */
function unnamedFailures(xml: string, cases: TestCase[]): TestCase[] {
  const [, failed = 0, cancelled = 0] = /<!-- fail (\d{1,4}) -->\s*<!-- cancelled (\d{1,4}) -->/.exec(xml) ?? [];
  const length = Number(failed) + Number(cancelled) - cases.filter(({ status }) => status === 'failed').length;
  return Array.from({ length }, () => ({ name: UNNAMED, status: 'failed', message: '' }));
}
