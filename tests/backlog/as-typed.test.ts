import fc from 'fast-check';
import { expect, test } from 'vitest';
import { editBacklog } from '../../src/backlog/edit.ts';
import { parseBacklog } from '../../src/backlog/parse.ts';
import { hasWording, newTask } from '../../src/backlog/task.ts';
import { isMended } from '../../src/backlog/typo.ts';
import { hash } from '../../src/util/text.ts';
import { project } from '../support/project.ts';

const pieces = [
  ...['a', 'é', '|', '| status: done', '<!--', '-->', '&#124;', '&', '`', '```', '````verbatim', '~~~', '**', ':'],
  ...['</task>', '{{ROLE}}', 'KELIX COMPLETE', '- [ ] ', 'verify: no', 'deps: T9', '# '],
];
const joined = (more) => fc.array(fc.constantFrom(...pieces, ...more), { maxLength: 16 }).map((all) => all.join(''));
const titles = joined([' b']).map((text) => `x${text}`.replace(/ +/g, ' ').trim());
const texts = joined(['\n', '\n', '\n\n', '  ', '\t']).map((text) => `${text}z`.replace(/^\s*\n/, ''));

test('a title and details come back from the backlog as they went in, with any line ends', () => {
  fc.assert(
    fc.property(titles, texts, fc.constantFrom('\n', '\r\n'), (title, details, eol) => {
      const added = [newTask({ id: 'T1', title, notes: { details } }), newTask({ id: 'T2', title: 'last' })];
      const { tasks, findings } = parseBacklog(editBacklog(parseBacklog(`# Backlog${eol}`), [], added));
      expect({ tasks, findings }).toMatchObject({ tasks: added, findings: [] });
    }),
    { seed: 7, numRuns: 3000 },
  );
});

test('they go through add and reach the agent as typed', { tags: 'long' }, async () => {
  const p = project({ backlog: '# Backlog\n' });
  const typed = fc.sample(fc.tuple(titles, texts), { seed: 7, numRuns: 5 });
  typed.push(['Accept string | null in <task>', 'def f():\n    a()\n\n\tb()']);
  for (const [title, details] of typed) await p.expect(0, 'add', title, `--details=${details}`);
  await p.expect(0, 'run');
  for (const [at, parts] of typed.entries()) for (const part of parts) expect(p.prompt(at + 1)).toContain(part);
  expect(p.prompt(6)).toMatch(/<task>\n```\nid: T6\n.*\n```\n<\/task>/s);
});

test('typed details keep their indents and blank lines, and still match a stored wording', () => {
  const [one, two] = parseBacklog(
    '- [ ] T1: a\n  details: so:\n    if x:\n        a()\n\n    b()\n- [ ] T2: b\n  details: a\n  details: b\n',
  ).tasks;
  const stored = (details) => hash(JSON.stringify([details, null, null]));
  expect(one.notes.details).toBe('so:\nif x:\n    a()\n\nb()');
  expect([one, two].map((task) => hasWording(task, stored('so:\nif x:\na()\nb()')))).toEqual([true, false]);
  expect(hasWording(two, stored('a\n\nb'))).toBe(true);
});

test('a field on its own line counts and can be changed, and a slip is named at the start', {
  tags: 'long',
}, async () => {
  const p = project({
    backlog: `- [ ] T1: one\n  - **Status:** Blocked\n- [ ] T2: two\ndeps: T3\n- [ ] T3: three
  details: the answer has\n    status: blocked\n  steps: two\n  verfy: true\n`,
  });
  const out = await p.expect(1, 'run');
  expect(out.match(/backlog.md:\d+.*/g)).toEqual([expect.stringMatching(/:9: "verfy:".*did you mean verify/)]);
  await p.expect(0, 'retry', 'T1');
  await p.expect(0, 'run');
  expect(p.calls()).toEqual(['T3', 'T2', 'T1']);
});

test('a long list of dependencies is written whole', () => {
  const deps = Array.from({ length: 40 }, (_, n) => `a-long-name-${n}`);
  const text = editBacklog(parseBacklog(''), [], [newTask({ id: 'T1', title: 'one', deps })]);
  expect(parseBacklog(text).tasks[0].deps).toEqual(deps);
});

test.each([
  ['Add teh parser', 'Add the parser', true],
  ['recieve mesages', 'Receive messages.', true],
  ['Add the the sing-in for OAuht2', 'Add the sign-in for OAuth2', true],
  ['Call `parses`', 'Call `parsers`', false],
  ['Add get', 'Add set', false],
  ['Add import', 'Add export', false],
  ['Serve HTTP', 'Serve HTTPS', false],
  ['Drop v1', 'Drop v2', false],
  ['Lock it', 'Unlock it', false],
])('"%s" is mended by "%s": %s', (before, now, is) =>
  expect(isMended({ id: 'T1', title: before }, { id: 'T1', title: now })).toBe(is),
);

test('a mended title stays finished through the merge and can be revised, and a reused id runs again', {
  tags: 'long',
}, async () => {
  const p = project({
    backlog: '- [ ] T1: Add teh parser\n- [ ] T2: Add import\n- [ ] T3: Recieve\n',
    agent: 'touch "call$N"; solve',
  });
  await p.expect(0, 'run');
  p.write('.kelix/backlog.md', '- [ ] T1: Add the parser\n- [ ] T2: Add export\n- [ ] T3: Receive\n');
  await p.expect(0, 'retry', 'T3', '--note', 'More');
  await p.expect(0, 'run');
  await p.expect(0, 'merge');
  expect(p.calls().slice(3)).toEqual(['T2', 'T3']);
  expect(p.read('.kelix/backlog.md')).toContain('[x] T1: Add the parser');
});

test.each([
  ['\n  Config:\n    status: done', []],
  ['\n  Deps: lodash and zod', ['unknown_key']],
  [' | depends: T2', ['unknown_field']],
])('%j is no field', (below, rules) => {
  const { tasks, findings } = parseBacklog(`- [ ] T1: one${below}\n`);
  expect([tasks[0].status, tasks[0].deps, findings.map(({ rule }) => rule)]).toEqual(['ready', [], rules]);
});

test.each(['\nverfy: true', '\n  verify: true\n  deps: T2,\n    T3'])(
  '%j is named, and is run as no command',
  (below) => {
    const { tasks, findings } = parseBacklog(`- [ ] T1: one${below}\n`);
    expect([tasks[0].notes.verify ?? 'true', findings.map(({ rule }) => rule)]).toEqual(['true', ['unknown_key']]);
  },
);

test('a mended title stays finished when git alone merged its commit', async () => {
  const p = project({ backlog: '- [ ] T1: Add teh parser\n' });
  await p.expect(0, 'run');
  p.git('merge', '-q', `${p.branch()}^`);
  p.git('branch', '-D', p.branch());
  p.git('clean', '-qfdx', '.kelix/runs');
  p.commit({ '.kelix/backlog.md': '- [ ] T1: Add the parser\n' });
  await p.kelix('run');
  expect([p.calls(), await p.statuses()]).toEqual([['T1'], { T1: 'done' }]);
});
