import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

test('a missing tool is named at the start, with the log', async () => {
  const p = project({ config: '[worktree]\nsetup = ["no-such-tool install"]' });
  expect(await p.expect(1, 'run')).toMatch(/The program no-such-tool is not on PATH.*\/baseline\.log/s);
});

test('doctor names a dependency on a sibling folder', async () => {
  const p = project({ files: { 'go.mod': 'replace lib => ../lib\n' }, checks: ['echo no such module; false'] });
  p.write('../lib/go.mod', '');
  expect(await p.expect(1, 'doctor')).toMatch(
    /go.mod needs \.\.\/lib, which is outside the repository.*\/baseline\.log/s,
  );
});

test('unlocked git-crypt files stop the start', async () => {
  const p = project({ files: { '.gitattributes': 'secret filter=git-crypt\n', secret: 'x' } });
  p.git('config', 'filter.git-crypt.smudge', '"git-crypt" smudge');
  expect(await p.expect(2, 'run')).toContain('git-crypt encrypts secret');
});
