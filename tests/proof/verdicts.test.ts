import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

const COUNT = 'echo "$(git log -1 --format=%s)" >>"$SPY/runs"';
const prints = (name, text) =>
  `test "$(cat src/${name})" = ${text} || { echo "not ok 1 - ${name} is ${text}"; exit 1; }`;
// `put FILE TEXT` writes code, and `prove FILE TEXT` a test of it.
const TOOLS = `put() { echo "$2" >"src/$1"; }
prove() { echo "${prints('$1', '$2').replace(/"|\$\(/g, '\\$&')}" >"tests/$1.test.sh"; }`;
const owned = (...names) =>
  Object.fromEntries(
    names.flatMap((name) => [
      [`src/${name}`, 'old\n'],
      [`tests/${name}.test.sh`, `${prints(name, 'old')}\n`],
    ]),
  );

/** One night with a task for each case. Gives each task's verdict. */
async function night(cases, { files = {}, config = '' } = {}) {
  const p = project({
    files,
    checks: [COUNT, 'sh verify.sh'],
    config: `${config}\n[loop]\nmax_attempts = 1\ncircuit_breaker_threshold = 99`,
    backlog: cases.map(([, , notes], at) => `- [ ] T${at + 1}: case\n${notes ? `  ${notes}\n` : ''}`).join(''),
    agent: `${TOOLS}\ncase $ID in\n${cases.map(([agent], at) => `T${at + 1}) ${agent};;`).join('\n')}\nesac; claim`,
  });
  await p.kelix('run');
  const verdicts = p
    .events('iteration_ended')
    .map(({ commit, flags, proof, reason }) => (commit ? [proof.state, ...flags].join(': ') : `refused: ${reason}`));
  expect(verdicts.map((verdict, at) => [cases[at][0], verdict])).toEqual(
    cases.map(([agent, verdict]) => [agent, expect.stringMatching(verdict)]),
  );
  return p;
}

test('the earlier tests on the new code, and the new tests on the old code, give each verdict', {
  tags: 'long',
}, async () => {
  const p = await night(
    [
      ['put new yes; prove new yes', /^proven$/],
      ['put stub todo', /^unproven$/],
      ['put stub more; echo true >tests/stub.test.sh', /^unproven$/],
      [
        'put a new; prove a new',
        /^proven: changed tests\/a.test.sh, and 1 earlier test fails on the new code: a is old$/,
      ],
      ['put b new; echo new >fixtures/b', /^proven: changed fixtures\/b, and the earlier tests fail `sh verify.sh`/],
      [
        'put c new; rm tests/c.test.sh',
        /^refused: it deletes the test file tests\/c.test.sh, and 1 earlier test fails/,
      ],
      ['rm src/d tests/d.test.sh', /^unproven: removed the tests of tests\/d.test.sh$/],
      ['cat tests/e.test.sh >>tests/a.test.sh; rm tests/e.test.sh', /^unproven$/],
      ['put f new; rm tests/f.test.sh', /^unproven$/, 'allow: tests/f.test.sh'],
      ['put g new; echo "exit 0" >conftest.py', /^unproven: changed conftest.py, and 1 earlier test fails/],
      ['echo "import os  # noqa" >src/h.py', /^unproven: added the suppression `noqa` to src\/h.py$/],
    ],
    {
      files: {
        ...owned('a', 'c', 'd', 'e', 'f'),
        'src/b': 'old\n',
        'src/g': 'old\n',
        'fixtures/b': 'old\n',
        'tests/b.test.sh': 'cmp src/b fixtures/b\n',
        'tests/g.test.sh': `test ! -e conftest.py || . ./conftest.py\n${prints('g', 'old')}\n`,
      },
    },
  );
  const runs = p.read(`${p.spy}/runs`).split(/^(?=T\d+: case$)/m);
  expect(runs.slice(1, 5).map((text) => text.trim().split('\n').slice(1))).toEqual([
    ['the new tests', 'the new tests'],
    [],
    ['the new tests'],
    ['the earlier tests', 'the new tests', 'the new tests'],
  ]);
  const { tasks, attention } = await p.status();
  expect(tasks[0]).toMatchObject({ proof: 'proven', proven_by: ['new is yes'] });
  expect([tasks[1].proof, tasks[5].proof]).toEqual(['unproven', null]);
  expect(attention.find(({ task }) => task === 'T4').output).toMatch(/^FAILED a is old\n.*earlier-tests-004.log$/s);
  expect(await p.expect(0, 'status')).toMatch(
    /\| not ok 1 - a is old.*T2: case \(unproven\).*T1: case \(proven by new is yes\)/s,
  );
  const body = await p.expect(0, 'report', '--markdown');
  expect(body).toMatch(/T2: case \| done, to read \| unproven.*T1: case \| done, to read \| proven by new is yes/s);
  expect([body.includes('FAILED a is old'), body.includes(p.root)]).toEqual([true, false]);

  await p.expect(0, 'merge');
  await p.kelix('run', '--max-iterations', '1');
  expect((await p.status()).tasks[0].proof).toBe('proven');
});

