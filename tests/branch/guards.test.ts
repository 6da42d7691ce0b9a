import { expect, test } from 'vitest';
import { project, todo } from '../support/project.ts';

test("clean spares the owner's commit on the run branch, made after the merge", async () => {
  const p = project();
  await p.expect(0, 'run');
  await p.expect(0, 'merge');
  const branch = p.branch();
  p.commitOnRunBranch({ afterthought: 'only here\n' });
  const tip = p.git('rev-parse', branch);
  await p.expect(0, 'clean');
  expect(p.branches()).toEqual([branch]);
  expect(p.git('rev-parse', branch)).toBe(tip);

  p.git('merge', '-q', '--no-edit', branch);
  await p.expect(0, 'clean');
  expect(p.branches()).toEqual([]);
});

test("merge leaves the owner's unfinished merge or rebase as it is", async () => {
  const p = project();
  await p.expect(0, 'run');
  p.git('switch', '-qc', 'side');
  // git refuses a second merge by itself, but only after Kelix has staged its own backlog over this one.
  p.commit({ '.kelix/backlog.md': todo('T1', 'T2') });
  p.git('switch', '-q', 'main');
  const checkout = () => [p.git('show-ref', '--head'), p.git('ls-files', '--stage'), p.git('status')];
  const expectRefusal = async () => {
    const before = checkout();
    const { code, out } = await p.kelix('merge');
    expect([code, checkout()]).toEqual([1, before]);
    expect(out).toMatch(/under way/);
  };

  p.git('merge', '--no-ff', '--no-commit', 'side');
  await expectRefusal();
  p.git('merge', '--abort');

  p.git('-c', 'sequence.editor=echo break >', 'rebase', '-i', 'main', 'side');
  await expectRefusal();
  p.git('rebase', '--abort');

  p.git('switch', '-q', 'main');
  await p.expect(0, 'merge');
  expect(p.exists('out/T1')).toBe(true);
});

test('pr does not overwrite a commit that reaches the remote while the checks run', async () => {
  const p = project({ checks: ['sh verify.sh', 'sh "$SPY/meanwhile.sh"'] });
  const origin = `${p.scratch}/origin`;
  p.write(`${p.spy}/meanwhile.sh`, '');
  await p.expect(0, 'run');
  // A tree that has passed would not be checked again.
  p.commitOnRunBranch({ mine: 'x' });
  const branch = p.branch();
  const theirs = p.git('commit-tree', '-p', 'main', '-m', 'by a teammate', 'main^{tree}');
  p.git('init', '-q', '--bare', origin);
  p.git('remote', 'add', 'origin', origin);
  p.git('push', '-q', 'origin', 'main', `main:refs/heads/${branch}`, `${theirs}:refs/heads/teammate`);
  // The checks run after Kelix has read the remote's branches, and before it pushes.
  p.write(`${p.spy}/meanwhile.sh`, `git --git-dir='${origin}' update-ref refs/heads/${branch} ${theirs}\n`);
  const { code, out } = await p.kelix('pr');
  expect([code, p.git('-C', origin, 'rev-parse', branch)], out).toEqual([1, theirs]);
  // Only git's own refusal shows that the commit came too late for Kelix to see it.
  expect(out).toMatch(/rejected|stale/);
});
