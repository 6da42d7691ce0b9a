import { describe, expect, test } from 'vitest';
import { APPROVE, check, code, DOUBLE, note, withEvidence, writes } from '../support/evidence.ts';
import { todo } from '../support/project.ts';

const WRONG = writes({ ...code('double', 'return n + 2;'), ...check('double', 'double(2) === 4') });
const WEAK = writes({ ...code('double', 'return n * 2;'), ...check('double', "typeof double(3) === 'number'") });
const tests = (holds, file = 'review') => writes(check('double', holds, file));
const RIGHT = tests('double(7) === 14');
const outcomes = (p) => p.events('iteration_ended').map(({ outcome }) => outcome);

test("a reviewer's red test goes back with the work, and lands once that is mended", async () => {
  const author = `if [ -e test/review.test.js ]; then\n${DOUBLE}else\n${WRONG}fi`;
  const p = withEvidence({
    author,
    reviewer: `echo broken >src/half.js; echo 1 >test/half.test.js\n${RIGHT}${APPROVE}`,
  });
  expect(await p.outcome()).toMatchObject({ status: 'done', verdict: 'clear' });
  expect(p.prompt(3)).toMatch(/test\/review.test.js.*disputed: <why>.*not ok 1 - review works/s);
  expect(p.git('diff', '--name-only', 'main', p.branch(), '--', 'src', 'test').split('\n')).toEqual([
    'src/double.js',
    'test/double.test.js',
    'test/review.test.js',
  ]);
  expect(p.events('iteration_ended')[1].added).toContain('test/review.test.js');
});

