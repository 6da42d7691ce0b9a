import { expect, test } from 'vitest';
import { hash } from '../../src/util/text.ts';
import { imported } from '../support/imported.ts';
import { project } from '../support/project.ts';

const MASTER = [
  {
    id: 1,
    title: 'Export',
    testStrategy: 'Round trip',
    subtasks: [
      { id: 1, title: 'Rows', status: 'done' },
      { id: 2, title: 'Cells', dependencies: [1] },
      { id: 3, title: 'File', dependencies: ['1.2'] },
    ],
  },
  { id: 2, title: 'Later', status: 'deferred', dependencies: [1], subtasks: [{ id: 1, title: 'Part' }] },
  { id: 3, title: 'Never', status: 'cancelled', subtasks: [{ id: 1, title: 'Nor this' }] },
];
const link = (type, id) => ({ type, depends_on_id: id });
const BEADS = [
  { id: 'b-1', title: 'Epic', status: 'open', issue_type: 'epic', dependencies: [link('blocks', 'b-2')] },
  { id: 'b-2', title: 'Child', status: 'open', design: 'So', dependencies: [link('parent-child', 'b-1')] },
  {
    id: 'b-3',
    title: 'Next',
    status: 'open',
    priority: 0,
    dependencies: [link('blocks', 'b-1'), link('related', 'b-5')],
  },
  { id: 'b-4', title: 'Old', status: 'closed' },
  { id: 'b-5', title: 'Stuck', status: 'blocked' },
];
const PLAN =
  '# Plan\n### Task 1: Old\n- [x] a\n### Task 2: Tax\n- [ ] Step\n\n```sh\n### Task 9: no\n  indented\n```\n### Task 3: Show\n## After\n- [ ] deploy\n';
const task = (id, more) => `---\nid: task-${id}\ntitle: 'Do: ${id}'\n${more}\n---\n- [ ] criterion\n`;

test.each([
  [
    'tasks.json',
    JSON.stringify({ master: { tasks: MASTER }, other: { tasks: [{ id: 1, title: 'X' }] } }),
    {},
    ['Cells', 'File < Cells', 'Part? < Cells+File'],
    /Part of: Export\n *Test strategy: Round trip/,
    /in the tag other: 1.*cancelled: 2/s,
  ],
  [
    '.beads/issues.jsonl',
    BEADS.map((one) => JSON.stringify(one)).join('\r\n'),
    {},
    ['Next < Child', 'Child', 'Stuck?'],
    /Design: So/,
    /beads/,
  ],
  ['plan.md', PLAN, {}, ['Tax', 'Show < Tax'], /\n {6}indented/, /outside any task: 1/],
  [
    'Jira.csv',
    `\uFEFFSprint 4;;\r\n\r\nSummary;Issue key;Status;Resolution;Description;Inward issue link (Blocks)\r\nA | B;J-1;To Do;;"x;\n${'y'.repeat(7000)}";\r\n;;;;;\r\nC;J-2;Open;;;J-1\r\nD;J-3;Live;Fixed;;\r\n`,
    {},
    ['A | B', 'C < A | B'],
    /Read the rest in Jira.csv, under J-1/,
    /did not fit.*J-1/,
  ],
  [
    'backlog',
    '',
    {
      'backlog/tasks/task-10.md': task(10, 'status: To Do\ndependencies: [TASK-2]'),
      'backlog/tasks/task-2.md': task(2, 'status: In Progress'),
      'backlog/tasks/task-3.md': task(3, 'status: Done'),
      'backlog/tasks/readme.md': '# Tasks',
    },
    ['Do: 2', 'Do: 10 < Do: 2'],
    /criterion/,
    /no story: 1/,
  ],
  [
    'stories',
    '',
    {
      'stories/1.1.md': '# Story 1.1: One\n\n## Status\n\nReady for Review\n',
      'stories/1.2.md': '# Story 1.2: Two\n\nStatus: ready-for-dev\n### Task 1: part\n',
      'stories/1.10.md': '# Story 1.10: Ten\n**Status:** Draft\n',
    },
    ['Two', 'Ten? < Two'],
    /Task 1: part/,
    /waiting for review: 1/,
  ],
  [
    'openspec/changes/tax',
    '',
    {
      'openspec/changes/tax/tasks.md': '## 1. Code\n- [ ] 1.1 Add\n- [ ] 1.2 Show\n',
      'openspec/changes/tax/proposal.md': 'Why',
      'openspec/changes/tax/specs/a/spec.md': 'What',
    },
    ['Add', 'Show < Add'],
    /tax\/proposal.md and .*tax\/specs/,
    /OpenSpec/,
  ],
  [
    'TODO.md',
    '- [ ] Renew the\n  certificate\n- [ ] Log in\n  Users see an error.\n- [-] No\n- [ ] ~~Nor this~~ (too dear)\n',
    {},
    ['Renew the certificate', 'Log in'],
    /details: Users see/,
    /cancelled: 2/,
  ],
  [
    'todo.txt',
    'TODO\n====\n\n* One\n  - a part\n* Two\n\n# Done\n* Three\n',
    {},
    ['One', 'Two'],
    /a part/,
    /already done: 1/,
  ],
])('%s is read as its author meant', async (path, text, more, shape, backlog, out) => {
  expect(await imported(path, text, more)).toMatchObject({
    shape,
    backlog: expect.stringMatching(backlog),
    out: expect.stringMatching(out),
  });
});

