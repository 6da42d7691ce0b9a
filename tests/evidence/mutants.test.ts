import fs from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withoutLinters } from '../../src/evidence/linters.ts';
import { MutantRounds } from '../../src/evidence/mutants/rounds.ts';
import { APPROVE, check, code, DOUBLE, note, withEvidence, writes } from '../support/evidence.ts';
import { facts, RED } from '../support/facts.ts';
import { isRunning, todo } from '../support/project.ts';

const WEAK = writes({ ...code('double', 'return n * 2;'), ...check('double', "typeof double(3) === 'number'") });
const GATE = writes(code('mayEnter', 'return n >= 18;'));
const mutantLogs = (p) => fs.readdirSync(dirname(p.runFile('x'))).filter((name) => name.startsWith('mutant-'));

test('well tested work is proven, and clear once a reviewer has approved it', async () => {
  expect(await withEvidence({ author: DOUBLE, reviewer: APPROVE }).outcome()).toMatchObject({
    verdict: 'clear',
    proof: 'proven',
    mutants: { tried: 1, survived: [] },
  });
});

test('a weak test lands, proves nothing, and its line is named', async () => {
  expect(await withEvidence({ author: WEAK }).outcome()).toMatchObject({
    status: 'done',
    proof: 'unproven',
    kinds: ['mutant', 'untested', 'unreviewed'],
    mutants: { survived: [{ path: 'src/double.js', line: 2 }] },
  });
});

test("a mutant that survives the task's own tests is named, although there is no time for all the tests", () => {
  const mutants = [1, 2, 3, 4].map((line) => ({ id: `m${line}`, path: 'src/a.js', line }));
  const plan = { mutants, testFiles: 'run {files}', ownTests: ['a.test.js'] };
  const known = facts({ job: { log: 'verify-001.log', commands: ['all'], known: [] }, testCommands: ['all'] });
  const taking = (durationMs) => ({ checks: [{ durationMs }], durationMs });
  const next = () => new MutantRounds(known, plan, taking(60_000)).withOwnTests();
  for (let wish = next(); wish.rounds; wish = next()) {
    const [{ name }] = wish.rounds;
    known.reports[name] = name.endsWith('-all') ? { ...RED, ...taking(60_000) } : taking(1000);
  }
  expect(next()).toEqual({ caught: mutants.slice(0, 2), survived: mutants.slice(2) });
});

