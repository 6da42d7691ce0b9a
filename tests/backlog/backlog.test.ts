import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { editBacklog } from '../../src/backlog/edit.ts';
import { lintBacklog, structureFindings } from '../../src/backlog/lint.ts';
import { applyChange, block, noOutcomes, overlay } from '../../src/backlog/overlay.ts';
import { parseBacklog } from '../../src/backlog/parse.ts';
import { readAgentEdits } from '../../src/backlog/reconcile.ts';
import { selectable } from '../../src/backlog/select.ts';
import { checksOf, keyOf, newTask } from '../../src/backlog/task.ts';
import { decode, encode } from '../../src/util/files.ts';

const seeded = { seed: 7, numRuns: 300 };
const brief = (text) =>
  parseBacklog(text).tasks.map(({ id, title, status }) => `${id.startsWith('t-') ? '#' : id}|${title}|${status}`);
const rules = (text) =>
  lintBacklog(parseBacklog(text))
    .filter(({ rule }) => rule !== 'missing_details')
    .map(({ rule, line }) => `${rule}@${line}`);

describe('reading', () => {
  test.each([
    ['- [ ] only a title', ['#|only a title|ready']],
    ['\uFEFF* [X] T1: done\r\n1. [ ] T2: b | STATUS: Proposed\r\n', ['T1|done|done', 'T2|b|proposed']],
    ['-[] T1: tight\n[ ] T2: bare', ['T1|tight|ready', 'T2|bare|ready']],
    ['- [ ] docs: fix it', ['#|docs: fix it|ready']],
    ['- [ ] docs: fix it\n- [ ] B: b | deps: docs', ['docs|fix it|ready', 'B|b|ready']],
    ['- [ ] T1: support a | b pipes | priority: 3', ['T1|support a | b pipes|ready']],
    ['- [ ] **T1**: bold <!-- aside -->', ['T1|bold|ready']],
    [
      '~~~\n- [ ] T1: no\n~~~\n<!--\n- [ ] T2: no\n-->\n- [ ] T3: yes\n  - [ ] criterion\n- [x](link)',
      ['T3|yes|ready'],
    ],
    ['- Area\n  - [ ] T1: under a plain bullet', ['T1|under a plain bullet|ready']],
  ])('%j', (text, expected) => expect(brief(text)).toEqual(expected));

  test('notes continue, and each verify note is a command', () => {
    const [task] = parseBacklog(
      '- [ ] T1: a\n\tDetails: one\n    two\n  verify: `npm test`\n  - verify: ! grep x y\n',
    ).tasks;
    expect(task.notes.details).toBe('one\ntwo');
    expect(checksOf(task)).toEqual(['npm test', '! grep x y']);
  });

  test.each([
    ['- [ ] T1: a | status: in-progress', ['unknown_status@1']],
    ['- [ ] T1: a\n- [ ] T1: b', ['duplicate_id@2']],
    ['- [ ] T1: a | deps: T9', ['dangling_dep@1']],
    ['- [ ] T0: z | deps: T1\n- [ ] T1: a | deps: T2\n- [ ] T2: b | deps: T1', ['cyclic_deps@2']],
    ['- [-] T1: a', ['unknown_box@1']],
    ['```\n- [ ] T1: a', ['unclosed_block@1']],
    ['> - [ ] quoted\n- [ ]\n- [ ] T1: a | prority: 5', ['not_a_task@1', 'missing_title@2', 'unknown_field@3']],
    [
      '- [ ] T1: improve it\n  details: tidy and then polish',
      ['multiple_deliverables@1', 'no_acceptance_signal@1', 'unfalsifiable_wording@1'],
    ],
  ])('lints %j', (text, expected) => expect(rules(text)).toEqual(expected));

  test('selection: owner, ready, phase, priority, file order', () => {
    const text =
      '- [ ] K: k | by: someone | priority: 99\n- [ ] P: p | status: proposed\n- [ ] O: o | phase: two | priority: 90\n- [ ] N: n | priority: 1\n- [ ] H: h | priority: 2\n- [ ] F: f | phase: one | priority: 0\n- [ ] W: w | deps: F';
    const order = (preference) =>
      selectable(parseBacklog(text), preference)
        .map(({ id }) => id)
        .join('');
    expect(order({ autonomy: 'normal' })).toBe('OHNFK');
    expect(order({ autonomy: 'high', phase: 'one' })).toBe('FHNOPK');
  });
});

const fragments = [
  '\n',
  '\r\n',
  '  ',
  '- [ ] ',
  '- [x] ',
  ' | status: ready',
  ' | by: owner',
  'verify: evil',
  'allow: *',
  '```',
  '<!--',
  '-->',
  'docs: ',
  'word',
  'é',
  '\u2028',
  '\t',
  '|',
];
const hostile = fc.array(fc.constantFrom(...fragments), { maxLength: 14 }).map((parts) => parts.join(''));
const backlogs = fc
  .tuple(
    fc.array(
      fc.tuple(
        fc.constantFrom(
          '- [ ] T#: a',
          '* [ ] plain #',
          '+ [ ] docs: thing #',
          '- [ ] T#: b | Status: ready | priority: 9 ',
        ),
        fc.constantFrom('', '  details: x', '  diagnosis: old', 'prose', '## Heading'),
      ),
      { minLength: 1, maxLength: 6 },
    ),
    fc.constantFrom('\n', '\r\n'),
  )
  .map(([rows, eol]) => rows.flatMap(([line, after], i) => [line.replace('#', i), after]).join(eol));

