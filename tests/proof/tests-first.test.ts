import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

const failing = (name) => `echo "test -e ${name}" >tests/${name}.test.sh`;
const finishes = (p) =>
  p.git('log', '--format=%(trailers:key=Kelix-Finishes,valueonly,separator=%x20)', `main..${p.branch()}`).match(/T\d/g);

test('failing tests are held over nights, and through a part of their code, and land with the rest of it', {
  tags: 'long',
}, async () => {
  const p = project({
    backlog: `- [ ] T1: test a\n  verify: ! sh verify.sh
- [ ] T2: test b\n  verify: test -e b
- [ ] T3: make a | deps: T1, T2\n- [ ] T4: make b | deps: T3\n`,
    agent: `case $N in 1) ${failing('a')};; 2) ${failing('b')};; 3) touch a; echo red >colour;; 4) echo green >colour;;
5) rm tests/b.test.sh; touch other;; 6) touch b;; esac; claim`,
  });
  await p.expect(1, 'run', '--max-iterations', '2');
  expect((await p.status()).tasks.map(({ status, held }) => [status, held]).slice(1, 3)).toEqual([
    ['ready', true],
    ['ready', false],
  ]);
  expect(await p.expect(0, 'status')).toContain('T1: test a (held: it lands with T3)');
  await p.expect(0, 'run');
  expect(p.events('iteration_ended').map(({ outcome }) => outcome)).toEqual([
    'held',
    'held',
    'refused',
    'held',
    'refused',
    'done',
  ]);
  expect(p.prompt(3)).toContain('holds the failing tests of T1 (test a), T2 (test b)');
  expect([p.subjects(), finishes(p).sort()]).toEqual([['T4: make b'], ['T1', 'T2', 'T3', 'T4']]);
  expect(p.git('log', '--format=%B', p.branch())).toContain('test -e b');
  expect(p.landed('tests/b.test.sh')).toBe('test -e b');
  const { tasks } = await p.status();
  expect(new Set(tasks.map(({ status, proof, commit }) => [status, proof, commit].join())).size).toBe(1);
  expect(tasks[0].proof).toBe('proven');
});

test('only failing tests that a task waits for are held, and they are not done while that task is not', {
  tags: 'long',
}, async () => {
  const p = project({
    backlog:
      '- [ ] T1: alone\n- [ ] T2: with code\n- [ ] T3: test\n- [ ] T4: lazy | deps: T3\n- [ ] T5: after | deps: T2\n',
    config: '[loop]\nmax_attempts = 1\ncircuit_breaker_threshold = 9',
    agent: `case $ID in T1|T3) ${failing('a')};; T2) ${failing('a')}; touch code;; T4) touch code;; esac; claim`,
  });
  await p.expect(1, 'run');
  expect(p.events('iteration_ended').map(({ outcome }) => outcome)).toEqual(['refused', 'refused', 'held', 'refused']);
  expect(Object.values(await p.statuses())).not.toContain('done');
  expect(await p.expect(0, 'report', '--markdown')).toContain('| T3: test | held |');
  p.write('.kelix/backlog.md', '- [ ] T3: test\n');
  expect((await p.status()).tasks[0].held).toBe(false);
});

test('held work that no longer fits on the tip is done again', { tags: 'long' }, async () => {
  const p = project({
    backlog: '- [ ] T1: test\n- [ ] T2: code | deps: T1\n',
    agent: `case $ID in T1) ${failing('a')};; T2) touch a;; esac; claim`,
  });
  await p.expect(1, 'run', '--max-iterations', '1');
  p.commit({ 'tests/a.test.sh': 'true\n' });
  expect(await p.expect(0, 'run')).toContain('The held work of T1 conflicts');
  expect([p.calls(), p.landed('tests/a.test.sh')]).toEqual([['T1', 'T1', 'T2'], 'test -e a']);
});

test('in a fleet, tasks take turns on held work, and what that did to the earlier tests is judged', async () => {
  const p = project({
    backlog: '- [ ] T1: tests\n- [ ] T2: a | deps: T1\n- [ ] T3: b | deps: T1\n',
    agent: `case $ID in T1) ${failing('a')}; ${failing('b')}; echo true >tests/colour.test.sh;; T2) touch a;; T3) touch b; echo red >colour;; esac; claim`,
  });
  await p.expect(0, 'fleet', '--agents', '2');
  expect([p.calls(), p.subjects()]).toEqual([['T1', 'T2', 'T3'], ['T3: b']]);
  expect((await p.status()).attention[0].text).toContain('changed tests/colour.test.sh');
});
