import { expect, test } from 'vitest';
import { numbered, project } from '../support/project.ts';

test('a refusal names the way through, which lifts a rule for that path alone and costs no agent call', {
  tags: 'long',
}, async () => {
  const p = project({
    // The second attempt gives up, and the first is still the one that is kept for the owner.
    agent:
      '[ $N = 2 ] && { echo red >colour; claim; exit; }; echo "# $ID" | tee -a verify.sh >>.kelix/kelix.toml; solve',
  });
  const way = 'kelix retry T1 --allow .kelix/kelix.toml --allow verify.sh';
  expect(await p.expect(1, 'run')).toContain(way);
  expect((await p.status()).attention[0].next).toBe(way);
  expect(await p.expect(2, 'retry', 'T1', '--allow', '/etc')).toContain("from the project's root");
  expect(await p.expect(0, 'retry', 'T1', '--allow', 'verify.sh')).toContain(
    'needs more: `kelix retry T1 --allow .kelix',
  );
  expect(await p.expect(0, 'retry', 'T1', '--allow', '.kelix/kelix.toml')).toContain('with no agent call');
  await p.expect(0, 'add', 'Again', '--allow', 'verify.sh', '--allow', '.kelix/*.toml');
  await p.expect(0, 'run');
  expect(p.calls()).toEqual(['T1', 'T1', 'T2']);
  expect([p.landed('verify.sh'), p.landed('.kelix/kelix.toml')]).toEqual(
    Array(2).fill(expect.stringContaining('# T1\n# T2')),
  );
});

test('with a note too, an agent is called on the refused files', async () => {
  const p = project({ agent: '[ $N = 1 ] && echo "# more" >>verify.sh; solve', config: '[loop]\nmax_attempts = 1' });
  await p.expect(1, 'run');
  await p.expect(0, 'retry', 'T1', '--allow', 'verify.sh', '--note', 'Mind the comment');
  await p.expect(0, 'run');
  expect([p.prompt(2), p.landed('verify.sh')]).toEqual([
    expect.stringContaining('Mind the comment'),
    expect.stringContaining('# more'),
  ]);
});

test('a red baseline stops the night early and blames no task, whose work lands once it is green', {
  tags: 'long',
}, async () => {
  const p = project({
    backlog: numbered(4),
    files: { colour: 'red\n' },
    config: '[loop]\ncircuit_breaker_threshold = 9',
  });
  expect(await p.expect(1, 'run')).toMatch(/The checks failed before any task did.*No task is blamed/s);
  expect([p.calls(), Object.values(await p.statuses())]).toEqual([['T1', 'T1', 'T2'], Array(4).fill('ready')]);
  p.commit({ colour: 'green\n' });
  await p.expect(0, 'run');
  expect([p.calls().slice(3), p.subjects().length]).toEqual([['T3', 'T4'], 4]);
});

test('on a second red night untried tasks go first, and one that mends the tip is proven by that', {
  tags: 'long',
}, async () => {
  const agent = '[ $ID = T3 ] && echo green >colour; solve';
  const p = project({ backlog: numbered(3), files: { colour: 'red\n' }, agent });
  await p.expect(1, 'run');
  await p.expect(0, 'run');
  expect([p.calls(), p.subjects()]).toEqual([
    ['T1', 'T1', 'T2', 'T3'],
    ['T3: make T3', 'T1: make T1', 'T2: make T2'],
  ]);
  expect((await p.status()).tasks.map(({ proof }) => proof)).toEqual(['unproven', 'unproven', 'proven']);
});