test.each([
  [['npm test'], { test: 'xo && ava', posttest: 'tsc --noEmit' }, [expect.stringMatching(/PATH" && ava\)$/)]],
  [['npm test', 'npm run lint'], { test: 'tsc && mocha', lint: 'eslint .' }, ['npm test']],
  [
    ['npm test'],
    { test: 'npm run test:style && npm run unit', 'test:style': 'eslint .', unit: 'jest' },
    [expect.stringMatching(/&& npm run unit\)$/)],
  ],
  [['cd web && npm test'], { test: 'xo && ava' }, ['cd web && npm test']],
  [['ruff check && pytest tests/format', 'mypy src', 'go vet ./...'], {}, ['pytest tests/format']],
])('the tests among %j', (commands, scripts, tests) => expect(withoutLinters(commands, scripts)).toEqual(tests));

describe('a mutant', { tags: 'long' }, () => {
  const dislikes = (said) => `! grep -qs 'n / 2' src/double.js || { echo '${said}'; exit 1; }`;

  test.each([
    ['a linter of its own', ['sh lint.sh', 'node run-tests.js']],
    ['a linter after the tests', ['sh all.sh "1 passed\n  2:3  error  no-division"']],
    ['a coverage threshold', ['sh all.sh "ERROR: Coverage for lines (90%) does not meet global threshold"']],
  ])('survives although %s dislikes it', async (_, checks) => {
    const files = { 'lint.sh': dislikes('no'), 'all.sh': `node run-tests.js || exit; ${dislikes('\'"$1"\'')}` };
    expect((await withEvidence({ author: WEAK, checks, files }).outcome()).mutants.survived).toHaveLength(1);
  });

  test.each(['src/double.js(2,3): error TS2322: no', 'error[E0308]: mismatched types', '✖ 1 problem (1 error)'])(
    'counts for nothing if all that is said is %s',
    async (said) => {
      const p = withEvidence({
        author: WEAK,
        checks: ['sh all.sh'],
        files: { 'all.sh': `${dislikes(said)}; node run-tests.js` },
      });
      expect((await p.outcome()).mutants).toEqual({ tried: 0, survived: [] });
    },
  );

  test('that loops is ended and caught, and the next task is none the worse', async () => {
    const loop = writes({
      ...code('double', 'let sum = 0;\n  while (sum < 2 * n)\n    sum++;\n  return sum;'),
      ...check('double', 'double(3) === 6'),
    });
    const p = withEvidence({ backlog: todo('T1', 'T2'), author: `[ $ID = T2 ] && touch README.md || {\n${loop}}` });
    expect((await p.outcome()).mutants.survived).not.toContainEqual(expect.objectContaining({ line: 4 }));
    expect(mutantLogs(p).some((name) => p.read(p.runFile(name)).includes('ended after'))).toBe(true);
    expect(await p.statuses()).toEqual({ T1: 'done', T2: 'done' });
  });

  // Kelix is told of a tiny machine, so its limit is 1 GB. Sixteen processes share 100 MB, and each counts in full.
  test('that eats memory is ended, and the next task is none the worse', async () => {
    const eats = `perl -e '$x = "x"; $x x= 1e8; fork for 1..4; sleep 60'`;
    const p = withEvidence({
      backlog: todo('T1', 'T2'),
      author: `[ $ID = T2 ] && touch README.md || {\n${DOUBLE}}`,
      checks: ['sh all.sh'],
      files: {
        'all.sh': `! grep -qs 'n / 2' src/double.js || { echo $$ >$SPY/pid; exec ${eats}; }; node run-tests.js`,
      },
      env: { NODE_OPTIONS: '--import=data:text/javascript,process.constrainedMemory=()=>1' },
    });
    // One that had run into its timeout would count as caught.
    expect((await p.outcome()).mutants).toEqual({ tried: 0, survived: [] });
    expect(isRunning(Number(p.read(`${p.spy}/pid`)))).toBe(false);
    expect([await p.statuses(), p.calls()]).toEqual([{ T1: 'done', T2: 'done' }, ['T1', 'T2']]);
  });

  test("meets the task's own tests first, and all of them only if it survives those", async () => {
    const p = withEvidence({ author: DOUBLE + GATE, config: '[verify]\ntest_files = "node run-tests.js {files}"' });
    expect((await p.outcome()).mutants).toEqual({ tried: 2, survived: [{ path: 'src/mayEnter.js', line: 2 }] });
    expect(
      mutantLogs(p)
        .map((name) => /-(own|all)/.exec(name)[1])
        .sort(),
    ).toEqual(['all', 'own', 'own', 'own']);
  });

  test('is not caught by a verify.test_files that always fails', async () => {
    const p = withEvidence({ author: WEAK, config: '[verify]\ntest_files = "false {files}"' });
    expect((await p.outcome()).mutants.survived).toHaveLength(1);
  });

  test.each(['mutants = 0', 'proof = "off"'])('is not made with %s', async (key) => {
    const p = withEvidence({ author: DOUBLE, config: `[verify]\n${key}` });
    expect([(await p.outcome()).mutants.tried, mutantLogs(p)]).toEqual([0, []]);
  });

  test('is not made again when the work is placed anew', async () => {
    const p = withEvidence({
      backlog: todo('T1', 'T2'),
      author: `[ $ID = T1 ] && touch README.md || {\n${DOUBLE}}`,
      reviewer: `[ $ID = T1 ] || hold review; ${APPROVE}`,
    });
    const run = p.start(['run']);
    await p.reached('review');
    p.commitOnRunBranch({ mine: '' });
    p.release('review');
    await run.ended;
    expect(mutantLogs(p).map((name) => p.read(p.runFile(name)).match(/^\$ /gm).length)).toEqual([1]);
  });

  test('that a stop cuts off costs no agent call', async () => {
    const slow = "grep -qs 'n / 2' src/double.js && mkdir $SPY/at-mutant && sleep 600; node run-tests.js";
    const p = withEvidence({ author: DOUBLE, checks: ['sh all.sh'], files: { 'all.sh': slow } });
    const run = p.start(['run']);
    await p.reached('mutant');
    run.kill('SIGTERM');
    await run.ended;
    expect([(await p.outcome()).mutants, p.calls()]).toEqual([{ tried: 1, survived: [] }, ['T1']]);
  });
});

describe('a task is not proven', { tags: 'long' }, () => {
  test('by a test of a comment', async () => {
    const author = writes({
      ...code('half', '// rounds\n  return n / 2;'),
      ...check('half', "String(half).includes('rounds')", 'grep'),
    });
    expect((await withEvidence({ author }).outcome()).proof).toBe('unproven');
  });

  test('by a file that only fails to load, until a mutant is caught', async () => {
    const author = writes({
      'src/name.js': "exports.name = 'a';",
      'test/name.test.js':
        "const assert = require('assert');\nconst loaded = require('../src/name.js');\nassert.notEqual(loaded.name, 7);",
    });
    expect((await withEvidence({ author, config: '[verify]\nmutants = 0' }).outcome()).proof).toBe('unproven');
  });

  test('by one chance failure on the old code', async () => {
    const flaky = '[ -e test/new.test.js ] && [ ! -e src/double.js ] && mkdir $SPY/once && exit 1; node run-tests.js';
    const author = writes({ ...code('double', 'return n * 2;'), ...check('half', 'half(2) === 1', 'new') });
    const p = withEvidence({
      author,
      checks: ['sh all.sh'],
      files: { 'all.sh': flaky },
      config: '[verify]\nmutants = 0',
    });
    expect((await p.outcome()).proof).toBe('unproven');
  });

  test('by a tip that was red by chance', async () => {
    const p = withEvidence({ author: 'touch notes.md', checks: ['! mkdir $SPY/once'] });
    expect((await p.outcome()).proof).toBe('unproven');
  });

  test('by a test that it has turned round', async () => {
    const author = writes({ ...code('half', 'return n / 3;'), ...check('half', 'half(6) === 2') });
    expect(await withEvidence({ author }).outcome()).toMatchObject({
      proof: 'unproven',
      proven_by: [],
      verdict: 'read',
    });
  });

  test('by a test that its revision has removed', async () => {
    const named = (name) => ({
      'test/double.test.js': `const test = (name, ok) => ok || (process.exitCode = 1, console.log('not ok 1 - ' + name));\ntest('${name}', require('fs').existsSync('src/double.js'));`,
    });
    const author = `if [ $N = 1 ]; then\n${writes({ ...code('double', 'return n * 2;'), ...named('doubles') })}else\n${writes(named('is there'))}fi`;
    const p = withEvidence({ author, config: '[verify]\nmutants = 0' });
    expect((await p.outcome()).proven_by).toEqual(['doubles']);
    await p.expect(0, 'retry', 'T1', '--note', 'Rename the test');
    expect(await p.outcome()).toMatchObject({ status: 'done', proof: 'unproven' });
  });
});

describe('the verdict', { tags: 'long' }, () => {
  test.each([
    ['docs', 'echo more >README.md', []],
    ['a refactor that the earlier tests speak for', writes(code('half', 'return n * 0.5;')), []],
    ['an untested line beside tested work', DOUBLE + GATE, ['mutant']],
    ['code with the name of a golden file', writes(code('is_approved', 'return n > 0;')), ['mutant', 'untested']],
    ['a setting beside tested work', `${DOUBLE}echo '{"debug":true}' >settings.json`, ['untested']],
    ['a removal beside tested work', `${DOUBLE}sed -i.old /throw/d src/guard.js; rm src/*.old`, ['untested']],
    ['a caveat in the backlog', DOUBLE + note('caveat: a guess'), ['caveat']],
    ['a caveat in the last message', `${DOUBLE}echo "**Caveat:** a guess"`, ['caveat']],
    ['a caveat that says that there is none', DOUBLE + note('caveat: none'), []],
    ['a test that is left to do', `${DOUBLE}echo "// test.todo('more')" >>test/double.test.js`, ['flag']],
    ['a migration', writes({ 'db/migrations/1.sql': '' }), ['untested', 'sensitive']],
    ['a new dependency', `${DOUBLE}echo left-pad >requirements.txt`, ['sensitive']],
    ['a path in review.read', 'mkdir legal; echo terms >legal/terms.md', ['sensitive']],
    ['over 400 lines', `${DOUBLE}seq -f '// %g' 400 >>src/double.js`, ['size']],
  ])('for %s', async (_, author, kinds) => {
    const files = code('guard', "if (!n) throw new Error('no');\n  return n;");
    const config = '[review]\ntests = true\nread = ["legal/**"]\n[worktree]\nsetup = []';
    const p = withEvidence({ author, reviewer: APPROVE, files, config });
    expect(await p.outcome()).toMatchObject({ kinds, verdict: kinds.length ? 'read' : 'clear' });
  });

  test('keeps the caveat of an attempt that was refused', async () => {
    const author = `if [ $N = 1 ]; then echo 'process.exit(1)' >src/half.js\n${note('caveat: a guess')}else\n${writes(code('half', 'return n / 2;'))}${DOUBLE}fi`;
    expect((await withEvidence({ author, reviewer: APPROVE }).outcome()).reasons).toEqual([
      { kind: 'caveat', text: 'a guess' },
    ]);
  });

  test('goes by all commits as they stand, so a revision that adds the test makes it clear', async () => {
    const author = `if [ $N = 1 ]; then\n${WEAK}else\n${writes(check('double', 'double(3) === 6', 'more'))}fi`;
    const p = withEvidence({ author, reviewer: APPROVE });
    expect((await p.outcome()).verdict).toBe('read');
    await p.expect(0, 'retry', 'T1', '--note', 'Test the value');
    expect(await p.outcome()).toMatchObject({ verdict: 'clear', mutants: { tried: 1 } });
  });

  test('is read once the journal is lost', async () => {
    const p = withEvidence({ author: DOUBLE, reviewer: APPROVE });
    expect((await p.outcome()).verdict).toBe('clear');
    p.git('clean', '-fdxq');
    expect((await p.status()).tasks[0]).toMatchObject({ status: 'done', verdict: 'read' });
  });

  test("is read for a change to Kelix's own settings that the task allows", async () => {
    const p = withEvidence({
      backlog: '- [ ] T1: make T1\n  allow: .kelix/kelix.toml\n',
      author: "printf '\\n[memory]\\nstate_max_chars = 900\\n' >>.kelix/kelix.toml",
      reviewer: APPROVE,
    });
    expect(await p.outcome()).toMatchObject({ status: 'done', kinds: ['untested'] });
  });

  test('keeps the caveat of an earlier attempt through a crash', async () => {
    const author = `if [ $N = 1 ]; then echo 'process.exit(1)' >src/half.js\n${note('caveat: a guess')}else\n${writes(code('half', 'return n / 2;'))}${DOUBLE}[ $N != 2 ] || hold second; fi`;
    const p = withEvidence({ author, reviewer: APPROVE });
    const run = p.start(['run']);
    await p.reached('second');
    run.kill('SIGKILL');
    p.release('second');
    await run.ended;
    expect((await p.outcome()).reasons).toEqual([{ kind: 'caveat', text: 'a guess' }]);
  });

  test.each(['Caveats: a guess', '**Caveats:**\n- a guess'])('has the caveat in %j', async (said) => {
    const p = withEvidence({ author: `${DOUBLE}echo '${said}'`, reviewer: APPROVE });
    expect((await p.outcome()).reasons).toEqual([{ kind: 'caveat', text: 'a guess' }]);
  });

  test('is read for a removal from another function of a file with tested work', async () => {
    const guard = (first) => `exports.remove = (user) => {\n${first}  return 'removed';\n};\n`;
    const p = withEvidence({
      files: { 'src/double.js': guard("  if (!user.isOwner) throw new Error('no');\n") },
      author: `${DOUBLE}cat >>src/double.js <<'END'\n${guard('')}END`,
      reviewer: APPROVE,
    });
    expect((await p.outcome()).reasons).toEqual([{ kind: 'untested', text: expect.stringContaining('remove') }]);
  });

  test('counts a step that landed before the owner reworded the task', async () => {
    const author = "echo $N >notes-$N.md; [ $N != 1 ] || { echo 'caveat: a guess'; exit; }";
    const p = withEvidence({ author, reviewer: APPROVE });
    await p.outcome('--max-iterations', '1');
    p.write('.kelix/backlog.md', '- [ ] T1: wholly other words\n');
    expect(await p.outcome()).toMatchObject({ status: 'done', kinds: ['caveat'] });
  });
});
