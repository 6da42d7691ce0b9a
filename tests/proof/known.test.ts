import fc from 'fast-check';
import { expect, test } from 'vitest';
import { failuresAndNamesakes, newFailures, plainlyNew } from '../../src/checks/results/known.ts';
import { nightOfCases } from '../support/cases.ts';
import { stacked } from '../support/stacked.ts';

const KNOWN = 'junit = ["cache/*.xml"]\nknown_failures = true\n';
const LOOP = '[loop]\nmax_attempts = 1\ncircuit_breaker_threshold = 99';

// A runner whose tests are the lines of some files: a name, after + if it passes and - if it fails.
const RUNNER = `mkdir -p cache; report=cache/$1.xml; shift
{ echo '<testsuite><testcase name="fine"/>'
  cat "$@" | sed -nE 's|^[+](.*)|<testcase name="\\1"/>|p; s|^-(.*)|<testcase name="\\1"><failure/></testcase>|p; /^<.*status/p'
  echo '</testsuite>'; } >$report
! grep -q failure $report\n`;
const lines = (...tests) => `${tests.join('\n')}\n`;
const put = (file, ...tests) => `printf '%s\\n' ${tests.map((one) => `'${one}'`).join(' ')} >${file}`;

const night = (files, cases, { checks = ['sh run.sh one one', 'sh run.sh two two'], junit = KNOWN } = {}) =>
  nightOfCases(
    { checks, files: { 'run.sh': RUNNER, one: '', two: '', ...files }, config: `[verify]\n${junit}${LOOP}` },
    cases,
  );

test('a known failure covers no namesake, and may move to another report', { tags: 'long' }, async () => {
  const p = await night({ one: lines('+unit > works'), two: lines('-api > works') }, [
    [put('one', '-unit > works'), /`sh run.sh one one` failed \(unit > works\)/],
    [put('one', '+unit > works', '-new > works'), /failed \(new > works\)/],
    [put('two', '-b > works', '-c > works'), /1 test .* failed \(c > works\)/],
    [`${put('one', '+unit > works', '-moved > works')}; : >two`, /^unproven$/],
  ]);
  expect((await p.status()).run.known_failures).toEqual(['moved > works']);
});

test('a twin does not slide into the place of a known failure, and does not mend it', async () => {
  await night({ one: lines('-twin', '+twin'), two: lines('-alone') }, [
    [put('one', '-twin'), /failed \(twin\)/],
    [put('two', '+alone', '-alone'), /^unproven$/],
  ]);
});

test('a known failure that is edited away is not mended, although its namesake still fails', async () => {
  await night(
    { 'tests/list': lines('-a > works', '-b > works') },
    [[put('tests/list', '+a > works', '-b > works'), /^unproven: .* only that ends the known failure of a > works$/]],
    { checks: ['sh run.sh one tests/*'] },
  );
});

test('a namesake that the one ahead in the queue adds is no known failure', { tags: 'long' }, async () => {
  const p = stacked({
    tasks: 2,
    held: ['T1'],
    check: 'sh run.sh one one $(ls out/* | tail -1)',
    agent: `solve; [ $ID = T1 ] && ${put('out/T1', '+b > works')} || { : >one; ${put('out/T2', '-b > works')}; }`,
    files: { 'run.sh': RUNNER, one: lines('-a > works') },
    config: KNOWN + LOOP,
  });
  const fleet = p.fleet();
  await p.reached('T1T2');
  p.release('T1');
  await fleet.ended;
  expect(p.events('iteration_ended').map(({ reason }) => reason)).toEqual(['', expect.stringMatching(/b > works/)]);
});

test('CTest: a test that cannot start is a new failure, and one that is disabled is not mended', async () => {
  const missing = '<testcase name="new" status="notrun"><skipped message="Unable to find executable"/></testcase>';
  await night({ one: lines('-hard') }, [
    [put('two', missing), /failed \(new\)/],
    [put('one', '<testcase name="hard" status="disabled"/>'), /^unproven$/],
  ]);
});

