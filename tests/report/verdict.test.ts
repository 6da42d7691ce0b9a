import { expect, test } from 'vitest';
import { onGitHub } from '../support/github.ts';
import { judgedNight } from '../support/judged.ts';
import { project, todo } from '../support/project.ts';

const times = (text, part) => text.split(part).length - 1;

test('everything leads with the verdict, and gives each reason once', { tags: 'long' }, async () => {
  const { p, out } = await judgedNight();
  expect(out).toMatch(/T1 done.* · clear\n[\s\S]*T2 done.* · to read\n[\s\S]*\n◍ 1 clear, 2 to read\n/);
  const [status, body] = [await p.expect(0, 'status'), await p.expect(0, 'report', '--markdown')];
  expect(status).toMatch(/^◍ 1 clear, 2 to read\n.*T2: .* · to read.*T1: .* · clear/s);
  expect(body).toMatch(/^# Kelix: 1 clear, 2 to read \(3 tasks done\)/);
  for (const text of [out, status, body, p.read(p.runFile('retrospective.md'))]) {
    expect(text).toMatch(
      /To read\n.*T2: .*age\.js:2:`? no test noticed when.*T3: .*is wrong: no such rule.*expected 15/s,
    );
    expect(times(text, 'age.js:2')).toBe(1);
    expect(text).not.toMatch(/only a hint|Nothing is blocked|switch review on/);
  }
  expect(JSON.parse(p.read(`${p.spy}/notices`))).toMatchObject({
    text: expect.stringMatching(/^Kelix: 1 clear, 2 to read \(T2, T3\)\. The run ended as completed/),
    clear: ['T1'],
    to_read: [{ task: 'T2' }, { task: 'T3', reasons: [{ kind: 'disputed' }] }],
  });

  expect(body).toMatch(/The test:\n +```\n +echo "FAIL: expected 15"/);
  expect(status).toContain('`kelix log T3` shows the test');
  expect(await p.expect(0, 'log', 'T3')).toMatch(/· to read\n.*no such rule.*\| echo "FAIL/s);
  expect(await p.expect(0, 'log', 'T2')).toMatch(/mutants: 0 of \d caught\n.*age\.js:2: no test/);
  const { iterations } = JSON.parse((await p.kelix('log', '--json')).stdout);
  expect(iterations.map(({ verdict }) => verdict)).toEqual(['clear', 'read', null, 'read']);

  await p.expect(0, 'drop', 'T3');
  expect(await p.expect(0, 'status')).toMatch(/^◍ 1 clear, 1 to read\n/);
  await p.expect(0, 'merge');
  expect(await p.expect(0, 'status')).not.toMatch(/to read/i);
});

test('work that only lacks a review is named once, and a flag is not said twice', { tags: 'long' }, async () => {
  const p = project({
    backlog: todo('T1', 'T2', 'T3'),
    agent:
      'case $ID in T3) echo blue >colour; echo true >tests/colour.test.sh; solve;; *) echo words >$ID.md; claim;; esac',
  });
  await p.expect(0, 'run');
  const flag = (await p.status()).attention.find(({ kind }) => kind === 'flag').text.replace('T3 ', '');
  const status = await p.expect(0, 'status');
  expect(status).toMatch(/To read\n◍ T3: .*◍ T1, T2\n {2}- No reviewer approved them\n.*\[review\] tests = true/s);
  expect([times(status, flag), times(status, '[review]')]).toEqual([1, 1]);
});

test("a task's pull request leads with its own verdict", { tags: 'long' }, async () => {
  const p = await onGitHub({ backlog: todo('T1', 'T2'), agent: 'solve; echo "caveat: a guess in $ID"' });
  await p.expect(0, 'run');
  await p.expect(0, 'pr', '--per-task');
  expect(p.hub.pulls()[1].body).toMatch(
    /^\*\*0 clear, 1 to read\*\*\n\n## To read\n\n- T2: make T2\n {2}- Caveat: a guess in T2/,
  );
});

test('a caveat reaches a revision, goes on counting, and is still told after the merge', { tags: 'long' }, async () => {
  const p = project({ agent: 'solve; echo $N >>out/T1; [ $N = 2 ] || echo "caveat: the name is a guess"' });
  await p.expect(0, 'run');
  await p.expect(0, 'retry', 'T1', '--note', 'Look the name up');
  expect(await p.expect(0, 'run')).toContain('Caveat: Before its revision: the name is a guess');
  expect(p.prompt(2)).toMatch(/earlier work:\nCaveat: the name is a guess/);
  expect(JSON.parse(p.read('.kelix/memory/loop-metrics.json')).iterations[1].retry_count).toBe(0);
  await p.expect(0, 'merge');
  await p.expect(0, 'report');
  for (const text of [await p.expect(0, 'report', '--markdown'), p.read(p.runFile('report.html'))])
    expect(text).toContain('Caveat: the name is a guess');
});
