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
  const whole = (title, priority) => ({ id: title, title, priority, subtasks: [{ id: 1, title: 'Test it' }] });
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
