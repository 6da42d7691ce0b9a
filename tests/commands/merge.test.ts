import { expect, test } from 'vitest';
import { project, todo } from '../support/project.ts';

async function runWithIgnoredFileInTheWay() {
  const p = project({ agent: 'mkdir -p .kelix/memory; echo "- a note" >.kelix/memory/project.md; solve' });
  await p.expect(0, 'run');
  p.write('.git/info/exclude', 'out\n');
  p.write('out/T1', 'mine');
  return p;
}

test('merge does not overwrite an ignored file', async () => {
  const p = await runWithIgnoredFileInTheWay();
  expect(await p.expect(1, 'merge')).toContain('out/T1');
  expect(p.read('out/T1')).toBe('mine');
});

test("a merge that fails leaves the owner's .kelix files as they were", async () => {
  const p = await runWithIgnoredFileInTheWay();
  p.write('.kelix/backlog.md', todo('T1', 'T2'));
  await p.expect(1, 'merge');
  expect([p.read('.kelix/backlog.md'), p.git('status', '--porcelain')]).toEqual([
    todo('T1', 'T2'),
    ' M .kelix/backlog.md',
  ]);
});
