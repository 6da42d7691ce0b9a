import { expect, test } from 'vitest';
import { numbered, project } from '../support/project.ts';

test("caches, a nested worktree and git's own line ends are not work, and an agent's own conversion is", async () => {
  const p = project({
    files: { 'old.txt': 'a\r\n', 'converted.txt': 'a\r\n' },
    agent: `mkdir -p src/__pycache__; touch src/__pycache__/m.pyc .DS_Store old.txt; git worktree add -q nested
[ $N = 1 ] || echo a >converted.txt; claim`,
  });
  p.write('.gitattributes', '*.txt text\n');
  p.git('add', '.gitattributes');
  p.git('commit', '-qm', 'rules that the files break');
  expect(await p.expect(0, 'run')).toContain('changed nothing that shows it to be done');
  expect(p.git('diff', '--name-only', 'main', `${p.branch()}~`)).toBe('converted.txt');
});

test('an agent can stop tracking a file, and other ignored files stay tracked', async () => {
  const p = project({
    files: { 'a.cfg': '', 'b.cfg': '' },
    agent: "echo '*.cfg' >>.gitignore; git rm -q --cached a.cfg; claim",
  });
  await p.expect(0, 'run');
  expect(['a.cfg', 'b.cfg'].map(p.landed)).toEqual([undefined, '']);
});

test('a sparse, partial clone: the checks see every file, the tags and the branches, and no remote', async () => {
  const p = project({
    backlog: numbered(1),
    checks: ['sh verify.sh && git describe && git merge-base main origin/main && test -z "$(git remote)"'],
  });
  p.git('tag', '-am', 'first', 'v1');
  p.git('config', 'uploadpack.allowFilter', 'true');
  p.git('clone', '-q', '--sparse', '--filter=blob:none', `file://${p.root}`, '../clone');
  p.git('-C', '../clone', 'sparse-checkout', 'set', '--sparse-index', '.kelix');
  await p.expect(0, 'run', '--path', '../clone');
  await p.expect(0, 'merge', '--path', '../clone');
  const inClone = (...args) => p.git('-C', '../clone', ...args);
  expect([inClone('show', 'HEAD:out/T1'), inClone('status', '--porcelain'), p.exists('../clone/tests')]).toEqual([
    'T1',
    '',
    false,
  ]);
});
