import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inert } from '../../src/report/markdown/syntax.ts';
import { startGitea } from '../support/gitea.ts';
import { ACTIVE_LINES, activeLine, tagsIn, textOf, withoutTicks } from '../support/markup.ts';

test('Gitea makes nothing of any text', { tags: 'long' }, async () => {
  const { origin, owner } = await startGitea(['owner']);
  await owner.api('POST', '/user/repos', { name: 'repo', auto_init: true });
  await owner.api('POST', '/repos/owner/repo/issues', { title: 'One' });
  const render = async (text) => {
    const headers = { authorization: `token ${owner.token}`, 'content-type': 'application/json' };
    const body = JSON.stringify({ text, mode: 'comment', context: `${origin}/owner/repo` });
    return (await fetch(`${origin}/api/v1/repos/owner/repo/markdown`, { method: 'POST', headers, body })).text();
  };
  expect(await render(ACTIVE_LINES.join('\n\n'))).toMatch(/ref-issue.*emoji.*math/s);
  for (const line of [...ACTIVE_LINES, ...fc.sample(activeLine, { seed: 24, numRuns: 300 })]) {
    const html = await render(`> a\n> ${inert(line)}\n\n## ${inert(line)}`);
    const tags = tagsIn(html).filter((tag) => !['br', 'code'].includes(tag));
    expect.soft([textOf(html).split(/\n+/), tags], html).toEqual([
      ['a', withoutTicks(line), withoutTicks(line)],
      ['blockquote', 'h2', 'p'],
    ]);
  }
});
