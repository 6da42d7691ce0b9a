import { expect, test } from 'vitest';
import { parseBacklog } from '../../src/backlog/parse.ts';
import { readAgentEdits } from '../../src/backlog/reconcile.ts';
import { saysComplete } from '../../src/policy/untrusted.ts';
import { project, todo } from '../support/project.ts';

// `below TEXT` writes lines under the agent's own task.
const BELOW = `below() { printf "$1" >"$SPY/lines"; rewrite "/\\] $ID:/r $SPY/lines" .kelix/backlog.md; }\n`;

test('the sentinel may be dressed, but not part of a sentence', () => {
  const lines = [
    '**KELIX COMPLETE**',
    '`KELIX COMPLETE`',
    'KELIX COMPLETE.',
    '**KELIX COMPLETE.**',
    'Not KELIX COMPLETE',
    'KELIX COMPLETE is next',
  ];
  expect(lines.map(saysComplete)).toEqual([true, true, true, true, false, false]);
});

test('indented boxes split a task, a subtask once more, and the next agent is told what was not kept', {
  tags: 'long',
}, async () => {
  const p = project({
    agent: `${BELOW}case $N in
1) below '  - [ ] A1: first\\n    details: of the first\\n  - [ ] A2: second\\n';;
2) below '    - [ ] B1: inner\\n';;
3) below '  - [ ] C1: too deep\\n'; rewrite 's/\\[ \\] A2:/[x] A2:/' .kelix/backlog.md; touch step;;
*) solve;; esac`,
  });
  await p.expect(0, 'run');
  expect(p.calls()).toEqual(['T1', 'A1', 'B1', 'B1', 'A2']);
  expect(await p.statuses()).toEqual({ T1: 'done', A1: 'done', B1: 'done', A2: 'done', C1: 'proposed' });
  expect(p.prompt(4)).toMatch(/A1: of the first.*not those of: A2.*cannot be split again/s);
  expect(p.prompt(5)).not.toContain('were not kept');
});

test('a task that is done already takes one call and is flagged, unless its verify: fails', async () => {
  const p = project({
    backlog: `${todo('T1', 'T2')}  verify: test -e missing\n`,
    config: '[loop]\nmax_attempts = 1',
    agent: `${BELOW}claim; below '  already: colour has it\\n'`,
  });
  await p.expect(1, 'run');
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'blocked' });
  expect((await p.status()).attention[1].text).toBe('T1 was done already, says the agent: colour has it');
});

test('a goal hands in its refused work with the sentinel, or is met aloud without it', { tags: 'long' }, async () => {
  const p = project({
    agent:
      'case $N in 1) touch one; exit;; 2|4) touch "two$N"; echo "exit 0" >verify.sh;; 5) rm two4;; esac; echo KELIX COMPLETE',
  });
  await p.expect(0, 'run', '--goal', 'Make it');
  expect(p.landed('two2')).toBe('');
  expect(await p.expect(0, 'run', '--goal', 'Make it')).toContain('without work that the gate had refused');
});

test('an agent that says why it cannot work, and exits 0, is heard', async () => {
  const p = project({ backlog: todo('T1', 'T2'), agent: 'echo "401: your key has expired"' });
  expect(await p.expect(1, 'run')).toContain('It said: 401: your key has expired');
  const { attention } = await p.status();
  expect(attention.filter(({ text }) => text.includes('key has expired')).map(({ kind }) => kind)).toEqual([
    'blocked',
    'error',
  ]);
});

test("diagnose sees the run's files, and its iterations in order", async () => {
  const p = project({
    agent: `[ $KELIX_PURPOSE = diagnose ] && { echo "## Findings"; cat out/T1; grep -A2 "in order" "$SPY/$N/prompt"; exit; }
[ $N = 1 ] && echo red >colour || echo green >colour; solve`,
  });
  await p.expect(0, 'run');
  await p.expect(0, 'diagnose', '--diagnosis-file', 'found.md');
  expect(p.read('found.md')).toMatch(/^T1\n.*\n.*#1 T1: failed\n.*#2 T1: went well/m);
});

test("a split may have two levels and stand above the owner's notes, and a box under a ticked task is a proposal", async () => {
  const p = project({
    backlog: `${todo('T1')}  details: of the whole\n`,
    agent: `${BELOW}case $N in
1) below '  - [ ] A1: first\\n    - [ ] B1: inner | parent: A1\\n  - [ ] A2: second\\n';;
2) solve; below '  - [ ] C1: later\\n';;
*) solve;; esac`,
  });
  await p.expect(0, 'run');
  expect(await p.statuses()).toEqual({ T1: 'done', A1: 'done', B1: 'done', A2: 'done', C1: 'proposed' });
  expect([p.calls(), p.prompt(2).includes('were not kept')]).toEqual([['T1', 'B1', 'A2'], false]);
});

test.each([
  ['  already: `a || b` in x', '`a || b` in x'],
  ['  Already done: in x', 'in x'],
  ['  `already:`\n  - in x', '- in x'],
])('%j says where, and rewords nothing if it is one line', (note, already) => {
  const given = parseBacklog('- [ ] T1: one\n  details: mine\n- [ ] T2: two\n');
  const read = (text) => readAgentEdits(given, parseBacklog(text), given.tasks[0]);
  const edits = read(`- [x] T1: one\n${note}\n  details: mine\n- [ ] T2: two\n`);
  expect([edits.already, edits.ignored.length]).toEqual([already, note.includes('\n') ? 1 : 0]);
  expect(read(`- [x] T1: one\n  details: mine\n- [ ] T2: two\n${note}\n`).already).toBeUndefined();
});
