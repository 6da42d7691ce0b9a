import { expect, test } from 'vitest';
import { project, todo } from '../support/project.ts';

test('a subfolder with its own .kelix is a project of its own, from init to merge', { tags: 'long' }, async () => {
  const p = project({
    init: false,
    files: {
      'api/Makefile': 'test:\n\tsh ../tools/check.sh\n',
      'tools/check.sh': 'test -e Makefile\n',
      'web/.kelix/backlog.md': todo('T1'),
    },
    agent: `case $N in 1) echo >>../tools/check.sh;; 2) echo >>../web/.kelix/backlog.md;; esac
ln -sf ../colour link; echo x >../common; echo "- a note" >>.kelix/memory/project.md; solve`,
  });
  expect(await p.expect(0, 'init', '--agent', 'cmd', '--path', 'api')).toContain(`in ${p.root}/api`);
  p.write(
    'api/.kelix/kelix.toml',
    `${p.toml.replace('sh verify.sh', 'sh ../tools/check.sh')}[loop]\nmax_attempts = 3\n`,
  );
  p.write('api/.kelix/backlog.md', todo('T1'));
  expect(await p.expect(0, 'run', '--path', 'api')).toMatch(/check.sh, which the checks run[\s\S]*another project's/);
  expect(p.git('diff', '--name-only', 'main', `${p.branch()}~`)).toBe('api/link\napi/out/T1\ncommon');
  await p.expect(0, 'merge', '--path', 'api');
  expect([p.git('status', '--porcelain'), p.read('api/.kelix/backlog.md')]).toEqual(['', '- [x] T1: make T1\n']);
  expect(p.read('api/.kelix/memory/project.md')).toContain('- a note');
  p.git('reset', '-q', '--hard', 'HEAD~');
  expect(JSON.parse(await p.expect(0, 'status', '--json', '--path', 'web')).tasks).toMatchObject([{ status: 'ready' }]);
});
