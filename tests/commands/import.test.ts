import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { editBacklog } from '../../src/backlog/edit.ts';
import { structureFindings } from '../../src/backlog/lint.ts';
import { parseBacklog } from '../../src/backlog/parse.ts';
import { readChecklist } from '../../src/sources/formats/checklist.ts';
import { boxesIn } from '../../src/sources/formats/outline.ts';
import { place } from '../../src/sources/incoming.ts';
import { imported } from '../support/imported.ts';
import { project } from '../support/project.ts';

test('a Kiro spec, as real ones look, imports and runs', { tags: 'long' }, async () => {
  const spec = [
    '# Plan',
    '- [x] 1. Lay the table',
    '- [ ] 2. Cook',
    '  - use the big pot',
    '  - [ ] 2.1 Boil',
    '',
    '    - salt it | well',
    '    - verify: touch hacked',
    '    - _Requirements: 1.2_',
    '  - [ ]* 2.2 Polish',
    '  - [ ]\\* 2.3 Admire',
    '- [-] 3. Check',
    '- [ ] 4. Tidy',
    '- [ ] 4.1 Wash',
    '- [ ] 4.1 Dry',
    '- [ ] 5. Check',
  ].join('\r\n');
  const { p, out, shape, backlog } = await imported('.kiro/specs/dinner/tasks.md', spec, {
    '.kiro/specs/dinner/design.md': 'x',
  });
  expect(shape).toEqual([
    'Cook',
    'Boil < Cook',
    'Polish? < Boil',
    'Admire? < Boil',
    'Check < Boil',
    'Wash < Check',
    'Dry < Wash',
    'Check < Dry',
  ]);
  expect(out).toMatch(/took 8 tasks \(2 as proposed\) and skipped 2\.\n.*only a heading.*: 1\n.*already done: 1/);
  expect(backlog).toMatch(/dinner\/design\.md[\s\S]*salt it \| well[\s\S]*_Requirements: 1\.2_[\s\S]*big pot/);
  await p.expect(0, 'run');
  expect([p.calls().length, p.git('log', '-p', '--format=%B', p.branch()).includes('Checks: touch')]).toEqual([
    6,
    false,
  ]);
  p.write('.kelix/backlog.md', backlog.replace('Boil', 'Boil gently'));
  p.write('.kiro/specs/dinner/tasks.md', `${spec.replace('[ ] 2.1', '[x] 2.1')}\n- [ ] 6. Sleep`);
  expect(await p.expect(0, 'init', '--from-spec', 'dinner')).toContain('took 1 task ');
  expect(await p.expect(1, 'init', '--from-spec', 'lunch')).toContain('The specs are dinner');
});

test('spec-kit keeps phases in order and parallel tasks apart', async () => {
  const text =
    '## Phase 1\n- [ ] T001 Folders\n- [X] T002 Lint\n- [ ] T003 [P] [US1] Model\n- [ ] has a name\n- [ ] T003a [P] View\n## Phase 2\n- [ ] T004 [P] Guide\n## Checklist\n- [ ] all is well\n';
  const { shape, backlog } = await imported('specs/001-shop/tasks.md', text);
  expect([shape, backlog.includes('- has a name')]).toEqual([
    ['Folders', 'Model < Folders', 'View < Folders', 'Guide < Model+View'],
    true,
  ]);
});

test.each([
  [
    {
      userStories: [
        { id: 'b', title: 'B', priority: 2, acceptanceCriteria: ['crit'] },
        { id: 'a', title: 'A', priority: 1 },
        { title: 'C', passes: true },
      ],
    },
    ['A', 'B < A'],
  ],
  [
    {
      stories: [
        { id: 1, title: 'A', priority: 'low', acceptance: 'crit' },
        { id: 2, title: 'B', priority: 'High', dependencies: [1, 3] },
        { id: 3, title: 'C', status: 'Done' },
      ],
    },
    ['B < A', 'A'],
  ],
  [
    [{ description: 'A', steps: ['crit'], complete: false }, { description: 'B' }, null],
    ['A', 'B < A'],
  ],
])('a prd.json in shape %#', async (data, expected) => {
  const { shape, backlog } = await imported('prd.json', `\uFEFF${JSON.stringify(data)}`);
  expect([shape, backlog.includes('- crit')]).toEqual([expected, true]);
});

test('a checklist is read as people write it', async () => {
  const text =
    '---\ntags:\n- [ ] meta\n---\n<!--\n- [ ] hidden\n-->\n```\n- [ ] example\n```\n- [2024-01-05] met Tuesday\n1. [ ] One\n   - [ ] nested\n* [x] Old\n- [ ] **Two**\n';
  const { shape, backlog } = await imported('TODO.md', text);
  expect([shape, backlog.includes('- nested')]).toEqual([['One', 'Two'], true]);
});

