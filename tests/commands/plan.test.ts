import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseRoadmap } from '../../src/backlog/roadmap.ts';
import { withOptions } from '../../src/commands/backlog/plan/questions.ts';
import { project, todo } from '../support/project.ts';

const QUESTIONS = '```QUESTIONS\nQ1: Format\n1. CSV (recommended)\n2. JSON\n```';
const ROADMAP =
  '## Milestone M1 - Export\n### Phase P1 - Core\n- REQ-1: writes\n### Phase P2 — Docs\n- REQ-2: explains\n';
const task = (id, n, details = `out/${id} exists; the tests pass`) =>
  `- [ ] ${id}: make ${id} | status: ready | phase: P${n} | req: REQ-${n}\n  details: ${details}\n`;
const planner = (first, second = '') => `case $KELIX_PURPOSE$(grep -c '^Plan the goal' $SPY/$N/prompt) in
plan0) echo stray >stray; echo '${QUESTIONS}';;
plan1) echo red >colour; echo '${ROADMAP}' >.kelix/roadmap.md
  if grep -q 'make A' .kelix/backlog.md; then true; ${second}
  else rewrite 's/\\[ \\] T1/[x] T1/' .kelix/backlog.md; echo '${first}' >>.kelix/backlog.md; fi;;
*) solve;;
esac`;

test('from a goal through plan, promote and run to a merged branch', { tags: 'long' }, async () => {
  const p = project({ agent: planner(task('B', 2) + task('A', 1)) });
  expect(await p.expect(0, 'plan', 'Add export')).toContain('.kelix/phases/add-export/QUESTIONS.md');
  const questions = '.kelix/phases/add-export/QUESTIONS.md';
  await p.expect(0, 'plan', 'Add export');
  p.write(questions, p.read(questions).replace('answer:', 'Answer: 2, and sorted').replaceAll('\n', '\r\n'));
  await p.expect(0, 'plan');
  for (const n of [1, 2]) expect(p.prompt(n)).toMatch(/Add export.*<checks>\nsh verify.sh/s);
  expect(await p.expect(2, 'plan')).toContain('there is no goal');
  expect([p.calls().length, await p.statuses()]).toEqual([2, { T1: 'ready', A: 'proposed', B: 'proposed' }]);
  expect(p.git('status', '--porcelain').replace(/^.. \.kelix.*\n?/gm, '')).toBe('');
  await p.expect(0, 'promote', '--all');
  await p.expect(0, 'run');
  expect(p.calls().slice(2)).toEqual(['A', 'B', 'T1']);
  expect(p.prompt(3)).toMatch(/- phase: P1[\s\S]*<phase_context>[\s\S]*Format\*\* — JSON, and sorted/);
  expect(p.prompt(4)).toContain('- phase: P2');
  await p.expect(0, 'merge');
  expect([p.read('out/B'), p.git('status', '--porcelain')]).toEqual(['B\n', '']);
  expect(p.read('.kelix/STATE.md')).toMatch(/last_task: T1\n- last_verified_commit: \w{40}\n- done: 3/);
});

test('a draft that fails lint goes back once', async () => {
  const vague = task('A', 1, 'improve it') + task('B', 2);
  const mended = project({ agent: planner(vague, "rewrite 's/improve it/the tests pass/' .kelix/backlog.md") });
  await mended.expect(0, 'plan', 'Add export', '--yes');
  expect(mended.prompt(3)).toMatch(/— CSV\n[\s\S]*A: no_acceptance_signal/);
  const hopeless = project({ agent: planner(vague) });
  expect(await hopeless.expect(1, 'plan', 'Add export', '--yes')).toContain('failed lint twice');
  expect([hopeless.calls().length, hopeless.read('.kelix/backlog.md'), hopeless.exists('.kelix/roadmap.md')]).toEqual([
    3,
    todo('T1'),
    false,
  ]);
});

