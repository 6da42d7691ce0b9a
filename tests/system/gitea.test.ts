import { expect, test, vi } from 'vitest';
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

test("on a real Gitea: a stack is merged by squash after a reviewer's edit, by rebase and by merge commit", {
  tags: 'long',
  timeout: 300_000,
}, async () => {
  const { origin, owner } = await startGitea(['owner']);
  const repo = '/repos/owner/project';
  await owner.api('POST', '/user/repos', { name: 'project', default_branch: 'main' });
  const p = project({
    backlog: `${todo('T1')}- [ ] T2: make T2 | deps: T1\n- [ ] T3: make T3 | deps: T2\n`,
    env: { GITEA_TOKEN: owner.token },
    agent: 'echo $ID >>log; solve',
  });
  p.git('remote', 'add', 'origin', `${origin.replace('//', `//owner:${owner.token}@`)}/owner/project.git`);
  p.git('push', '-qu', 'origin', 'main');
  const pull = (number) => owner.api('GET', `${repo}/pulls/${number}`);
  // Gitea refuses until it has tried the merge itself.
  const merge = (number, how) =>
    vi.waitFor(() => owner.api('POST', `${repo}/pulls/${number}/merge`, { delete_branch_after_merge: true, ...how }), {
      timeout: 60_000,
      interval: 500,
    });
  const standings = async () => (await p.status()).tasks.map(({ standing }) => standing);
  await p.expect(0, 'run', '--max-iterations', '2');
  await p.expect(0, 'pr', '--per-task');

  // Nothing in git tells of this merge: not its content, its subject, or a branch.
  const { ref: branch } = (await pull(1)).head;
  const { sha } = await owner.api('GET', `${repo}/contents/out/T1?ref=${branch}`);
  await owner.api('PUT', `${repo}/contents/out/T1`, { branch, sha, content: btoa('reviewed\n') });
  await merge(1, { Do: 'squash', MergeTitleField: 'Something else', MergeMessageField: 'No trailers.' });
  expect(await p.expect(1, 'pr')).toMatch(/pull request of T1 is merged.*git pull/);
  expect(await p.expect(1, 'drop', 'T1')).toContain('the pull request of T1 is merged');
  p.git('pull', '-q', '--prune');
  await p.expect(0, 'run');
  await p.expect(0, 'pr');
  expect([await standings(), (await pull(2)).base.ref]).toEqual([['merged', 'open', 'open'], 'main']);

  await merge(2, { Do: 'rebase' });
  p.git('pull', '-q', '--prune');
  await p.expect(0, 'pr');
  await merge(3, { Do: 'merge' });
  p.git('pull', '-q', '--prune');
  expect(await p.expect(0, 'merge')).toContain('already merged');
  await p.expect(0, 'clean');
  expect([p.calls(), p.read('log'), p.read('out/T1'), p.read('.kelix/backlog.md').match(/\[x\]/g).length]).toEqual([
    ['T1', 'T2', 'T3'],
    'T1\nT2\nT3\n',
    'reviewed\n',
    3,
  ]);
});
