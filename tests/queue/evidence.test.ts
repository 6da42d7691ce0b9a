import { expect, test } from 'vitest';
import { numbered, project, todo } from '../support/project.ts';

const stepThenTick = () =>
  project({ agent: '[ $N = 1 ] && echo half >half || claim', config: '[loop]\nmax_attempts = 1' });

test('a step on the branch is evidence for a later tick, also after a rebase', { tags: 'long' }, async () => {
  const p = stepThenTick();
  await p.expect(0, 'run', '--max-iterations', '1');
  p.commit({ mine: 'x' });
  p.git('rebase', '-q', 'main', p.branch());
  p.git('switch', '-q', 'main');
  await p.expect(0, 'run');
  expect(await p.statuses()).toEqual({ T1: 'done' });
});

test.each([
  ['took off the branch', (p) => p.git('reset', '-q', '--hard', 'main')],
  ['reverted', (p) => p.git('revert', '--no-edit', p.events('iteration_ended')[0].commit)],
])('a step that the owner %s is no evidence', async (_, undo) => {
  const p = stepThenTick();
  await p.expect(0, 'run', '--max-iterations', '1');
  p.git('switch', '-q', p.branch());
  undo(p);
  p.git('switch', '-q', 'main');
  expect(await p.expect(1, 'run')).toContain('changed nothing that shows it to be done');
});

test('the subtasks of a refused iteration never turn up', async () => {
  const p = project({
    agent: `if [ $N = 1 ]; then echo red >colour; echo '- [ ] S1: a part | parent: T1' >>.kelix/backlog.md
else echo green >colour; solve; fi`,
  });
  await p.expect(0, 'run');
  expect([p.calls(), await p.statuses()]).toEqual([['T1', 'T1'], { T1: 'done' }]);
});

test("in a fleet, a protected change that one task landed is not held against another's candidate", async () => {
  const manifest = (test) => JSON.stringify({ name: 'a', keywords: [], version: '1.0.0', scripts: { test } }, null, 2);
  const p = project({
    backlog: `${todo('T1')}  allow: package.json\n${todo('T2')}`,
    checks: ['true || npm test'],
    files: { 'package.json': manifest('true') },
    config: '[loop]\nmax_attempts = 1',
    agent: `until [ -d $SPY/2 ]; do sleep 0.02; done
if [ $ID = T1 ]; then rewrite 's/"true"/"true \\&\\& true"/' package.json
else rewrite 's/"a"/"b"/' package.json
  until git -C $OWNER cat-file -e kelix/run-$KELIX_RUN_ID:out/T1; do sleep 0.1; done; fi; solve`,
  });
  await p.expect(0, 'fleet', '--agents', '2');
  expect([p.calls().length, p.landed('package.json')]).toEqual([2, manifest('true && true').replace('"a"', '"b"')]);
});

test('a fleet.toml may still set stale_claim_s', async () => {
  const files = { '.kelix/fleet.toml': '[fleet]\nstale_claim_s = 60\n[[agents]]\nid = "a"\n' };
  const p = project({ backlog: numbered(1), files });
  expect(await p.expect(0, 'fleet')).not.toContain('stale_claim_s');
});