test.each([
  ['plan.md', PLAN, 'Step', ['Show']],
  ['tasks.json', JSON.stringify({ tasks: MASTER }), 'Export', ['Part']],
  ['TODO.md', '- [ ] Renew the\n  certificate\n- [ ] New\n', 'Renew the', ['New']],
])(
  'what was imported from %s in other pieces is not added again, and a dry run adds nothing',
  async (path, text, title, added) => {
    const backlog = `- [ ] old-1: ${title}\n  rationale: imported from ${path} (${hash(`1 ${title}`, 8)})\n`;
    const p = project({ backlog, files: { [path]: text } });
    const out = await p.expect(0, 'import', path, '--dry-run');
    expect([out.match(/(?<=^ +\S+\d: )\w+/gm), p.read('.kelix/backlog.md')]).toEqual([added, backlog]);
  },
);

test('a second import takes the new one of several subtasks with one title', async () => {
  const whole = (title, priority) => ({ id: title, title, priority, subtasks: [{ id: 1, title: 'Build it' }] });
  const { p } = await imported('tasks.json', JSON.stringify({ tasks: [whole('A', 'low')] }));
  p.write('tasks.json', JSON.stringify({ tasks: [whole('A', 'low'), whole('B', 'high')] }));
  expect(await p.expect(0, 'import', 'tasks.json')).toMatch(/already in the backlog: 1 \(tm-A.1\).*New.*: tm-B.1$/ms);
});

test('a new task of a plan is not taken for an old one that shares a step with it', async () => {
  const backlog = ['Tax', 'Commit']
    .map((title, n) => `- [ ] old-${n}: ${title}\n  rationale: imported from plan.md (${hash(`1 ${title}`, 8)})\n`)
    .join('');
  const section = (n, step) => `### Task ${n}: Do ${step}\n- [ ] ${step}\n- [ ] Commit\n`;
  const p = project({ backlog, files: { 'plan.md': section(0, 'New') + section(1, 'Tax') } });
  expect(await p.expect(0, 'import', 'plan.md', '--dry-run')).toMatch(/would take 1 task.*: Do New/s);
});

test.each([
  ['a.md', '---\nid: t-1\ntitle: Fix: **it** #2\nassignee: @me\nstatus: To Do\n---\n', ['Fix: **it** #2']],
  ['b.md', '# Story 1.1: One\nStatus: Done\n# Story 1.2: Two\nStatus: Approved\n', ['Two']],
  ['c.csv', 'Summary,Issue key\nTen,J-10\nNine,J-9\n', ['Nine', 'Ten']],
  ['d.csv', 'Summary,Issue key,Custom field (Rank)\nOne,J-1,0|i2:\nTwo,J-2,0|i10:\n', ['Two', 'One']],
  ['e.csv', 'Title,ID,Status,Issue Type,Parent\nBig,J-1,Deferred,Epic,\nPart,J-2,To Do,,J-1\n', ['Part?']],
  ['f.md', '## Task 1: A (optional)\n## Task 2: B\n', ['A (optional)?', 'B']],
])('%s gives its tasks in order', async (path, text, shape) => {
  expect((await imported(path, text)).shape).toEqual(shape);
});

test('front matter that cannot be read is named, and not taken for a checklist', async () => {
  const p = project({ files: { 'a.md': '---\nid: t-1\ntitle: A\nstatus: [To Do\n---\n- [ ] criterion\n' } });
  expect(await p.expect(2, 'import', 'a.md')).toContain('the front matter of a.md is not YAML');
});

