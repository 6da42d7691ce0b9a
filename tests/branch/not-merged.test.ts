import { describe, expect, test } from 'vitest';
import { onGitHub } from '../support/github.ts';
import { numbered, project } from '../support/project.ts';

const standing = async (p) => (await p.status()).run.standing;

/** Amends a file into the commit that lies so far below the run branch's tip. */
function amendInto(p, depth, files) {
  const target = p.git('rev-parse', `${p.branch()}~${depth}`);
  p.git('switch', '-q', p.branch());
  for (const [path, text] of Object.entries(files)) p.write(path, text);
  p.git('add', '-A');
  p.git('commit', '-q', '--fixup', target);
  p.git('-c', 'sequence.editor=true', 'rebase', '-qi', '--autosquash', `${target}^`);
  p.git('switch', '-q', 'main');
}

describe('what only looks merged', { tags: 'long' }, () => {
  test("a second pull request from the run's branch, after the first was merged", async () => {
    const p = await onGitHub({ backlog: numbered(2) });
    await p.expect(0, 'run', '--max-iterations', '1');
    await p.expect(0, 'pr');
    const sha = p.git('rev-parse', p.branch());
    await p.expect(0, 'run');
    p.git('merge', '-q', '--no-ff', '-m', 'merged', sha);
    p.hub.close(p.hub.pulls()[0], { mergedAs: p.git('rev-parse', 'main'), sha });
    expect(await p.expect(0, 'pr')).toContain('pull/2');
    expect(await p.expect(0, 'clean')).toContain('not merged');
  });

  test("a commit that names a pull request's number, unless it is that one's squash", async () => {
    const p = await onGitHub({});
    await p.expect(0, 'run');
    await p.expect(0, 'pr', '--per-task');
    p.commit({ 'out/T1': 'reviewed\n' });
    p.git('commit', '-q', '--amend', '-m', 'Make room for (#1)');
    expect(await standing(p)).toBe('open');
    p.git('commit', '-q', '--amend', '-m', 'T1: make T1 (#1)');
    expect(await standing(p)).toBe('merged');
  });

  test('work that was parked while the owner committed on the branch and merged that', async () => {
    const p = project({ backlog: numbered(2), agent: '[ $ID = T2 ] && hold agent; solve' });
    const [run, look] = [p.start(['run']), `${p.scratch}/look`];
    await p.reached('agent');
    p.git('worktree', 'add', '-q', look, p.branch());
    p.release('agent');
    await run.ended;
    p.git('-C', look, 'commit', '-q', '--allow-empty', '-m', 'mine');
    p.git('worktree', 'remove', look);
    p.git('merge', '-q', p.branch());
    expect(await p.expect(0, 'clean')).toContain('Kept');
    await p.expect(0, 'merge');
    expect(p.exists('out/T2')).toBe(true);
  });

  test.each([1, 2])("what the owner amended into a task's commit, when the base has %i of 2 tasks", async (merged) => {
    const p = project({ backlog: numbered(2) });
    await p.expect(0, 'run');
    p.git('cherry-pick', `main..${p.branch()}~${3 - merged}`);
    amendInto(p, 2, { fix: 'mine' });
    await p.expect(0, 'merge');
    expect([p.read('fix'), p.exists('out/T2')]).toEqual(['mine', true]);
  });

  test('a line that the task deleted, and that merge=union keeps', async () => {
    const p = project({
      files: { '.gitattributes': 'list merge=union\n', list: 'a\nold\nz\n' },
      agent: 'rewrite /old/d list; claim',
    });
    await p.expect(0, 'run');
    p.commit({ list: 'a\nedited\nz\n' });
    expect(await standing(p)).toBe('open');
  });

  test("the owner's commit to Kelix's files, made after a squash", async () => {
    const p = project();
    await p.expect(0, 'run');
    await p.expect(0, 'merge', '--squash');
    p.commitOnRunBranch({ '.kelix/kelix.toml': `${p.toml}# mine\n` });
    await p.expect(0, 'merge');
    expect(p.read('.kelix/kelix.toml')).toContain('# mine');
  });

  test('a merge commit that was reverted before its ticks came', async () => {
    const p = project();
    await p.expect(0, 'run');
    p.git('branch', '-f', p.branch(), `${p.branch()}^`);
    p.git('merge', '-q', '--no-ff', '-m', 'merged', p.branch());
    p.git('revert', '--no-edit', '-m', '1', 'HEAD');
    await p.expect(0, 'merge');
    expect(await p.statuses()).toEqual({ T1: 'ready' });
  });

  test('a run that only another branch has', async () => {
    const p = project();
    await p.expect(0, 'run');
    p.git('switch', '-qc', 'look', p.branch());
    expect(await p.expect(0, 'clean')).toContain('look has its work, but main has not');
    p.git('switch', '-q', 'main');
    await p.expect(0, 'merge');
    p.git('reset', '-q', '--hard', 'ORIG_HEAD');
    expect(await standing(p)).toBe('open');
  });

  test('a run without iterations, on whose branch the owner has committed', async () => {
    const p = project({ backlog: '- [x] T1: make T1\n' });
    await p.expect(0, 'run');
    p.commitOnRunBranch({ mine: 'x' });
    await p.expect(0, 'run');
    expect(await p.expect(0, 'clean')).toContain('Kept');
  });
});
