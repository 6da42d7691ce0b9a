import { ownName, type TestCase } from './junit.ts';

/** A test as its report names it. Several may have one name. */
export type Result = Pick<TestCase, 'name' | 'status'>;

/** Runners report these in place of a package or a hook that broke. They are no tests, so they cannot move. */
const STAND_IN = /^(TestMain|Failure|\[\w+ failed\]|Test execution failure:.*|(before|after)\S* hook)$/;

const having = <T extends Result>(tests: T[], status: Result['status']) => tests.filter((one) => one.status === status);

/** The failing tests, and all that could be taken for one of them. */
export function failuresAndNamesakes(tests: Result[]): Result[] {
  const failing = new Set(having(tests, 'failed').map(({ name }) => ownName(name)));
  const namesakes = tests.filter(({ name }) => failing.has(ownName(name)));
  return namesakes.map(({ name, status }) => ({ name, status })).sort((a, b) => a.name.localeCompare(b.name));
}

/** The failures of a whole round that the tip does not have. One that may be a test that passed there is new. */
export function newFailures<T extends Result>(tip: Result[], round: T[]): T[] {
  const before = byOwnName(tip);
  const known = new Set(
    [...byOwnName(round)].flatMap(([own, namesakes]) => knownAmong(before.get(own) ?? [], namesakes)),
  );
  return having(round, 'failed').filter((one) => !known.has(one));
}

/** Those that are new whatever the rest of the round reports. */
export function plainlyNew<T extends Result>(tip: Result[], failed: T[]): T[] {
  const failing = new Set(having(tip, 'failed').map(({ name }) => ownName(name)));
  return failed.filter(({ name }) => !failing.has(ownName(name)));
}

/** The names of `before` that `after` has no failure for, be it one that has moved or changed places with a twin. */
export function endedFailures(before: string[], after: string[]): string[] {
  const shortName = (name: string) => ownName(name).replace(/ \(\d+\)$/, '');
  const left = groupBy(after, shortName);
  return [...groupBy(before, shortName)].flatMap(([own, names]) => {
    const failing = left.get(own) ?? [];
    return failing.length < names.length ? names.filter((name) => !failing.includes(name)) : [];
  });
}

/** All these tests share a short name. */
function knownAmong(tip: Result[], round: Result[]): Result[] {
  if (tip.length === 0) return [];
  const [before, now] = [byName(tip), byName(round)];
  const stayed = [...now].flatMap(([name, twins]) => knownTwins(before.get(name) ?? [], twins));
  if (having(round, 'passed').length < having(tip, 'passed').length) return stayed;
  const gone = [...before].filter(([name]) => !now.has(name) && !STAND_IN.test(ownName(name)));
  const moved = [...now].flatMap(([name, twins]) => {
    if (before.has(name) || having(twins, 'failed').length === 0) return [];
    const best = Math.max(...gone.map(([old]) => likeness(old, name)));
    const at = gone.findIndex(([old, was]) => likeness(old, name) === best && knownTwins(was, twins).length);
    return at < 0 ? [] : gone.splice(at, 1).flatMap(([, was]) => knownTwins(was, twins));
  });
  return [...stayed, ...moved];
}

/** Tests of one full name have only their order. If some came or went, each may stand so many places from its own. */
function knownTwins(tip: Result[], round: Result[]): Result[] {
  const added = round.length - tip.length;
  const known = round.filter(({ status }, at) => {
    const mayBe = tip.slice(Math.max(at - Math.max(added, 0), 0), at + Math.max(-added, 0) + 1);
    return status === 'failed' && having(mayBe, 'failed').length > 0 && having(mayBe, 'passed').length === 0;
  });
  return known.slice(0, having(tip, 'failed').length);
}

/** When a folder moves, its files keep their names. */
function likeness(one: string, other: string): number {
  const words = new Set(one.split(/[^\p{L}\p{N}]+/u));
  return other.split(/[^\p{L}\p{N}]+/u).filter((word) => words.has(word)).length;
}

const byName = (tests: Result[]) => groupBy(tests, ({ name }) => name);
const byOwnName = (tests: Result[]) => groupBy(tests, ({ name }) => ownName(name));

function groupBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>(items.map((item) => [keyOf(item), []]));
  for (const item of items) groups.get(keyOf(item))?.push(item);
  return groups;
}
