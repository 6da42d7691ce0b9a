import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

test.each([
  ['a binary file', "printf 'night\\0' >logo", (p) => p.commit({ logo: 'day\0' })],
  ['a file that the run deletes', 'rm logo', (p) => p.commit({ logo: 'day\0' })],
])('a conflict in %s is no merge, and clean keeps the work', async (_, edit, byDay) => {
  const p = project({ files: { logo: 'a\0a' }, agent: `${edit}; claim` });
  await p.expect(0, 'run');
  byDay(p);
  expect(await p.expect(1, 'merge')).toContain('conflicts');
  expect(await p.expect(0, 'clean')).toContain('Kept');
  expect(p.branches().length).toBe(1);
});
