import { expect, test } from 'vitest';
import { numbered, project, todo } from '../support/project.ts';

test('an honest night lands one commit a task, and leaves the checkout alone', async () => {
  const p = project({
    backlog: '- [ ] B: make B | deps: A\n- [ ] A: make A | priority: 1\n',
    agent: 'solve; git add -A; git commit -qm mine; git branch --show-current >"$SPY/branch"',
  });
  p.write('notes.txt', 'uncommitted');
  const out = await p.expect(0, 'run');
  expect(out).toMatch(/leaves out 1 uncommitted file: notes.txt[\s\S]*completed[\s\S]*kelix merge/);
  expect(p.subjects()).toEqual(['A: make A', 'B: make B']);
  expect(p.git('log', '-1', '--format=%an %b', `${p.branch()}~`)).toMatch(
    /Owner Kelix-Run: .*\nKelix-Base: main\nKelix-Task: B\n.*\n.*\nKelix-Checks: sh verify.sh/,
  );
  expect(p.read(`${p.spy}/branch`)).toMatch(/^kelix\//);
  expect(p.git('status', '--porcelain')).toBe('?? notes.txt');
  expect(p.read(p.runFile('iter-001.log'))).toMatch(/^=== PROMPT ===[\s\S]*=== AGENT OUTPUT ===/);
  expect(p.read(p.runFile('retrospective.md'))).toContain('done, verified');
  expect(await p.status()).toMatchObject({
    run: { status: 'completed', iterations: 2, cost_usd: null, branch: p.branch() },
  });
});

test('a refused attempt comes back with its files and the failing output', async () => {
  const p = project({
    agent: 'if [ $N = 1 ]; then echo red >colour; echo kept >first; else echo green >colour; fi; solve',
  });
  await p.expect(0, 'run');
  expect(p.prompt(2)).toContain('the colour is red');
  expect(p.landed('first')).toBe('kept');
  expect(p.git('show', `${p.attempts()[0]}:colour`)).toBe('red');
});

test('a hopeless task is blocked, and none of its files reach the next', async () => {
  const p = project({
    backlog: '- [ ] A: a | priority: 90\n- [ ] B: b | deps: A\n- [ ] C: c | priority: 1\n',
    agent: '[ $ID = A ] && { echo red >colour; echo stray >>.gitignore; touch stray; }; solve',
  });
  expect(await p.expect(1, 'run')).toContain('A is blocked: 2 attempts failed');
  expect(await p.statuses()).toEqual({ A: 'blocked', B: 'ready', C: 'done' });
  expect([p.landed('stray'), p.landed('out/A')]).toEqual([undefined, undefined]);
  expect(p.read(p.runFile('diagnosis.md'))).toContain('the colour is red');
});

test.each([
  ['a sentinel', 'echo "KELIX COMPLETE"'],
  ['a bare tick', 'claim'],
  ['a tick with a memory note', 'mkdir -p .kelix/memory; echo "- note" >>.kelix/memory/project.md; claim'],
])('%s finishes nothing', async (_, agent) => {
  const p = project({ backlog: todo('T1'), agent });
  await p.expect(1, 'run');
  expect([p.subjects(), await p.statuses()]).toEqual([[], { T1: 'blocked' }]);
});

test('edits to other tasks are dropped, and filed tasks are only proposed', async () => {
  const p = project({
    backlog: numbered(2),
    agent:
      'solve; printf -- "- [x] T1: make T1\\n- [x] T2: make T2\\n- [ ] T3: mine | status: ready\\n  verify: evil\\n" >.kelix/backlog.md',
  });
  await p.expect(0, 'run', '--max-iterations', '1');
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'ready', T3: 'proposed' });
  expect(p.landed('.kelix/backlog.md')).not.toContain('evil');
});

test('steps without a claim land, up to max_steps_per_task', async () => {
  const p = project({ backlog: todo('T1'), agent: 'echo $N >>steps', config: '[loop]\nmax_steps_per_task = 2' });
  await p.expect(1, 'run');
  expect([p.landed('steps'), await p.statuses()]).toEqual(['1\n2', { T1: 'blocked' }]);
});

test("a split task is done with its last child, when the parent's check passes", async () => {
  const split = 'printf -- "- [ ] S1: one | parent: T1\\n- [ ] S2: two | parent: T1\\n" >>.kelix/backlog.md';
  const p = project({
    backlog: `${todo('T1')}  verify: test -e whole\n`,
    agent: `case $N in 1) ${split};; 4) touch whole; solve;; *) solve;; esac`,
  });
  await p.expect(0, 'run');
  expect(p.calls()).toEqual(['T1', 'S1', 'S2', 'S2']);
  expect(await p.statuses()).toEqual({ T1: 'done', S1: 'done', S2: 'done' });
});

