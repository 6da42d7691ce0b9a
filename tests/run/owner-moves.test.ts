import { expect, test } from 'vitest';
import { numbered, project, todo } from '../support/project.ts';

const commitOf = (p, id) => p.git('log', '-1', '--format=%H', `--grep=^${id}:`, p.branch());

function onRunBranch(p, work) {
  p.git('switch', '-q', p.branch());
  work();
  p.git('switch', '-q', 'main');
}

test("discarding a night that took in the owner's commit does not make the merge delete that commit's files", {
  tags: 'long',
}, async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run', '--max-iterations', '1');
  const first = p.git('rev-parse', p.branch());
  p.commit({ mine: 'precious' });
  await p.expect(0, 'run');
  p.git('branch', '-f', p.branch(), first);
  p.git('commit', '-q', '--amend', '-m', 'reworded');
  await p.expect(0, 'merge');
  expect([p.exists('mine'), p.exists('out/T1'), p.exists('out/T2')]).toEqual([true, true, false]);
});

test('a merge that the owner has undone leaves the run open, and clean leaves it alone', async () => {
  const p = project();
  await p.expect(0, 'run');
  await p.expect(0, 'merge');
  p.git('reset', '-q', '--hard', 'ORIG_HEAD');
  expect(await p.expect(0, 'clean')).toContain('not merged');
});

test('a reverted task is open after a rebase, and after a merge with git alone', async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run');
  p.commit({ mine: 'x' });
  onRunBranch(p, () => {
    p.git('revert', '--no-edit', commitOf(p, 'T1'));
    p.git('rebase', '-q', 'main');
  });
  p.git('merge', '-q', p.branch());
  expect(await p.statuses()).toEqual({ T1: 'ready', T2: 'done' });
  await p.expect(0, 'merge');
  expect(p.read('.kelix/backlog.md')).toBe('- [ ] T1: make T1\n- [x] T2: make T2\n');
});

test('what the owner amends into the records counts, and an edit that cannot be followed is named', async () => {
  const p = project({
    backlog: numbered(2),
    agent: 'mkdir -p .kelix/memory; echo "- wrong" >.kelix/memory/project.md; solve',
  });
  await p.expect(0, 'run', '--max-iterations', '1');
  onRunBranch(p, () => {
    p.write('.kelix/memory/project.md', '- right\n');
    p.write('.kelix/backlog.md', `${p.read('.kelix/backlog.md')}  details: new\n${todo('T9')}`);
    p.git('commit', '-qa', '--amend', '--no-edit');
  });
  expect(await p.expect(0, 'merge')).toContain('Your edit to T2');
  expect([p.read('.kelix/memory/project.md'), p.read('.kelix/backlog.md')]).toEqual([
    '- right\n',
    expect.stringContaining('T9'),
  ]);
});

test("a reverted change to Kelix's config does not come back with the records", async () => {
  const p = project({
    backlog: `${todo('T1')}  allow: .kelix/kelix.toml\n`,
    agent: "rewrite 's/sh verify.sh/true/' .kelix/kelix.toml; claim",
  });
  await p.expect(0, 'run');
  onRunBranch(p, () => p.git('revert', '--no-edit', commitOf(p, 'T1')));
  await p.expect(0, 'merge');
  expect(p.read('.kelix/kelix.toml')).toBe(p.toml);
});

test('a step that an earlier run landed is evidence for the tick', async () => {
  const p = project({ agent: '[ $N = 1 ] && echo half >half || claim' });
  await p.expect(0, 'run', '--max-iterations', '1');
  await p.expect(0, 'merge');
  await p.expect(0, 'run');
  expect(p.calls()).toEqual(['T1', 'T1']);
});

test('a tip that the owner made red is reported as that, however the night ends', async () => {
  const p = project({ backlog: numbered(2), agent: '[ $N = 1 ] && solve || hold last' });
  const run = p.start(['run', '--max-iterations', '2']);
  await p.reached('last');
  p.commitOnRunBranch({ colour: 'red\n' });
  p.release('last');
  const { out } = await run.ended;
  expect([out.includes("The checks fail on the run's tip"), out.includes('left off')]).toEqual([true, false]);
});