const json = (value) => JSON.stringify(value);
const jsonl = (...issues) => issues.map(json).join('\n');

// Each line is a task as the dry run lists it, with "?" for proposed and "<" for after.
const KINDS = {
  'a parent with work of its own stays a task, and a heading does not': {
    '.kiro/specs/k/tasks.md': [
      '- [ ] 1. Cart\n  - Add a class\n- [ ] 1.1 Totals\n- [ ] 2. Tax\n- [ ]* 2.1 Write unit tests for tax\n- [ ] 3. Pages\n  - _Requirements: 1.1_\n- [ ] 3.1 Home\n- [ ] 4. Testing\n- [ ] 4.1 Test it',
      'k-1: Cart|k-2: Totals < k-1|k-3: Tax < k-2|k-4: Write unit tests for tax? < k-3|k-5: Home < k-3|k-6: Test it < k-5',
    ],
    's/tasks.md': [
      '- [ ] T01 Pages\n  - [ ] T02 Home\n- [ ] T03 Tax\n  - [ ] T04 Test it',
      's-T02: Home|s-T03: Tax < s-T02|s-T04: Test it < s-T03',
    ],
    'p.md': [
      '## Task 1: Pages\n### Task 1.1: Home\n## Task 2: Tax\n- Add it\n### Task 2.1: Rates',
      'p-1: Home|p-2: Tax < p-1|p-3: Rates < p-2',
    ],
    'tm.json': [
      json({ tasks: [{ id: 1, title: 'Tax', subtasks: [{ id: 1, title: 'Write tests' }] }] }),
      'tm-1.1: Write tests < tm-1|tm-1: Tax',
    ],
    'prd.json': [json({ epics: [{ title: 'Pages', stories: [{ title: 'Home' }] }] }), 'prd-1: Home'],
  },
  'what is put off is not ready, and what a task needs is kept': {
    'TODO.md': [
      '- [ ] Show blocked users\n- [ ] Stall (blocked wheel)\n- [ ] Map (deferred: no key)\n- [>] Moved\n## On hold\n- [ ] Pay',
      'todo-1: Show blocked users|todo-2: Stall (blocked wheel)|todo-3: Map (deferred: no key)?|todo-4: Moved?|todo-5: Pay?',
    ],
    '.kiro/specs/k/tasks.md': [
      '- [ ] 1. BLOCKED: Pay\n- [ ] 1.1 Card\n- [ ] 2. ~~Fax~~\n- [ ] 3. Bill\n  - Depends on: 1.1',
      'k-1: Card?|k-2: Bill < k-1',
    ],
    's/tasks.md': [
      '- [ ] T01 Base\n- [ ] T02 [DEFERRED] Pay\n- [ ] T03 Home\n- [ ] T04 Bill (requires T02)',
      's-T01: Base|s-T02: Pay? < s-T01|s-T03: Home < s-T01|s-T04: Bill (requires T02) < s-T03, s-T02',
    ],
    'p.md': [
      '## Task 1: Pay\n**Status:** Blocked\n## Task 2: Bill\n**Depends on:** Task 1',
      'p-1: Pay?|p-2: Bill < p-1',
    ],
    'b.md': [
      '# Story 1.1: Pay\nStatus: On Hold\n# Story 1.2: Bill\nDepends on Story 1.1',
      'story-1.1: Pay?|story-1.2: Bill < story-1.1',
    ],
    'prd.json': [
      json([
        { id: 'a1', title: 'A', status: 'on_hold', blocks: ['d1'] },
        { id: 'b1', title: 'B', status: 'not_started', deps: 'a1, c1' },
        { id: 'c1', title: 'C', blocked: true, blocked_by: [{ id: 'a1', why: 'its API' }] },
        { id: 'd1', title: 'D', blocked: false },
        { id: 'e1', title: 'E', blockedBy: 'legal review' },
      ]),
      'a1: A?|b1: B < a1, c1|c1: C? < a1|d1: D < a1|e1: E?',
    ],
    'i.jsonl': [
      jsonl(
        { id: 'b-1', title: 'A', defer_until: '2999-01-01' },
        { id: 'b-2', title: 'B', dependencies: ['b-1'] },
        { id: 'b-3', title: 'C', status: 'cancelled' },
        { id: 'b-4', title: 'D', dependencies: [link('parent-child', 'b-3')] },
      ),
      'b-1: A?|b-2: B < b-1|b-4: D?',
    ],
    'j.csv': [
      'Title,ID,Status,Custom field (Flagged),Depends on,Labels\nA,J-1,To Do,Impediment,,\nB,J-2,To Do,,J-1,\nC,J-3,To Do,,,"ui, on-hold"',
      'J-1: A?|J-2: B < J-1|J-3: C?',
    ],
  },
  'a parent whose parts are finished is not ready': {
    'TODO.md': ['- [ ] Pages\n  - [x] Home', 'todo-1: Pages?'],
    '.kiro/specs/k/tasks.md': [
      '- [ ] 1. Pages\n- [x] 1.1 Home\n- [ ] 2. Tax\n  - Add it\n- [x] 2.1 Rates',
      'k-1: Tax?',
    ],
    's/tasks.md': ['- [ ] T01 Pages\n  - [x] T02 Home\n- [ ] T03 Tax\n  - [x] rates', 's-T03: Tax?'],
    'p.md': ['## Task 1: Pages\n### Task 1.1: Home\n- [x] a\n## Task 2: Tax', 'p-1: Tax'],
    'b.md': ['# Story 1.1: Pay\nStatus: InProgress\n- [x] a', 'story-1.1: Pay?'],
    'c.md': ['# Story 1.1: Pay\nStatus: Done\n# Story 1.1: Test plan', 'story-1.1: Test plan?'],
    'prd.json': [json([{ title: 'A', subtasks: [{ title: 'a', passes: true }] }]), 'prd-1: A?'],
    'tm.json': [json({ tasks: [{ id: 1, title: 'A', subtasks: [{ id: 1, title: 'a', status: 'done' }] }] }), ''],
    'j.csv': [
      'Summary,Issue key,Issue Type,Status,Custom field (Epic Link),Parent\nA,J-1,Epic,To Do,,\nB,J-2,Story,Done,J-1,\nC,J-3,Story,To Do,,\nD,J-4,Subtask,Done,,J-3\nE,J-5,Epic,To Do,,',
      'J-3: C?|J-5: E?',
    ],
  },
  'an export in another language is read, and nothing finished is ready': {
    'de.csv': [
      'Zusammenfassung;Vorgangsschlüssel;Status;Lösung\nA;J-1;Zu erledigen;Nicht erledigt\nB;J-2;Fertig;\nC;J-3;Abgenommen;\nD;J-4;Live;Behoben',
      'J-1: A|J-3: C?',
    ],
    'fr.csv': [
      'Résumé,Clé de ticket,État,Lien du ticket entrant (Blocks)\nA,J-1,À faire,\nB,J-2,En cours,J-1\nC,J-3,Terminé(e),',
      'J-1: A|J-2: B < J-1',
    ],
    'es.csv': ['Resumen,Situación\nA,Entregada', 'row-1: A?'],
    'en.csv': ['Title,Stage\nA,Done\nB,To do', 'row-1: B'],
  },
};

