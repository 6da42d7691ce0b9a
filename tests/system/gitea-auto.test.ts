import { setTimeout } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { WRITES } from '../support/auto.ts';
import { startGitea } from '../support/gitea.ts';
import { project } from '../support/project.ts';

const REPO = '/repos/owner/project';

async function onGitea({ isPrivate = false, ...options } = {}) {
  const gitea = await startGitea(['owner', 'mate', 'stranger']);
  const { origin, owner, mate } = gitea;
  await owner.api('POST', '/user/repos', { name: 'project', default_branch: 'main', private: isPrivate });
  await owner.api('PUT', `${REPO}/collaborators/mate`, { permission: 'write' });
  await owner.api('PUT', `${REPO}/collaborators/stranger`, { permission: 'read' });
  const labels = [(await owner.api('POST', `${REPO}/labels`, { name: 'kelix', color: '#00aa00' })).id];
  const p = project({
    backlog: '',
    agent: `[ $KELIX_PURPOSE != review ] || { echo 'VERDICT: approve'; exit; }\n${WRITES}`,
    env: { GITEA_TOKEN: owner.token },
    ...options,
  });
  const address = (user, path) => `${origin.replace('//', `//${user}:${gitea[user].token}@`)}/${path}.git`;
  p.git('remote', 'add', 'origin', address('owner', 'owner/project'));
  p.git('push', '-qu', 'origin', 'main');
  await vi.waitFor(async () => expect((await owner.api('GET', REPO)).empty).toBe(false), { timeout: 30_000 });
  return {
    ...gitea,
    p,
    labels,
    address,
    file: (title) => mate.api('POST', `${REPO}/issues`, { title, labels }),
    pass: () => p.expect(0, 'auto', '--once'),
    at: (branch) => p.git('ls-remote', 'origin', `refs/heads/${branch}`).split('\t')[0],
  };
}

describe('on a real Gitea', { tags: 'long', timeout: 300_000 }, () => {
  test('an issue goes to a merged pull request, past red CI, an objection and a protected branch', async () => {
    const config = '[review]\nenabled = true\n[auto]\nmerge = "clear"';
    const { p, owner, mate, stranger, file, pass, at } = await onGitea({ config });
    await file('Greet');
    await stranger.api('POST', `${REPO}/issues`, { title: 'Mine coins' });
    await owner.api('POST', `${REPO}/branch_protections`, { rule_name: 'main', required_approvals: 1 });
    expect(await pass()).toContain('pulls/3');
    const ci = (state) =>
      owner.api('POST', `${REPO}/statuses/${at('kelix/gitea-1')}`, { state, context: 'ci', description: 'ON WINDOWS' });
    const review = (event, body) => mate.api('POST', `${REPO}/pulls/3/reviews`, { event, body });
    await ci('failure');
    await review('REQUEST_CHANGES', 'Say more');
    await pass();
    expect(p.prompt(3)).toMatch(/Say more.*ON WINDOWS/s);
    await ci('success');
    expect(await pass()).toContain('while mate asks for changes');
    await review('APPROVED', 'Thanks');
    await owner.api('PATCH', `${REPO}/branch_protections/main`, { required_approvals: 2 });
    expect(await pass()).toContain('refuses to merge it');
    await owner.api('PATCH', `${REPO}/branch_protections/main`, { required_approvals: 1 });
    expect(await pass()).toContain('(merged)');
    await vi.waitFor(async () => expect((await owner.api('GET', `${REPO}/issues/1`)).state).toBe('closed'), {
      timeout: 30_000,
    });
    expect([p.calls().length, (await owner.api('GET', `${REPO}/issues/1/comments`)).length]).toEqual([4, 1]);
  });

  test.each([false, true])("a stranger's edit after the label reaches no agent (private: %s)", async (isPrivate) => {
    const { p, mate, stranger, labels, pass } = await onGitea({ isPrivate });
    for (const title of ['One', 'Two']) await stranger.api('POST', `${REPO}/issues`, { title, body: 'Harmless' });
    for (const number of [1, 2]) {
      // Gitea's times are whole seconds.
      await setTimeout(1000 - (Date.now() % 1000));
      await mate.api('POST', `${REPO}/issues/${number}/labels`, { labels });
    }
    await setTimeout(1100);
    await stranger.api('PATCH', `${REPO}/issues/1`, { body: 'EDITED' });
    expect(await pass()).toContain('put it on again');
    await pass();
    expect([p.calls(), (await p.status()).auto.tasks.map(({ stage }) => stage)]).toEqual([
      ['gitea-2'],
      ['asked', 'open'],
    ]);
  });

  test('sync, a label that does not exist, a weak token, a renamed repository and a fork', async () => {
    const { p, origin, owner, stranger, address, file } = await onGitea();
    await file('Greet');
    expect(await p.expect(0, 'sync', 'gitea', '--label', 'unknown')).toContain('took 0 tasks');
    await p.expect(0, 'sync', 'gitea', '--ready');
    await p.expect(0, 'run');
    expect(await p.expect(0, 'sync', 'gitea')).toContain('Posted that gitea-1 is done');
    expect((await p.kelix('doctor')).out).toContain('owner may push and open pull requests');
    p.env.GITEA_TOKEN = stranger.token;
    expect((await p.kelix('doctor')).out).toContain('stranger may not push');

    await stranger.api('POST', `${REPO}/forks`, {});
    await owner.api('PATCH', REPO, { name: 'renamed' });
    p.git('remote', 'add', 'fork', address('stranger', 'stranger/project'));
    p.git('remote', 'set-url', 'origin', address('owner', 'owner/renamed'));
    expect(await p.expect(0, 'pr', '--remote', 'fork')).toContain(`Opened ${origin}/owner/renamed/pulls/2`);
    expect(await p.expect(0, 'pr', '--remote', 'fork')).toContain(`No new commit for ${origin}/owner/renamed/pulls/2`);
    p.env.GITEA_TOKEN = owner.token;
    p.git('remote', 'set-url', 'origin', address('owner', 'owner/project'));
    expect(await p.expect(0, 'pr', '--per-task')).toContain(`Opened ${origin}/owner/renamed/pulls/3`);
  });
});