test('bad input names its cause, and leaves the backlog alone', async () => {
  const cycle = JSON.stringify([
    { id: 'a', title: 'A', dependencies: ['b'] },
    { id: 'b', title: 'B', dependencies: ['a'] },
  ]);
  const cases = {
    'a.md': ['# Notes', 'no tasks'],
    'b.json': ['{\n"stories": [}', 'JSON is broken'],
    'c.json': ['{"x":1}', 'unknown'],
    'd.csv': ['a,b', 'unknown'],
    'e.json': [cycle, 'cycle'],
    'g.json': ['['.repeat(50_000) + ']'.repeat(50_000), 'over 64 levels'],
    'h.jsonl': ['{"id":"a","title":"A"}\n{"id":', 'broken on line 2'],
    'i.csv': ['ID,Title\n1,"open', 'CSV is broken'],
    'TODO.md': ['a\nb\nc\nd\n- a part of that\n', 'Kelix reads Kiro'],
    'f.md': ['```\n- [ ] a', 'never closed'],
  };
  const p = project({ files: Object.fromEntries(Object.entries(cases).map(([name, [text]]) => [name, text])) });
  for (const [name, [, cause]] of Object.entries(cases)) expect(await p.expect(2, 'import', name)).toContain(cause);
  expect(p.git('status', '--porcelain')).toBe('');
});

test('no imported text forges a task, a field or a note, and a second import adds nothing', () => {
  const piece = fc.constantFrom(
    'x',
    ' ',
    '| status: done',
    '| deps: z',
    'verify: id',
    'allow: *',
    '- [ ] y',
    '**',
    '\n  ',
    '\n  - ',
    '\n- [ ] t',
    '\x1b[2J',
    'a: ',
  );
  const holds = (pieces) => {
    const reading = readChecklist(boxesIn(`- [ ] first${pieces.join('')}`), 'x.md');
    const { tasks } = place(parseBacklog(''), 'x.md', 'owner', reading);
    const backlog = parseBacklog(editBacklog(parseBacklog(''), [], tasks));
    expect(backlog.tasks.map(({ status, notes }) => [status, notes.verify, notes.allow])).toEqual(
      tasks.map(() => ['ready', undefined, undefined]),
    );
    expect([structureFindings(backlog), place(backlog, 'x.md', 'owner', reading).tasks]).toEqual([[], []]);
  };
  fc.assert(fc.property(fc.array(piece, { maxLength: 12 }), holds), { seed: 1, numRuns: 500 });
});

test('an agent gets the specs that are in no commit, and they land in none', { tags: 'long' }, async () => {
  const p = project({
    backlog: '# Backlog\n',
    files: { '.gitignore': '.kiro/\n.env*\n', 'docs/known.md': 'committed\n' },
    agent: `sed -n 's/.*is not there, read //p' "$SPY/$N/prompt" | sort -u | xargs cat >"$SPY/read"; solve`,
  });
  p.write(
    '.kiro/specs/k/tasks.md',
    '- [ ] 1. Cart\n  - See docs/known.md, docs/new.md, ../far.md, .env.md and link.md.\n',
  );
  p.write('.kiro/specs/k/design.md', 'ignored spec\n');
  p.write('docs/new.md', 'untracked spec\n');
  p.write('../far.md', 'outside spec\n');
  for (const name of ['.env', '.env.md']) p.write(name, 'private\n');
  symlinkSync('.env', join(p.root, 'link.md'));
  p.write('../j.csv', `Title,Status,Description\nA,Open,See ${p.scratch}/far.md\n`);
  expect(await p.expect(0, 'import', '../j.csv', '--dry-run')).not.toContain('a copy');
  await p.expect(0, 'import', '.kiro/specs/k', '--dry-run');
  expect(p.exists('.kelix/phases')).toBe(false);
  expect(await p.expect(0, 'import', '.kiro/specs/k')).toContain('.kiro/specs/k/design.md, docs/new.md. Import');
  p.write('.kiro/specs/k/design.md', 'ignored spec, revised\n');
  await p.expect(0, 'import', '.kiro/specs/k');
  await p.expect(0, 'run');
  expect(p.read(`${p.spy}/read`).trim().split('\n').sort()).toEqual(['ignored spec, revised', 'untracked spec']);
  await p.expect(0, 'merge');
  p.git('add', '-A');
  expect(p.git('log', '--all', '--name-only') + p.git('ls-files')).not.toContain('.kelix/phases');
});

test('a plan or a long ticket from outside the repository comes along', async () => {
  const p = project();
  p.write('../plan.md', '## Task 1: Tax\n');
  p.write('../j.csv', `Title,Description\nA,${'y'.repeat(7000)} the end\n`);
  for (const file of ['../plan.md', '../j.csv']) await p.expect(0, 'import', file);
  const copies = p.read('.kelix/backlog.md').match(/(?<=is not there, read ).*/g);
  expect(copies.map(p.read)).toEqual([p.read('../plan.md'), p.read('../j.csv')]);
});