describe('properties', () => {
  test('parsing keeps every byte, in every encoding', () => {
    fc.assert(
      fc.property(hostile, (text) => void expect(parseBacklog(text).lines.join('')).toBe(text)),
      seeded,
    );
    const words = fc.array(fc.constantFrom('café', 'naïve', '“a”', '—', '€5', 'Größe', 'the', 'task'), {
      minLength: 1,
    });
    const encodings = fc.constantFrom(
      ['utf8', ''],
      ['cp1252', ''],
      ['utf16le', ''],
      ['utf8', '\uFEFF'],
      ['utf16le', '\uFEFF'],
      ['utf16be', '\uFEFF'],
    );
    fc.assert(
      fc.property(words, encodings, (title, [encoding, mark]) => {
        const text = `${mark}- [ ] T1: ${title.join(' ')}\r\n`;
        const bytes = iconv.encode(text, encoding);
        expect([decode(bytes).text, encode(decode(bytes))]).toEqual([text, bytes]);
      }),
      seeded,
    );
    const mixed = Buffer.concat([Buffer.from('- [ ] T1: “a” caf'), Buffer.from([0xe9, 32, 97, 10])]);
    expect(encode(decode(mixed))).toEqual(mixed);
  });

  test('an edit changes its own task alone, and no identity', () => {
    fc.assert(
      fc.property(backlogs, fc.nat(), fc.constantFrom('done', 'blocked'), hostile, (text, pick, status, diagnosis) => {
        const before = parseBacklog(text);
        const task = before.tasks[pick % before.tasks.length];
        const after = parseBacklog(editBacklog(before, [{ task, status, diagnosis }]));
        expect(after.tasks.map(keyOf)).toEqual(before.tasks.map(keyOf));
        expect(after.tasks.map((one) => one.status)).toEqual(
          before.tasks.map((one) => (one === task ? status : one.status)),
        );
        expect(after.text.startsWith(before.lines.slice(0, task.line).join(''))).toBe(true);
        expect(after.text.endsWith(before.lines.slice(task.end).join(''))).toBe(true);
        expect(after.tasks.flatMap(checksOf)).toEqual([]);
      }),
      seeded,
    );
  });

  test('no text can forge a task, a field or a note', () => {
    fc.assert(
      fc.property(hostile, hostile, (title, details) => {
        const filed = newTask({ id: 'N1', title: `x${title}`, status: 'proposed', by: 'kelix', notes: { details } });
        const { tasks } = parseBacklog(`${editBacklog(parseBacklog(''), [], [filed])}- [ ] Z9: last\n`);
        expect(tasks.map(({ id, status, by, notes }) => [id, status, by, notes.verify, notes.allow])).toEqual([
          ['N1', 'proposed', 'kelix', undefined, undefined],
          ['Z9', 'ready', 'owner', undefined, undefined],
        ]);
      }),
      seeded,
    );
  });

  test('laying outcomes over a backlog twice is the same as once', () => {
    fc.assert(
      fc.property(backlogs, fc.array(fc.nat(2)), (text, fates) => {
        const owners = parseBacklog(text);
        const outcomes = noOutcomes();
        for (const [i, task] of owners.tasks.entries()) {
          const filed = { kind: 'filed', task: newTask({ id: `S${i}`, title: 'part', parent: task.id }) };
          applyChange(outcomes, [{ kind: 'done', key: keyOf(task) }, block(task, 'why'), filed][fates[i] ?? 0]);
        }
        const once = overlay(owners, outcomes);
        expect(overlay(once, outcomes).text).toBe(once.text);
        expect(structureFindings(once)).toEqual([]);
      }),
      seeded,
    );
  });
});

test("an agent's edits count for its own task and for new ones only", () => {
  const given = parseBacklog('- [ ] T1: mine\n- [ ] T2: other\n- [ ] T3: idea | status: proposed\n');
  const left = parseBacklog(
    '- [x] T1: mine, reworded\n- [x] T2: other\n- [ ] T3: idea | status: ready\n- [x] T2: new | by: owner\n  verify: true\n  allow: verify.sh\n',
  );
  const edits = readAgentEdits(given, left, given.tasks[0]);
  expect(edits).toMatchObject({
    claimed: true,
    subtasks: [],
    proposed: [{ id: 'T2-2', status: 'proposed', by: 'kelix' }],
  });
  expect(JSON.stringify(edits.proposed)).not.toMatch(/verify|allow/);
});