test("a task's verify: must pass as the owner wrote it, and proves work that it was red without", {
  tags: 'long',
}, async () => {
  const owners =
    /^refused: it changes (accept.sh|want|package.json|acceptance\/x.sh), and the task's own verify: fails/;
  await night(
    [
      ['echo true >accept.sh; put x wrong', owners, 'verify: sh accept.sh'],
      ['echo true >acceptance/x.sh; put x wrong', owners, 'verify: sh acceptance/x.sh'],
      ['rewrite "s/sh accept.sh/true/" package.json', owners, 'verify: npm run accept'],
      ['echo old >want', owners, 'verify: cat src/x | diff - want'],
      ['echo true >later.sh', /^unproven$/],
      ['put z stub', /^unproven: passes its verify: only thanks to changes to later.sh$/, 'verify: sh later.sh'],
      ['echo "# more" >>accept.sh; put x right', /^proven$/, 'verify: sh accept.sh'],
      ['put y any', /^unproven$/, 'verify: sh accept.sh'],
      ['echo true >mine.sh; put y other', /^unproven$/, 'verify: sh mine.sh'],
      ['echo "echo hello" >greet.sh', /^proven$/, 'verify: sh greet.sh | grep hello'],
      ['echo "# added" >>tests/colour.test.sh', /^unproven$/, 'verify: grep added tests/colour.test.sh'],
    ],
    {
      files: {
        'accept.sh': 'grep right src/x\n',
        'acceptance/x.sh': 'grep right src/x\n',
        'later.sh': 'grep right src/z\n',
        want: 'new\n',
        'greet.sh': 'echo bye\n',
        'src/x': 'old\n',
        'package.json': '{ "scripts": { "accept": "sh accept.sh" } }\n',
      },
    },
  );
});

test('under "require" unproven code is sent back, until the owner waives that', { tags: 'long' }, async () => {
  const p = await night(
    [
      ['put a new', /^refused: it changes src\/a, .* Add a test that fails without the change$/],
      ['put b new; prove b new', /^proven$/],
      ['put c new', /^unproven$/, 'proof: waived, since it is a refactor'],
      ['echo more >>README.md', /^unproven$/],
    ],
    { files: { 'src/a': 'old\n' }, config: '[verify]\nproof = "require"' },
  );
  expect([p.prompt(1), p.prompt(3)].map((prompt) => /^proof: required$/m.test(prompt))).toEqual([true, false]);
  expect((await p.status()).attention[0].next).toBe('kelix retry T1 --waive-proof');
  await p.expect(0, 'retry', 'T1', '--waive-proof');
  await p.expect(0, 'run');
  expect([p.landed('src/a'), p.calls().length]).toEqual(['new', 4]);
});

test('on a red tip a test proves nothing by failing on the old code', async () => {
  // The new test holds for the old code too, where only the colour fails.
  await night(
    [['echo green >colour; put a new; echo "grep -q . src/a" >tests/a.test.sh', /^unproven: changed tests/]],
    {
      files: { ...owned('a'), colour: 'red\n' },
    },
  );
});

test('with proof off there is no extra run, and lines decide', async () => {
  const p = await night(
    [
      ['rm tests/a.test.sh', /^refused: it deletes the test file tests\/a.test.sh$/],
      ['put a new; prove a new', /^unmeasured: removed or changed 1 line of tests\/a.test.sh$/],
    ],
    { files: owned('a'), config: '[verify]\nproof = "off"' },
  );
  expect(p.read(`${p.spy}/runs`)).not.toMatch(/the (new|earlier) tests/);
});

test('an extra run that gives no answer leaves the work unmeasured, and lines decide', async () => {
  const setup = '[worktree]\nsetup = ["! git log -1 --format=%s | grep -q \'the .* tests\'"]';
  await night(
    [
      ['put a new; rm tests/a.test.sh', /^refused: it deletes the test file tests\/a.test.sh$/],
      [
        'put a new; prove a new',
        /^unmeasured: changed tests, and the earlier ones could not be run.*removed or changed/,
      ],
      ['put b new; prove b new', /^unmeasured$/],
    ],
    { files: owned('a'), config: setup },
  );
});
