import { expect, test } from 'vitest';
import { project, todo } from '../support/project.ts';

const NOTE = 'echo "$KELIX_PURPOSE $ID $KELIX_MODEL" >>"$SPY/models"\n';
const modelsOf = (p) => p.read(`${p.spy}/models`).trim().split('\n');

test('a stronger model takes over after a refusal, the next task starts cheap, and a task may name its own', async () => {
  const p = project({
    backlog: `${todo('T1', 'T2')}- [ ] T3: named | model: mine\n- [ ] T4: absent | agent: codex\n`,
    config: '[agent]\nmodel = "cheap"\nescalate = "cmd:strong"',
    agent: `${NOTE}[ $N = 1 ] && echo red >colour || echo green >colour; solve`,
  });
  expect(await p.expect(1, 'run')).toMatch(/T4 is blocked: It names an agent that cannot be used/);
  expect(modelsOf(p)).toEqual(['iteration T1 cheap', 'iteration T1 strong', 'iteration T2 cheap', 'iteration T3 mine']);
  expect(await p.expect(0, 'report', '--markdown')).toMatch(/Spend by model\n\n- cheap: 2 calls.*\n- strong: 1 call/);
});

test('the reviewer is told the claim, and can take it for a step, which lands without finishing the task', async () => {
  const p = project({
    config: '[review]\nenabled = true\nagent = "cmd:judge"',
    agent: `${NOTE}case $N in 2) printf 'The list is missing.\\nVERDICT: step\\n';; 4|6) echo "VERDICT: approve";; 3) touch list;; *) touch "call$N"; solve;; esac`,
  });
  await p.expect(0, 'run');
  expect([2, 4].map((n) => /^claim: .*/m.exec(p.prompt(n))[0])).toEqual(['claim: done', 'claim: a step']);
  expect([
    modelsOf(p)[1],
    p.prompt(3).includes('The list is missing'),
    p.prompt(5).includes('found the task unfinished'),
  ]).toEqual(['review T1 judge', true, false]);
  expect(p.git('log', '--reverse', '--format=%B', p.branch()).match(/(?<=Finishes: )\S+/g)).toEqual([
    'nothing',
    'nothing',
    'T1',
  ]);
});

test.each([
  ['a step', '', 'completed'],
  ['the whole goal', 'KELIX COMPLETE', 'max_iterations'],
])(
  'after a verdict of step on %s, a bare sentinel counts only if the goal was not disputed',
  async (_, claim, status) => {
    const p = project({
      config: '[review]\nenabled = true',
      agent: `case $N in 1) touch one; echo "${claim}";; 2) echo "VERDICT: step - no list";; *) echo KELIX COMPLETE;; esac`,
    });
    expect(await p.expect(0, 'run', '--goal', 'Make it', '--max-iterations', '2')).toContain(`: ${status}`);
    expect(p.prompt(3)).toContain('no list');
  },
);