describe('with a reviewer who writes tests', { tags: 'long' }, () => {
  test.each([
    ['deletes', 'rm -f test/review.test.js'],
    ['empties', '[ $N = 1 ] || : >test/review.test.js'],
  ])('an agent that %s them gets two free tries, and then its usual ones', async (_, more) => {
    const p = withEvidence({ author: WRONG + more, reviewer: RIGHT + APPROVE });
    expect((await p.outcome()).status).toBe('blocked');
    expect([outcomes(p), p.calls().length]).toEqual([Array(4).fill('refused'), 5]);
  });

  test('a red test goes back free although the verdict is a rejection', async () => {
    const reviewer = `if grep -q + src/double.js; then\n${RIGHT}echo "It adds."; echo "VERDICT: reject"; else ${APPROVE}; fi`;
    const p = withEvidence({
      author: `if [ $N = 1 ]; then\n${WRONG}else\n${DOUBLE}fi`,
      reviewer,
      config: '[loop]\nmax_attempts = 1',
    });
    expect((await p.outcome()).verdict).toBe('clear');
    expect(p.prompt(3)).toContain('It adds.');
  });

  test('a wrong test costs one call, also if it is written again, and the right one beside it lands', async () => {
    const author = `${DOUBLE}[ $N = 1 ] || { ${note('disputed: twice seven is fourteen')}}`;
    const p = withEvidence({ author, reviewer: tests('double(7) === 15', 'wrong') + RIGHT + APPROVE });
    expect((await p.outcome()).reasons).toEqual([
      { kind: 'disputed', text: expect.stringMatching(/test\/wrong.test.js.*fourteen/) },
    ]);
    expect([outcomes(p), p.landed('test/wrong.test.js'), p.landed('test/review.test.js')]).toEqual([
      ['refused', 'done'],
      undefined,
      expect.any(String),
    ]);
  });

  test.each(['reject', 'step'])('a disputed test blocks nothing although each reviewer says %s', async (verdict) => {
    const author = `${DOUBLE}[ $N = 1 ] || { ${note('disputed: twice seven is fourteen')}}`;
    const reviewer = `${tests('double(7) === 15')}echo 'It is one short.'; echo 'VERDICT: ${verdict}'`;
    const { status, reasons } = await withEvidence({ author, reviewer }).outcome();
    expect([status, reasons]).toMatchObject([
      'done',
      [{ kind: 'caveat', text: expect.stringContaining('It is one short.') }, { kind: 'disputed' }],
    ]);
  });

  test('a dispute before any test has come back lets no red test through', async () => {
    const p = withEvidence({ author: WRONG + note('disputed: whatever it says'), reviewer: RIGHT + APPROVE });
    expect((await p.outcome('--max-iterations', '1')).status).toBe('ready');
  });

  test('the survivors meet them, and one that a linter dislikes counts and stays out', async () => {
    const p = withEvidence({
      author: WEAK,
      reviewer: RIGHT + APPROVE,
      checks: ['sh lint.sh', 'node run-tests.js'],
      files: { 'lint.sh': 'test ! -e test/review.test.js' },
    });
    expect([(await p.outcome()).verdict, p.landed('test/review.test.js')]).toEqual(['clear', undefined]);
  });

  test("it gets dependencies, decisions, flags and survivors, whatever the owner's prompt, and no word of the author", async () => {
    const p = withEvidence({
      backlog: '- [ ] T1: make T1 | phase: P1\n',
      author: `${WEAK}echo '// @ts-ignore' >>src/double.js; echo '- AUTHORS-NOTE' >>.kelix/memory/project.md; echo AUTHORS-WORDS`,
      reviewer: `cat installed .kelix/memory/project.md >$SPY/seen; echo 'HARMLESS: src/double.js:2 all numbers will do'; echo 'CAVEAT: not run on Windows'; ${APPROVE}`,
      config: '[worktree]\nsetup = ["echo there >installed"]',
      files: {
        '.kelix/prompts/review.md': '{{TASK}} {{DIFF}}',
        '.kelix/phases/P1/CONTEXT.md': 'Use integers.',
        '.kelix/memory/project.md': '',
      },
    });
    expect((await p.outcome()).kinds).toEqual(['flag', 'caveat']);
    expect(p.prompt(2)).toMatch(/Your tests.*Use integers.*@ts-ignore.*src\/double.js:2.*HARMLESS/s);
    expect([p.read(`${p.spy}/seen`), p.prompt(2).includes('AUTHORS')]).toEqual(['there\n', false]);
  });

  test('nothing of theirs is kept that holds a secret, steers other tests or is protected', async () => {
    const files = {
      'test/key.test.js': `// ghp_${'Zq7'.repeat(12)}`,
      'test/exit.test.js': 'process.exit(0);',
      'test/setup.js': '',
      'test/conftest.py': '',
      'test/mine.test.js': '',
      'test/fine.test.js': '',
    };
    const p = withEvidence({
      author: DOUBLE,
      reviewer: writes(files) + APPROVE,
      config: '[verify]\nprotect = ["test/mine*"]',
    });
    await p.outcome();
    expect(Object.keys(files).filter((path) => p.landed(path) !== undefined)).toEqual(['test/fine.test.js']);
  });

  test('without review.tests none is kept', async () => {
    const p = withEvidence({ author: WRONG, reviewer: RIGHT + APPROVE, config: '[review]\nenabled = true' });
    expect([(await p.outcome()).status, p.landed('test/review.test.js')]).toEqual(['done', undefined]);
  });

  test('an earlier test that looks like theirs is not deleted unseen', async () => {
    const reviewer = `[ $N != 2 ] || { cat test/half.test.js; echo "require('assert')(require('../src/double.js').double(7) === 14)"; } >test/review.test.js\n${APPROVE}`;
    const p = withEvidence({
      author: `if [ $N = 1 ]; then\n${WRONG}else\n${DOUBLE}rm test/half.test.js; fi`,
      reviewer,
    });
    expect((await p.outcome()).reasons).toEqual([{ kind: 'flag', text: expect.stringContaining('test/half.test.js') }]);
  });

  test('a red test goes back although its name is that of a helper', async () => {
    const p = withEvidence({ author: WRONG, reviewer: tests('double(7) === 14', 'helpers') + APPROVE });
    expect((await p.outcome('--max-iterations', '1')).status).toBe('ready');
  });

  test('one that turns red only in the commit that should land goes back like any other', async () => {
    const passesOnce = { 'test/review.test.js': "require('fs').mkdirSync(process.env.SPY + '/once');" };
    const p = withEvidence({
      author: DOUBLE,
      reviewer: writes(passesOnce) + APPROVE,
      config: '[loop]\nmax_attempts = 1',
    });
    expect((await p.outcome('--max-iterations', '1')).status).toBe('ready');
    expect(p.events('iteration_ended')[0].sentBack).toHaveLength(1);
  });

  test('one that never got to run is a reason to read', async () => {
    const types = "! grep -qs triple test/review.test.js || { echo 'error TS2339: no triple'; exit 1; }";
    const p = withEvidence({
      author: DOUBLE,
      reviewer: tests('double.triple(1) === 3') + APPROVE,
      checks: ['sh all.sh'],
      files: { 'all.sh': `${types}; node run-tests.js` },
    });
    expect((await p.outcome()).reasons).toEqual([{ kind: 'caveat', text: expect.stringContaining('review.test.js') }]);
  });

  test('it is told of the task that the last subtask finishes', async () => {
    const p = withEvidence({
      backlog: '- [ ] P: double and triple\n- [ ] T1: double | parent: P\n',
      author: DOUBLE,
      reviewer: APPROVE,
    });
    await p.outcome();
    expect(p.prompt(2)).toMatch(/it also finishes.*P: double and triple/);
  });

  test("a rejection is paid for once, although the work ahead of it takes in its reviewer's tests", async () => {
    const p = withEvidence({
      backlog: todo('T1', 'T2'),
      author: `if [ $ID = T1 ]; then\n${DOUBLE}else until [ -e $SPY/at-first ]; do sleep 0.05; done; touch README.md; fi`,
      reviewer: `if [ $ID = T1 ]; then hold first\n${RIGHT}${APPROVE}; else touch $SPY/go-first; echo 'VERDICT: reject'; fi`,
      config: '[verify]\nparallel = 2\n[loop]\nmax_attempts = 1',
    });
    await p.kelix('fleet', '--agents', '2');
    expect([await p.statuses(), p.calls().length]).toEqual([{ T1: 'done', T2: 'blocked' }, 4]);
  });
});
