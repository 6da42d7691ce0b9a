import { describe, expect, test } from 'vitest';
import { loseDisk, WRITES, withAuto } from '../support/auto.ts';
import { withPricedAgent } from '../support/cluster.ts';
import { eventually, project } from '../support/project.ts';

test('--every refuses less than 30 seconds, and a project without a remote is told so', async () => {
  const p = project();
  expect(await p.expect(2, 'auto', '--every', '5s')).toContain('from 30s');
  expect(await p.expect(2, 'auto', '--once')).toContain('no remote "origin"');
});

describe('kelix auto', { tags: 'long' }, () => {
  test('names a missing or weak token, and a forge that is down or answers nonsense, and calls no agent', async () => {
    const p = await withAuto();
    const { hub } = p;
    hub.file('Greet');
    const { GH_TOKEN } = p.env;
    p.env.GH_TOKEN = '';
    expect(await p.expect(2, 'auto', '--once')).toContain('gh auth login');
    p.env.GH_TOKEN = 'another-made-up-token';
    expect(await p.expect(1, 'auto', '--once')).toMatch(/401: Bad credentials. The token needs/);
    p.env.GH_TOKEN = GH_TOKEN;
    const limit = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.round(Date.now() / 1000) + 900) };
    for (const [mishap, said] of [
      ['hang up', 'gave no answer'],
      [[502, '<html>'], 'failed at GET'],
      [[200, '<html>'], "not its API's"],
      [[403, { message: 'API rate limit exceeded' }, limit], 'rate limit, until'],
    ]) {
      hub.mishap = (request) => request.endsWith('/issues') && mishap;
      expect(await p.expect(1, 'auto', '--once')).toContain(said);
    }
    hub.mishap = (request) => /^POST .*(comments|pulls)/.test(request) && [403, { message: 'Not accessible' }];
    expect(await p.expect(1, 'auto', '--once')).toContain('Not accessible. The token needs');
    expect((await p.kelix('doctor')).out).toMatch(/forge.*Not accessible/);
    hub.repository.permissions.push = false;
    expect(await p.expect(1, 'auto', '--once')).toContain('may not push');
    expect(p.calls()).toEqual([]);
  });

  test('posts nothing twice, and pays for nothing twice, if the answer to each write is lost once', async () => {
    const p = await withAuto();
    const issue = p.hub.file('Greet');
    const lost = new Set();
    p.hub.mishap = (request) =>
      /^(POST|PATCH) \/repos/.test(request) && !lost.has(request) && lost.add(request) && 'hang up';
    for (const _ of [1, 2, 3, 4]) await p.pass();
    const [pull] = p.hub.pulls();
    p.hub.say(pull, 'Say more');
    lost.delete('PATCH /repos/owner/name/pulls/2');
    for (const _ of [1, 2, 3]) await p.pass();
    expect([p.calls().length, p.hub.pulls().length, issue.comments.length, pull.comments.length]).toEqual([2, 1, 1, 2]);
  });

  test('waits out a short limit on new pull requests, and keeps work that a hook refuses', async () => {
    const p = await withAuto();
    p.hub.file('Greet');
    p.write(`${p.origin}/hooks/pre-receive`, '#!/bin/sh\necho "the branch is protected"; exit 1\n');
    expect(await p.pass()).toContain('the branch is protected');
    p.write(`${p.origin}/hooks/pre-receive`, '#!/bin/sh\n');
    const limits = [[422, { errors: [{ message: 'was submitted too quickly' }] }, { 'retry-after': '1' }]];
    p.hub.mishap = (request) => /^POST .*pulls$/.test(request) && limits.pop();
    await p.pass();
    expect([p.calls().length, p.hub.pulls().length]).toEqual([1, 1]);
  });

  test('pays for no second try at a push that is refused, if the disk is lost', async () => {
    const p = await withAuto();
    p.hub.file('Greet');
    p.write(`${p.origin}/hooks/pre-receive`, '#!/bin/sh\n! grep -q refs/heads\n');
    await p.pass();
    loseDisk(p);
    expect([await p.pass(), p.calls().length]).toEqual([expect.stringContaining('could not be pushed'), 1]);
  });

  test('goes on after a kill from the files that the agent had', async () => {
    const p = await withAuto({ agent: `${WRITES}; hold agent` });
    p.hub.file('Greet');
    const pass = p.start(['auto', '--once']);
    await p.reached('agent');
    pass.kill('SIGKILL');
    await pass.ended;
    expect(await p.expect(0, 'status')).toMatch(/not running.*gh-1: Greet \(waiting\)/s);
    await p.pass();
    expect([
      p.calls().length,
      p.hub.pulls().length,
      p.git('for-each-ref', '--format=%(refname)', 'refs/kelix'),
    ]).toEqual([1, 1, 'refs/kelix/base']);
  });

  test('counts the budget for each day, over passes that share no disk', async () => {
    const p = withPricedAgent(
      await withAuto({ agentConfig: 'adapter = "claude"', config: '[budget]\nmax_cost = 0.5' }),
    );
    for (const title of ['One', 'Two']) p.hub.file(title);
    p.env.TZ = 'Etc/GMT+12';
    await p.pass();
    loseDisk(p);
    expect([await p.pass(), p.calls()]).toEqual([expect.stringContaining('budget of $0.50 is spent'), ['gh-1']]);
    p.env.TZ = 'Etc/GMT-14';
    await p.pass();
    expect(p.hub.pulls().length).toBe(2);
  });

  test('reads every page, and an idle pass costs no more for what is closed', async () => {
    const p = await withAuto({ checks: ['echo >>$SPY/checked'] });
    const requestsOfPass = async () => {
      p.hub.requests.length = 0;
      await p.pass();
      return p.hub.requests.length;
    };
    const idle = await requestsOfPass();
    for (let n = 0; n < 150; n++) p.hub.close(p.hub.file('Done'));
    expect([await requestsOfPass(), p.exists(`${p.spy}/checked`)]).toEqual([idle, false]);
    const issue = p.hub.file('Greet');
    for (let n = 0; n < 120; n++) p.hub.say(issue, n === 119 ? 'LAST WORD' : 'me too', n === 119 ? 'mate' : 'stranger');
    await p.pass();
    expect(p.prompt(1)).toContain('LAST WORD');
  });

  test('waits for a forge that is down, shows in status and watch, and ends at the kill switch', async () => {
    const p = await withAuto();
    p.hub.mishap = () => [503, {}];
    const auto = p.start(['auto']);
    await eventually(() => auto.seen.out.includes('next pass tries again'));
    expect(await p.expect(0, 'status')).toMatch(/makes its next pass at.*503/s);
    const watch = p.start(['watch']);
    await eventually(() => watch.seen.out.includes('next pass'));
    await p.expect(0, 'stop');
    expect([(await auto.ended).code, (await watch.ended).out]).toEqual([0, expect.stringContaining('not running')]);
  });
});
