import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { numbered } from '../support/project.ts';
import { realAgent, works } from '../support/real-agent.ts';

const isTraining = ({ prompt }) => /answer with the (whole )?trunk notes/.test(prompt);
const model = (call, p) => (isTraining(call) ? { say: 'the-trunk-notes' } : works(call, p));
const forksOf = (p) => p.requests.filter((call) => call.turn === 0 && !isTraining(call));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

test('a fleet of three Claude Codes forks one base, in the sandbox, with an identical prefix', async () => {
  const agent = 'touch $TMPDIR/$ID; until [ -e $TMPDIR/T3 ] && [ -e $TMPDIR/T2 ]; do sleep 0.1; done; solve';
  const p = await realAgent('claude', model, { backlog: numbered(4), agent });
  await p.expect(0, 'fleet', '--agents', '3', '--prime');
  const [base] = p.requests;
  expect(forksOf(p).map(({ parts }) => parts.slice(0, base.parts.length))).toEqual(Array(4).fill(base.parts));
  expect(new Set(forksOf(p).map(({ prompt }) => /Your worktree is (\S+)/.exec(prompt)[1])).size).toBe(3);
  expect(JSON.stringify(forksOf(p))).not.toContain('private musing');
  const { run, tasks } = await p.status();
  expect(run.bases).toMatchObject([{ state: 'warm', forks: 4, hits: 4 }]);
  expect(run.tokens.output).toBe(20 * p.requests.length);
  expect(sum(tasks.map(({ cost_usd }) => cost_usd)) + run.bases[0].cost_usd).toBeCloseTo(run.cost_usd, 6);
  expect(await p.expect(0, 'status')).toMatch(/warm for .*4 of 4 forks hit/);
});

test('a lost conversation and changed flags each train a new base, and a rebase keeps the prefix', async () => {
  const p = await realAgent('claude', model, { backlog: numbered(4), config: '[agent]\nprime = true' });
  const once = () => p.expect(0, 'run', '--max-iterations', '1');
  await once();
  await p.expect(0, 'prime', '--rebase');
  expect(p.requests.at(-1).parts.slice(0, p.requests[0].parts.length)).toEqual(p.requests[0].parts);
  rmSync(`${p.home}/.claude/projects`, { recursive: true });
  expect(await once()).toContain('its conversation is gone');
  p.write('.kelix/kelix.toml', p.toml.replace('prime = true', 'prime = true\nargs = ["--disallowedTools", "Write"]'));
  expect(await once()).toContain('the flags changed');
  expect([p.subjects().length, (await p.status()).run.bases[0].hits]).toEqual([3, 3]);
});

test('after repeated misses it warns, and goes on with the notes alone', async () => {
  const p = await realAgent('claude', (call, p) => ({ ...model(call, p), forgetful: true }), { backlog: numbered(4) });
  expect(await p.expect(0, 'run', '--prime')).toContain('stops forking');
  expect(forksOf(p).map(({ prompt }) => prompt.includes('<trunk_notes>\nthe-trunk-notes'))).toEqual([
    false,
    false,
    false,
    true,
  ]);
});

test("Codex forks too, and a fork's tokens are its own", async () => {
  const p = await realAgent('codex', model, { backlog: numbered(2) });
  await p.expect(0, 'run', '--prime');
  expect(forksOf(p).map(({ body }) => JSON.stringify(body.input).split('the-trunk-notes').length)).toEqual([2, 2]);
  expect((await p.status()).run).toMatchObject({
    tokens: { output: 20 * p.requests.length },
    bases: [{ forks: 2, unknown: 2 }],
  });
});
