import { resolve } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJunit } from '../../src/checks/results/junit.ts';
import { nightOfCases } from '../support/cases.ts';
import { project } from '../support/project.ts';

const KNOWN =
  '[verify]\njunit = ["cache/*.xml"]\nknown_failures = true\n[loop]\nmax_attempts = 1\ncircuit_breaker_threshold = 99';

const night = (check, files, cases) =>
  nightOfCases({ checks: [`mkdir -p cache; ${check}`], files, config: KNOWN }, cases);

test('node:test: known failures are tolerated and only shrink, and no other failure hides behind them', {
  tags: 'long',
}, async () => {
  const spec = `const { test } = require('node:test'), { ok } = require('assert'), lib = require('../lib.js');
test('old \\x1b[31m<broken>', () => ok(lib.old));
test('twin', () => ok(lib.first));
test('twin', () => ok(lib.twin));
test('parent', async (t) => { await t.test('child', () => {}); ok(lib.parent); });
test('later', { todo: true }, () => ok(false));
if (lib.last) test('last', () => {});\n`;
  const set = (key, value) => `echo "exports.${key} = ${value};" >>lib.js`;
  const p = await night(
    'node --test --test-reporter=junit --test-reporter-destination=cache/junit.xml spec/',
    { 'spec/a.test.js': spec, 'lib.js': 'Object.assign(exports, { twin: true, parent: true, last: true });\n' },
    [
      [`${set('twin', false)}; ${set('first', true)}`, /1 test of the check .* failed \(twin \(2\)\)/],
      [set('parent', false), /a failure that the report does not name/],
      [set('last', false), /1 test that passed on the tip did not run: last/],
      [set('old', true), /^proven: old <broken>$/],
      [
        `${set('stub', 0)}; echo "require('../new.js'); require('node:test').test.skip('new');" >spec/new.test.js; touch new.js`,
        /^unproven$/,
      ],
      [set('old', false), /failed \(old <broken>\)/],
      [
        'rewrite "s/ok.lib.first./1/" spec/a.test.js',
        /^unproven: changed spec\/a.test.js, and only that ends the known failure of twin/,
      ],
    ],
  );
  expect(p.prompt(1)).toContain('may go on failing: old <broken>, twin');
  expect(
    p
      .events('iteration_ended')
      .map(({ knownFailures }) => knownFailures)
      .filter(Boolean),
  ).toEqual([['twin'], ['twin'], []]);
});

test('vitest: an unhandled rejection does not hide behind a known failure, which the reports list', {
  tags: 'long',
}, async () => {
  const p = await night(
    `node ${resolve('node_modules/vitest/vitest.mjs')} run --globals --no-cache --reporter=default --reporter=junit --outputFile=cache/junit.xml spec || { seq 9999; false; }`,
    {
      'spec/a.test.js':
        "import { go } from '../lib.js';\ntest('broken', () => expect(1).toBe(2));\ntest('goes', () => go());\n",
      'lib.js': 'export const go = () => {};\n',
    },
    [
      ['echo "Promise.reject(new Error());" >>lib.js', /1 test of the check .* failed/],
      ['true', /^unproven$/],
    ],
  );
  expect((await p.status()).run.known_failures).toEqual(['spec/a.test.js > broken']);
  expect(await p.expect(0, 'report', '--markdown')).toContain('## Known failures\n\n- spec/a.test.js > broken');
});

test('pytest: a new test is proof by name, and a file that does not load is no known failure', {
  tags: 'long',
}, async () => {
  const p = await night(
    'pytest -q -p no:cacheprovider --junitxml=cache/junit.xml .',
    {
      'test_lib.py': 'import lib\ndef test_broken():\n    assert False\ndef test_a():\n    assert lib.a\n',
      'lib.py': 'a = 1\n',
    },
    [
      [
        'echo "b = 1" >>lib.py; printf "def test_b():\\n    assert lib.b\\n" >>test_lib.py',
        /^proven: test_lib > test_b$/,
      ],
      ['echo "def (" >>lib.py', /1 test of the check .* failed \(test_lib\)/],
      ['mv test_lib.py test_moved.py', /^unproven$/],
    ],
  );
  p.commit({ 'lib.py': 'def (\n' });
  expect(await p.expect(1, 'doctor')).toContain('failed (test_lib)');
});

test('a report that is missing, stale or cut short fails a green check, and so does a failing test in it', async () => {
  const report = (inside) => `<testsuite><testcase name="a">${inside}</testcase></testsuite>`;
  await night(
    'sh write.txt',
    {
      'write.txt': 'sh src/write\n',
      'src/write': 'cp good cache/junit.xml\n',
      good: report(''),
      bad: report('<failure/>'),
    },
    [
      ['echo true >src/write', /cache\/\*.xml is missing/],
      ['echo "cp good cache/junit.xml; touch -t 202001010000 cache/junit.xml" >src/write', /is stale/],
      ['echo "head -c 30 good >cache/junit.xml" >src/write', /cache\/junit.xml is cut short/],
      ['echo "cp bad cache/junit.xml" >src/write', /failed \(a\)/],
      ['echo "cp good cache/junit.xml; exit 1" >src/write', /failed with exit 1/],
    ],
  );
});

test("init and doctor suggest known failures, with the runner's flag", async () => {
  const p = project({
    init: false,
    files: {
      'package.json': '{ "scripts": { "test": "node --test spec/" } }',
      'spec/a.test.js': "require('node:test')('broken', () => { throw 1; });\n",
    },
  });
  const advice = /--test-reporter=junit .*junit = \["junit.xml"\].*known_failures = true/s;
  expect(await p.expect(0, 'init', '--agent', 'mock')).toMatch(advice);
  expect(await p.expect(1, 'doctor')).toMatch(advice);
  p.write('.kelix/kelix.toml', '[verify]\nknown_failures = true\n');
  expect(await p.expect(2, 'run')).toContain('kelix.toml:2: verify.known_failures needs junit');
});

test('any report reads back as it was written, and no part of one reads at all', () => {
  const INSIDE = { passed: '', failed: '<failure message="no"/>', skipped: '<skipped/>' };
  const name = fc.stringMatching(/^[a-z<>&"'é1]{1,8}$/);
  const cases = fc.array(fc.record({ name, status: fc.constantFrom(...Object.keys(INSIDE)) }));
  const quoted = (text) => text.replace(/[<>&"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const property = fc.property(cases, fc.nat(), (list, cut) => {
    const rows = list.map((one) => `<testcase name="/work/${quoted(one.name)}">${INSIDE[one.status]}</testcase>`);
    const xml = `<?xml version="1.0"?><testsuites><testsuite>${rows.join('\n')}</testsuite></testsuites>`;
    expect(parseJunit(xml, '/work')).toMatchObject(list);
    expect(parseJunit(xml.slice(0, cut % xml.length), '/work')).toBeUndefined();
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