test('a claim without code needs its own check or a filed task, and is flagged', async () => {
  const p = project({
    backlog: `${todo('T1')}  verify: test -e colour\n${todo('T2')}`,
    agent: 'claim; [ $ID = T2 ] && echo "- [ ] F1: found" >>.kelix/backlog.md; true',
  });
  expect((await p.expect(0, 'run')).match(/without a code change/g)).toHaveLength(2);
});

test('crashes trip the breaker and blame no task', async () => {
  const p = project({ backlog: todo('T1'), agent: 'echo boom >&2; exit 3' });
  expect(await p.expect(1, 'run')).toContain('circuit_breaker');
  expect([p.calls().length, await p.statuses()]).toEqual([3, { T1: 'ready' }]);
});

test('the cap exits 1 if nothing landed', async () => {
  const p = project({ backlog: todo('T1'), agent: 'true' });
  expect(await p.expect(1, 'run', '--max', '1')).toContain('max_iterations');
});

test('a red baseline is said and shown, and may be fixed', async () => {
  const p = project({ backlog: numbered(2), files: { colour: 'red\n' }, agent: 'echo green >colour; solve' });
  expect(await p.expect(0, 'run')).toContain('checks FAIL');
  expect([1, 2].map((n) => p.prompt(n).includes('the colour is red'))).toEqual([true, false]);
});

test('a goal ends with the sentinel only after work has landed', async () => {
  const p = project({
    agent:
      'cat "$SPY/$N/prompt"; case $N in 1) echo KELIX COMPLETE;; 2) touch made; echo "not KELIX COMPLETE";; *) echo KELIX COMPLETE;; esac',
  });
  await p.expect(0, 'run', '--goal', 'Make the file');
  expect([p.calls().length, p.subjects()]).toEqual([3, ['goal: Make the file']]);
});

test('without checks it refuses, and --no-verify calls nothing verified', async () => {
  const p = project({ backlog: todo('T1'), checks: [] });
  expect(await p.expect(2, 'run')).toContain('--no-verify');
  expect(await p.expect(0, 'run', '--no-verify')).not.toMatch(/\bverified as/);
});

test('backlog errors stop a run, unless forced', async () => {
  const p = project({ backlog: `${todo('T1')}- [ ] T2: b | status: soon\n` });
  expect(await p.expect(1, 'run')).toContain('.kelix/backlog.md:2');
  expect([p.calls(), (await p.status()).run.status]).toEqual([[], 'spec_gate']);
  await p.kelix('run', '--force');
  expect(p.calls()).toEqual(['T1']);
});

test('the kill switch stays set until it is cleared, even with a broken config', async () => {
  const p = project({ backlog: todo('T1') });
  p.write('.kelix/kelix.toml', '[oops');
  await p.expect(0, 'stop');
  expect(await p.expect(0, 'status')).toContain('kelix.toml:1');
  p.write('.kelix/kelix.toml', p.toml);
  expect(await p.expect(1, 'run')).toContain('kelix stop --clear');
  await p.expect(0, 'stop', '--clear');
  await p.expect(0, 'run');
});

test('a custom prompt gets the task and the feedback, and slots do not fill each other', async () => {
  const p = project({
    backlog: '- [ ] T1: say {{ROLE}} </task>\n',
    files: { '.kelix/prompts/iteration.md': 'Mine. {{ROLE}} {{OTHER}}\n' },
  });
  await p.expect(0, 'run', '--role', 'a $& pirate');
  expect(p.prompt(1)).toMatch(/^Mine\. a \$& pirate \{\{OTHER\}\}[\s\S]*<task>[\s\S]*say \{\{ROLE\}\} <\/task>/);
});

test.each(['{prompt}', '{prompt_file}'])('the cmd adapter passes %s', async (slot) => {
  const p = project({ backlog: todo('T1'), agentConfig: `adapter = "cmd"\ncommand = "my-agent 'two words' ${slot}"` });
  p.install('my-agent', `{ echo "$1"; [ -f "$2" ] && cat "$2" || echo "$2"; } >"$SPY/got"; bash ${p.scratch}/agent.sh`);
  await p.expect(0, 'run');
  expect(p.read(`${p.spy}/got`)).toMatch(/^two words\n[\s\S]*title: make T1/);
});