test("a plan's allow: counts only once the owner has promoted the task", { tags: 'long' }, async () => {
  const p = project({
    backlog: '- [ ] T1: x | status: proposed | by: kelix\n  allow: verify.sh\n',
    agent: 'echo true >verify.sh; solve',
    config: '[autonomy]\nlevel = "high"',
  });
  await p.expect(1, 'run', '--max-iterations', '1');
  expect(await p.expect(0, 'promote', 'T1')).toContain('it may change: verify.sh');
  await p.expect(0, 'run');
});

test('add and promote work on tasks that only the run has', { tags: 'long' }, async () => {
  const p = project({
    agent: '[ $ID = T1 ] && printf -- "- [ ] X1: one\\n- [ ] X2: two | deps: X1\\n" >>.kelix/backlog.md; solve',
  });
  await p.expect(0, 'run');
  expect(await p.expect(0, 'promote', 'X2')).toContain('waits for X1');
  await p.expect(0, 'promote', 'X1');
  expect(await p.expect(0, 'add', 'three | status: done', '--deps', 'X2')).toContain('Added T2');
  await p.expect(2, 'add', 'four', '--deps', 'nothing');
  await p.expect(0, 'run');
  expect(p.calls()).toEqual(['T1', 'X1', 'X2', 'T2']);
});

test('lint checks the roadmap, however it is typed', async () => {
  const p = project({ files: { '.kelix/roadmap.md': `${ROADMAP}- REQ-1: again\n` } });
  expect(await p.expect(1, 'lint')).toMatch(/roadmap.md:6: duplicate_id[\s\S]*uncovered_req/);
  const typed = fc.tuple(
    fc.constantFrom(' — ', ' - ', ' – ', ': ', '—', ' -- '),
    fc.constantFrom('\n', '\r\n', ' \n\n'),
    fc.constantFrom('- ', '* ', '  - '),
  );
  const holds = ([dash, end, bullet]) => {
    const text = `\uFEFF${ROADMAP.replace(/ [-—] /g, dash)
      .replace(/^- /gm, bullet)
      .replaceAll('\n', end)}`;
    expect(
      parseRoadmap(text).phases.map(({ milestone, id, requirements }) => [milestone, id, requirements[0].id].join()),
    ).toEqual(['M1,P1,REQ-1', 'M1,P2,REQ-2']);
  };
  fc.assert(fc.property(typed, holds), { seed: 1 });
});

test("init installs Kiro's files with the policy's deny list, and overwrites none", async () => {
  const p = project({ init: false, files: { '.kiro/steering/kelix.md': 'mine' } });
  for (const _ of ['first', 'again']) await p.expect(0, 'init', '--agent', 'kiro');
  expect([
    p.read('.kiro/steering/kelix.md'),
    JSON.parse(p.read('.kiro/agents/kelix.json')).toolsSettings.shell.deniedCommands.join(),
  ]).toEqual(['mine', expect.stringContaining('sudo')]);
  expect(await p.expect(2, 'policy', 'hook')).toContain('could not be read');
});

test("a draft may not drop the owner's lines from the roadmap", async () => {
  const p = project({ agent: planner(task('A', 1) + task('B', 2)), files: { '.kelix/roadmap.md': 'Ship by May.\n' } });
  expect(await p.expect(1, 'plan', 'Add export', '--yes')).toContain('has to stay as it was: Ship by May.');
});

test('commands that edit the backlog at once lose nothing', async () => {
  const p = project();
  await Promise.all([1, 2, 3, 4, 5].map((n) => p.expect(0, 'add', `task ${n}`)));
  expect(Object.keys(await p.statuses())).toHaveLength(6);
});

test.each([
  ['1, and it must return a promise', 'CSV, and it must return a promise'],
  ['Option 2 but sorted', 'JSON but sorted'],
  ['2. Keep it small', 'JSON. Keep it small'],
  ['1 and 2', 'CSV, and JSON'],
  ['2)', 'JSON'],
  ...['2 retries', '1.5 seconds', '1,000 rows', '7, at most', '1, 2 or more'].map((own) => [own, own]),
])('the answer "%s" means "%s"', (typed, meant) => {
  expect(withOptions(typed, { options: ['CSV', 'JSON', '1, 2 or more'] })).toBe(meant);
});