test.each([
  ['is expected to fail', 'echo "set_tests_properties(hard PROPERTIES WILL_FAIL TRUE)" >>CMakeLists.txt'],
  ['is commented out', 'rewrite "s/^/# /" CMakeLists.txt'],
])('a red test that %s in CMakeLists.txt is no proof, even without a report', async (_, agent) => {
  await night(
    { 'CMakeLists.txt': 'add_test(NAME hard COMMAND false)\n' },
    [[agent, /^unproven: switched off a test in CMakeLists.txt$/]],
    { checks: ['grep -qE "WILL_FAIL|#" CMake*'], junit: '' },
  );
});

test('jest: a file that does not load, and is not in the report, does not hide behind a known failure', async () => {
  await night(
    { one: lines('-old'), said: '' },
    [['echo "  ● Test suite failed to run" >said', /a failure that the report does not name/]],
    { checks: ['cat sai?; sh run.sh one one'] },
  );
});

test('AVA: a second test file, which puts a prefix before every name, loses no test', async () => {
  await night({ one: lines('+#1 works', '-#2 old') }, [
    [put('one', '+#1 b › new', '-#2 a › old', '+#3 a › works'), /^unproven$/],
  ]);
});

const results = (text) =>
  text
    .split(', ')
    .map((one) => ({ name: one.slice(1), status: { '+': 'passed', '-': 'failed', '~': 'skipped' }[one[0]] }));

test.each([
  ['a folder moves', '-t/a > x, +t/b > x', '+s/b > x, -s/a > x', []],
  ['a folder moves, and another test fails', '-t/a > x, +t/b > x', '-s/b > x, +s/a > x', ['s/b > x']],
  ['two files become one, which fails', '-a > x, +b > x', '-c > x', ['c > x']],
  ['the old one is skipped', '-a > x', '~a > x, -b > x', ['b > x']],
  ['a skipped one fails', '-a > x, ~b > x', '-b > x', ['b > x']],
  ['another package does not build', '-a > TestMain', '-b > TestMain', ['b > TestMain']],
  ['a twin comes first', '+x, -x', '+x, +x, -x', []],
  ['a twin fails too', '-x', '-x, -x', ['x']],
])('new failures when %s', (_, tip, round, expected) => {
  expect(newFailures(results(tip), results(round)).map(({ name }) => name)).toEqual(expected);
});

const status = fc.constantFrom('passed', 'failed', 'skipped');
const name = fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.constantFrom('x', 'y')).map((parts) => parts.join(' > '));
const suite = fc.array(fc.record({ name, status }), { maxLength: 8 });
const RUNS = { seed: 1, numRuns: 3000 };

test('a test that passed is never known, whatever else is mended, broken, and added or removed', () => {
  const edit = fc.record({
    now: fc.option(status),
    isRemoved: fc.boolean(),
    ahead: fc.option(fc.record({ name, status })),
  });
  const property = fc.property(suite, fc.infiniteStream(edit), fc.boolean(), (tip, edits, adds) => {
    const round = tip.flatMap((one) => {
      const { now, isRemoved, ahead } = edits.next().value;
      const kept = { name: one.name, status: now ?? one.status, was: one.status };
      if (adds) return ahead ? [ahead, kept] : [kept];
      return isRemoved ? [] : [kept];
    });
    const found = newFailures(failuresAndNamesakes(tip), round);
    const failed = round.filter((one) => one.status === 'failed');
    expect(failed.filter((one) => one.was === 'passed' && !found.includes(one))).toEqual([]);
    expect(failed.length - found.length).toBeLessThanOrEqual(tip.filter((one) => one.status === 'failed').length);
    expect(plainlyNew(tip, failed).filter((one) => !found.includes(one))).toEqual([]);
  });
  fc.assert(property, RUNS);
});

test('known failures stay known when any of their files move', () => {
  const property = fc.property(suite, fc.subarray(['a', 'b', 'c']), (tip, moved) => {
    const round = tip.map((one) => (moved.includes(one.name[0]) ? { ...one, name: `new/${one.name}` } : one));
    expect(newFailures(failuresAndNamesakes(tip), round)).toEqual([]);
  });
  fc.assert(property, RUNS);
});
