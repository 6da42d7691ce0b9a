import { expect, test } from 'vitest';
import { numbered, project } from '../support/project.ts';

const agent = 'if [ $KELIX_PURPOSE = prime ]; then echo stray >stray; echo "notes number $N"; else solve; fi';

test('an agent that cannot fork gets the notes and the delta, and training changes nothing', async () => {
  const p = project({ agent, backlog: numbered(2) });
  await p.expect(0, 'run', '--prime');
  expect(p.prompt(1)).toContain('T2: make T2');
  expect(p.prompt(3)).toMatch(/<trunk_notes>\nnotes number 1[\s\S]*T1: make T1\nA\tout\/T1/);
  expect([p.landed('stray'), p.read(p.runFile('trunk-notes-001.md')), (await p.status()).run.iterations]).toEqual([
    undefined,
    'notes number 1\n',
    2,
  ]);
});

test('a delta past its budget, and a new phase, each bring a rebase', { tags: 'long' }, async () => {
  const p = project({ agent, backlog: numbered(2), config: '[agent]\nprime = true\nprime_delta_chars = 10' });
  expect(await p.expect(0, 'run')).toContain('outgrew');
  expect([p.calls(), p.prompt(4).includes('notes number 3')]).toEqual([['', 'T1', '', 'T2'], true]);
  const files = { '.kelix/roadmap.md': '### Phase P1 - a\n- REQ-1: a\n### Phase P2 - b\n- REQ-2: b\n' };
  const phased = project({ agent, files, backlog: '- [ ] T1: a | req: REQ-1\n- [ ] T2: b | req: REQ-2\n' });
  expect(await phased.expect(0, 'run', '--prime')).toContain('the phase is now P2');
});

test('if priming fails the run goes on unprimed', async () => {
  const p = project({ agent: '[ $KELIX_PURPOSE = prime ] && exit 1; solve', backlog: numbered(2) });
  expect(await p.expect(0, 'run', '--prime')).toContain('goes on unprimed');
  expect(p.calls()).toEqual(['', 'T1', 'T2']);
});

test('kelix prime makes a base, rebases and expires by hand', { tags: 'long' }, async () => {
  const p = project({ agent, backlog: numbered(2) });
  await p.expect(1, 'prime', '--rebase');
  await p.expect(0, 'prime');
  await p.expect(0, 'prime', '--rebase');
  await p.expect(0, 'run', '--prime', '--max-iterations', '1');
  await p.expect(0, 'prime', '--expire');
  expect((await p.status()).run.bases).toEqual([]);
  await p.expect(0, 'run', '--prime');
  expect([p.calls(), p.prompt(3).includes('notes number 2')]).toEqual([['', '', 'T1', '', 'T2'], true]);
});
