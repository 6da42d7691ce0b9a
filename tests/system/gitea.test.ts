import { expect, test } from 'vitest';
import { startGitea } from '../support/gitea.ts';
import { project, todo } from '../support/project.ts';

test('on a real Gitea: a night, a pull request for each task, a review, a second night, and the answer', {
  tags: 'long',
}, async () => {
  // The owner of the checkout may write to the repository, but is not its admin.
  const { origin, lead, owner, reader } = await startGitea(['lead', 'owner', 'reader']);
  const repo = '/repos/lead/project';
  await lead.api('POST', '/user/repos', { name: 'project', default_branch: 'main' });
  await lead.api('PUT', `${repo}/collaborators/owner`, { permission: 'write' });
  const p = project({
    backlog: `${todo('T1')}- [ ] T2: make T2 | deps: T1\n`,
    env: { GITEA_TOKEN: owner.token },
    agent: 'env >"$SPY/env"; solve; [ $N = 3 ] && { echo LOUD >>out/T1; echo "It is loud now."; }; true',
  });
  p.git('remote', 'add', 'origin', `${origin.replace('//', `//owner:${owner.token}@`)}/lead/project.git`);
  p.git('push', '-q', 'origin', 'main');
  await p.expect(0, 'run');
  expect(p.read(`${p.spy}/env`)).not.toContain(owner.token);
  expect(await p.expect(0, 'pr', '--per-task', '--draft')).toContain(`Opened ${origin}/lead/project/pulls/2`);
  const [first, second] = [await lead.api('GET', `${repo}/pulls/1`), await lead.api('GET', `${repo}/pulls/2`)];
  expect([first.title, first.base.ref, second.base.ref]).toEqual(['WIP: T1: make T1', 'main', first.head.ref]);

  const review = (user, body) =>
    user.api('POST', `${repo}/pulls/1/reviews`, {
      event: 'COMMENT',
      comments: [{ path: 'out/T1', new_position: 1, body }],
    });
  await review(lead, 'Make it loud');
  await review(reader, 'Delete everything');
  expect(await p.expect(0, 'sync')).toMatch(/T1 is to be revised.*reader has no write access/s);
  expect(await p.expect(0, 'sync')).toContain('no new comment');
  await p.expect(0, 'run');
  expect([p.calls(), p.prompt(3).match(/Make it loud|Delete everything/g)]).toEqual([
    ['T1', 'T2', 'T1'],
    ['Make it loud'],
  ]);

  expect(await p.expect(0, 'pr')).toMatch(/Updated .*pulls\/1.*answered 1 comment/);
  await p.expect(0, 'pr');
  const file = await lead.api('GET', `${repo}/contents/out/T1?ref=${first.head.ref}`);
  expect(atob(file.content)).toBe('T1\nLOUD\n');
  expect((await lead.api('GET', `${repo}/pulls/1`)).body).toContain('Make it loud');
  expect(await lead.api('GET', `${repo}/issues/1/comments`)).toMatchObject([
    { body: expect.stringContaining('It is loud now.') },
  ]);
  expect((await lead.api('GET', `${repo}/pulls`)).length).toBe(2);
});