test.each(Object.entries(KINDS))('in every format, %s', async (_, cases) => {
  const p = project({ files: Object.fromEntries(Object.entries(cases).map(([path, [text]]) => [path, text])) });
  for (const [path, [, expected]] of Object.entries(cases)) {
    const tasks = (await p.expect(0, 'import', path, '--dry-run')).match(/(?<=^ +)\S+\d: .*/gm) ?? [];
    expect.soft(tasks.join('|').replaceAll(' (proposed)', '?').replaceAll(', after', ' <'), path).toBe(expected);
  }
});

test('a refusal names what was found, what is missing and the fix', async () => {
  const cases = {
    'a.csv': ['Podsumowanie;Klucz\nA;J-1', /columns "Podsumowanie", "Klucz"\. Name the right column "Summary"/],
    'b.json': ['{"aufgaben":[]}', /keys "aufgaben"\. Name the right key "userStories"/],
    'c.json': ['[{"titel":"A"}]', /keys "titel"\. Name the right key "title"/],
    'd.jsonl': ['{"id":"a","titel":"A"}', /keys "id", "titel"\. Name the right key "title"/],
    'e.md': ['---\nid: a\ntitel: A\nstatus: offen\n---\n', /keys "id", "titel", "status"\. Name the right key "title"/],
  };
  const p = project({ files: Object.fromEntries(Object.entries(cases).map(([path, [text]]) => [path, text])) });
  for (const [path, [, message]] of Object.entries(cases))
    expect.soft(await p.expect(2, 'import', path)).toMatch(message);
});
