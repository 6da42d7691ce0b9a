import { describe, expect, test } from 'vitest';
import { onGitHub } from '../support/github.ts';
import { todo } from '../support/project.ts';
import { withRemote } from '../support/remote.ts';

/** Commits in a clone of the remote, as a colleague, and pushes. */
function asColleague({ p, origin }, work) {
  const clone = `${p.scratch}/clone-${performance.now()}`;
  p.git('clone', '-q', '-b', 'main', origin, clone);
  const git = (...args) => p.git('-C', clone, '-c', 'user.name=Mate', '-c', 'user.email=m@example.invalid', ...args);
  work(git, (path, text) => [p.write(`${clone}/${path}`, text), git('add', '-A')]);
  git('push', '-q');
}

const squash = (branch) => (git) => [
  git('merge', '-q', '--squash', `origin/${branch}`),
  git('commit', '-qm', 'squashed'),
];

const WITH_PARENT = '- [ ] P: the whole\n- [ ] T1: make T1 | parent: P\n';

describe('with a team', { tags: 'long' }, () => {
  test.each([0, 1])('merge does the pull that an uncommitted backlog stops, with %i more tasks open', async (more) => {
    const remote = withRemote({});
    const { p } = remote;
    await p.expect(0, 'add', 'make T2');
    await p.expect(0, 'run');
    await p.expect(0, 'pr');
    asColleague(remote, squash(p.branch()));
    await p.expect(0, 'add', 'make T3');
    if (more) await p.expect(0, 'run');
    expect(() => p.git('pull', '-q')).toThrow('would be overwritten');
    expect(await p.expect(0, 'merge')).toContain('Brought main up to origin/main');
    expect([p.git('rev-parse', 'main'), p.git('status', '--porcelain')]).toEqual([
      p.git('rev-parse', 'origin/main'),
      ' M .kelix/backlog.md',
    ]);
    expect(p.read('.kelix/backlog.md').match(/\[.\] T\d/g)).toEqual(['[x] T1', '[x] T2', '[ ] T3']);
    for (const command of ['run', 'pr']) await p.expect(0, command);
    expect(p.calls()).toEqual(['T1', 'T2', 'T3']);
  });

  test("that pull does not undo a colleague's edit to a task", async () => {
    const remote = withRemote({ backlog: todo('T1', 'T2') });
    const { p } = remote;
    await p.expect(0, 'run', '--max-iterations', '1');
    await p.expect(0, 'pr');
    asColleague(remote, (git, write) => [
      git('merge', '-q', `origin/${p.branch()}`),
      write('.kelix/backlog.md', `- [x] T1: make T1\n${todo('T2')}  details: theirs\n`),
      git('commit', '-qm', 'details'),
    ]);
    await p.expect(0, 'add', 'make T3');
    p.git('fetch', '-q');
    expect(await p.expect(1, 'merge')).toContain('someone has changed .kelix/backlog.md upstream');
  });

  test('that pull does not tick again what a colleague has unticked', async () => {
    const remote = withRemote({});
    const { p } = remote;
    for (const command of ['run', 'pr']) await p.expect(0, command);
    asColleague(remote, (git, write) => [
      git('merge', '-q', `origin/${p.branch()}`),
      write('.kelix/backlog.md', todo('T1')),
      git('commit', '-qm', 'not done yet'),
    ]);
    p.git('fetch', '-q');
    await p.expect(0, 'merge');
    expect(p.read('.kelix/backlog.md')).toBe(todo('T1'));
  });

  test('that pull brings the block of a task that the owner has not committed', async () => {
    const remote = withRemote({
      agent: '[ $ID = T1 ] && solve || rewrite "s/make T2/& | status: blocked/" .kelix/backlog.md',
    });
    const { p } = remote;
    await p.expect(0, 'add', 'make T2');
    await p.kelix('run');
    await p.expect(0, 'pr');
    asColleague(remote, squash(p.branch()));
    p.git('fetch', '-q');
    await p.expect(0, 'merge');
    expect(await p.statuses()).toEqual({ T1: 'done', T2: 'blocked' });
  });

  test('that pull leaves a revision open, and the task above it', async () => {
    const remote = withRemote({ backlog: WITH_PARENT, agent: 'touch call-$N; solve' });
    const { p } = remote;
    for (const command of [['run'], ['pr'], ['retry', 'T1', '--note', 'More']]) await p.expect(0, ...command);
    asColleague(remote, squash(p.branch()));
    p.git('fetch', '-q');
    await p.expect(0, 'merge');
    expect(await p.statuses()).toEqual({ P: 'ready', T1: 'ready' });
    await p.expect(0, 'run');
    expect(p.calls()).toEqual(['T1', 'T1']);
  });

  test("a conflict that the owner resolved in a rebase is pushed, and a reviewer's edit to it stops no night", async () => {
    const remote = withRemote({ backlog: todo('T1', 'T2') });
    const { p, heads } = remote;
    await p.expect(0, 'run');
    p.commit({ 'out/T1': 'mine\n' });
    p.git('push', '-q');
    p.git('rebase', '-q', '-X', 'theirs', 'main', p.branch());
    p.git('switch', '-q', 'main');
    await p.expect(0, 'pr', '--per-task');
    asColleague(remote, (git, write) => [
      git('cherry-pick', `origin/${heads()[0]}`),
      write('out/T1', 'reviewed\n'),
      git('commit', '-q', '--amend', '--no-edit'),
    ]);
    p.git('pull', '-q');
    await p.expect(0, 'run');
    expect([p.landed('out/T1'), p.landed('out/T2')]).toEqual(['reviewed', 'T2']);
  });

  test('what the owner amended and pushed after the squash is not taken for merged', async () => {
    const remote = withRemote({});
    const { p } = remote;
    for (const command of ['run', 'pr']) await p.expect(0, command);
    const branch = p.branch();
    asColleague(remote, (git) => [
      git('merge', '-q', '--squash', `origin/${branch}`),
      git('commit', '-q', '--no-edit'),
    ]);
    p.git('switch', '-qC', branch, `${branch}^`);
    p.write('fix', 'mine');
    p.git('add', 'fix');
    p.git('commit', '-q', '--amend', '--no-edit');
    p.git('switch', '-q', 'main');
    await p.expect(0, 'pr');
    p.git('pull', '-q');
    await p.expect(0, 'merge');
    expect(p.read('fix')).toBe('mine');
  });

  test('a revision that is dropped after a squash takes no dependent along, and is not asked for again', async () => {
    const { p } = withRemote({ agent: 'touch call-$N; solve' });
    for (const command of [
      ['run'],
      ['merge', '--squash'],
      ['retry', 'T1', '--note', 'Bad idea'],
      ['add', 'make T2', '--deps', 'T1'],
      ['run'],
      ['drop', 'T1'],
    ])
      await p.expect(0, ...command);
    expect([await p.statuses(), p.read('.kelix/backlog.md') + p.landed('.kelix/backlog.md')]).toEqual([
      { T1: 'done', T2: 'done' },
      expect.not.stringContaining('Bad idea'),
    ]);
  });

  test("a subtask's dropped revision leaves it and its parent done, also once the run is discarded", async () => {
    const { p } = withRemote({ backlog: WITH_PARENT, agent: 'touch call-$N; solve' });
    for (const command of [
      ['run'],
      ['merge'],
      ['retry', 'T1', '--note', 'Bad idea'],
      ['add', 'make T2', '--deps', 'P'],
      ['run'],
      ['drop', 'T1'],
    ])
      await p.expect(0, ...command);
    expect(await p.statuses()).toEqual({ P: 'done', T1: 'done', T2: 'done' });
    p.git('branch', '-D', p.branch());
    expect(await p.statuses()).toEqual({ P: 'done', T1: 'done', T2: 'ready' });
  });

  test("that drop does not tick a parent in the owner's file while another subtask is open there", async () => {
    const { p } = withRemote({ backlog: WITH_PARENT, agent: 'touch call-$N; solve' });
    for (const command of [['run'], ['merge'], ['retry', 'T1', '--note', 'Bad idea']]) await p.expect(0, ...command);
    p.write('.kelix/backlog.md', `${p.read('.kelix/backlog.md')}- [ ] T2: make T2 | parent: P\n`);
    await p.expect(0, 'run');
    await p.expect(0, 'drop', 'T1');
    expect([await p.statuses(), p.read('.kelix/backlog.md').match(/\[.\] \w+/g)]).toEqual([
      { P: 'done', T1: 'done', T2: 'done' },
      ['[ ] P', '[x] T1', '[ ] T2'],
    ]);
  });

  test.each([
    [
      'its trailers alone',
      (p) => [
        p.git('merge', '-q', p.branch()),
        p.git('branch', '-d', p.branch()),
        p.git('clean', '-qfdx', '.kelix/runs'),
      ],
    ],
    ['its journal alone', (p) => [p.git('merge', '-q', '--squash', p.branch()), p.commit()]],
  ])('only the revision is dropped of a task that is known as merged by %s', async (_, merge) => {
    const { p } = withRemote({ agent: 'touch call-$N; solve' });
    await p.expect(0, 'run');
    merge(p);
    for (const command of [['retry', 'T1', '--note', 'Bad idea'], ['run']]) await p.expect(0, ...command);
    expect(await p.expect(0, 'drop', 'T1')).toContain('Dropped the revision of T1');
  });

  test('the revision of a merged task has a branch of its own, holds up no dependent, and can be dropped alone', async () => {
    const remote = withRemote({
      backlog: `${todo('T1')}- [ ] T2: make T2 | deps: T1\n`,
      agent: 'touch call-$N; solve',
    });
    const { p, heads } = remote;
    await p.expect(0, 'run');
    await p.expect(0, 'pr', '--per-task');
    asColleague(remote, squash(heads()[0]));
    p.git('pull', '-q');
    await p.expect(0, 'retry', 'T1', '--note', 'More');
    for (const command of ['run', 'pr']) await p.expect(0, command);
    expect(heads().length).toBe(3);
    expect(await p.expect(0, 'drop', 'T1')).toContain('Dropped the revision of T1');
    await p.expect(0, 'merge', '--force');
    expect([await p.statuses(), p.git('ls-files', 'call-*')]).toEqual([{ T1: 'done', T2: 'done' }, 'call-1\ncall-2']);
  });

  test("a revision goes on top of a reviewer's commit, which no later push removes", async () => {
    const remote = withRemote({ backlog: todo('T1', 'T2'), agent: 'touch call-$N; solve' });
    const { p, heads, there } = remote;
    p.commit({ mine: 'x' });
    p.git('push', '-q');
    await p.expect(0, 'run');
    await p.expect(0, 'pr', '--per-task');
    const [branch] = heads();
    asColleague(remote, (git, write) => [
      git('switch', '-q', branch),
      write('theirs', 'x'),
      git('commit', '-qm', 'review'),
    ]);
    await p.expect(0, 'pr');
    await p.expect(0, 'retry', 'T1', '--note', 'More');
    for (const command of ['run', 'pr']) await p.expect(0, command);
    const subjects = () => there('log', '--format=%s', `main..${branch}`);
    expect(subjects()).toBe('T1: make T1 (revised)\nreview\nT1: make T1');
    p.git('commit', '-q', '--amend', '-m', 'reworded');
    expect(await p.expect(1, 'pr')).toContain('commits that Kelix did not make');
    expect(subjects()).toContain('review');
  });

  test('a pull request that was closed is called closed, and a forge that does not answer is named at a conflict', async () => {
    const p = await onGitHub({ backlog: todo('T1', 'T2') });
    await p.expect(0, 'run');
    await p.expect(0, 'pr', '--per-task');
    p.hub.close(p.hub.pulls()[0]);
    expect(await p.expect(0, 'pr')).toContain('pull/1 was closed without a merge');
    await p.expect(0, 'drop', 'T2');
    expect(await p.expect(0, 'status')).toMatch(/\(T1, closed\).*pull\/2 holds only work that you have dropped/s);
    p.commit({ 'out/T1': 'edited' });
    p.hub.mishap = () => [503, { message: 'no network' }];
    expect(await p.expect(1, 'run')).toMatch(/could not be asked.*no network/);
    expect([await p.expect(0, 'status'), p.calls().length]).toEqual([expect.stringContaining('could not be asked'), 2]);
  });

  test("a conflict goes to an agent on the forge's word that the pull request is open, and status shows its CI", async () => {
    const p = await onGitHub({});
    await p.expect(0, 'run');
    await p.expect(0, 'pr');
    p.hub.ci(p.branch(), 'failure');
    expect(await p.expect(0, 'status')).toContain('pull/1 (the whole run, open, CI red)');
    p.commit({ 'out/T1': 'mine' });
    await p.expect(0, 'run');
    expect([p.calls(), (await p.status()).pull_requests]).toMatchObject([['T1', 'T1'], [{ state: 'open', ci: 'red' }]]);
  });

  test.each([
    ['to a forge', onGitHub],
    ['without one', (options) => withRemote(options).p],
  ])('a task that is not finished is called so when its work is sent %s', async (_, start) => {
    const p = await start({ backlog: todo('T1', 'T2'), agent: '[ $ID = T1 ] && solve || touch step' });
    await p.expect(0, 'run', '--max-iterations', '2');
    expect((await p.expect(0, 'pr', '--per-task')).match(/\w+ is not finished/g)).toEqual(['T2 is not finished']);
  });

  test("a pull request's body says nothing of the owner's checkout", async () => {
    const remote = withRemote({});
    const { p } = remote;
    await p.expect(0, 'run');
    asColleague(remote, (git) => git('commit', '-q', '--allow-empty', '-m', 'theirs'));
    p.git('fetch', '-q');
    expect(await p.expect(0, 'status')).toContain('behind origin/main');
    expect(await p.expect(0, 'report', '--markdown')).not.toContain('behind');
  });

  test("a task's pull request says nothing of a conflict with the owner's checkout", async () => {
    const p = await onGitHub({});
    await p.expect(0, 'run');
    p.commit({ 'out/T1': 'mine' });
    expect(await p.expect(0, 'status')).toContain('T1 conflicts with main');
    await p.expect(0, 'pr', '--per-task');
    expect(p.hub.pulls()[0].body).toContain('T1');
    expect(p.hub.pulls()[0].body).not.toContain('conflicts');
  });

  test('a drop says so if the records that it would land again are red', async () => {
    const { p } = withRemote({ backlog: todo('T1', 'T2'), checks: ['! grep -qi dropped .kelix/backlog.md'] });
    await p.expect(0, 'run');
    expect(await p.expect(0, 'drop', 'T2')).toContain('are off the branch for now');
    expect(await p.expect(0, 'merge')).toContain('but not committed: .kelix/backlog.md');
  });

  test("a revision that goes with a dropped task leaves that task's merged commit", async () => {
    const agent = '[ $N = 3 ] && echo more >>out/T2 && claim || solve';
    const { p } = withRemote({ backlog: todo('T1', 'T2'), agent });
    for (const command of [['run'], ['retry', 'T1', '--note', 'More'], ['run']]) await p.expect(0, ...command);
    p.git('cherry-pick', p.git('rev-list', '--reverse', `main..${p.branch()}`).split('\n')[0]);
    expect(await p.expect(0, 'drop', 'T2', '--with-dependents')).toContain('Dropped the revision of T1, T2');
    expect([await p.statuses(), p.landed('out/T1')]).toEqual([{ T1: 'done', T2: 'blocked' }, 'T1']);
  });

  test('the advice works for a base that has a commit of its own', async () => {
    const p = await onGitHub({});
    await p.expect(0, 'add', 'make T2');
    for (const command of ['run', 'pr']) await p.expect(0, command);
    const origin = `${p.scratch}/origin`;
    asColleague({ p, origin }, squash(p.branch()));
    const commit = p.git('-C', origin, 'rev-parse', 'main');
    p.hub.close(p.hub.pulls()[0], { mergedAs: commit });
    p.write('mine', '');
    for (const args of [
      ['add', 'mine'],
      ['commit', '-qm', 'mine'],
      ['fetch', '-q'],
    ])
      p.git(...args);
    const [, back, pick] = /\$ git (.*) && kelix merge && git (.*)/.exec(await p.expect(1, 'merge'));
    p.git(...back.split(' '));
    await p.expect(0, 'merge');
    p.git(...pick.split(' '));
    expect([p.git('log', '-2', '--format=%s'), await p.statuses()]).toEqual([
      'mine\nsquashed',
      { T1: 'done', T2: 'done' },
    ]);
  });

  test.each([
    ['has rebased', () => {}, 0, 'T1: make T1 (revised)\nT1: make T1'],
    [
      'has given the revision already',
      (git, _, p) => [
        git('fetch', '-q', p.root, p.branch()),
        git('cherry-pick', p.events('iteration_ended')[1].commit),
      ],
      0,
      'T1: make T1 (revised)\nT1: make T1',
    ],
    ['has broken', (git, write) => [write('colour', 'red'), git('commit', '-qm', 'review')], 1, 'review\nT1: make T1'],
  ])('a revision goes onto a branch that a reviewer %s, if it is green there', async (_, more, code, subjects) => {
    const remote = withRemote({ agent: 'touch call-$N; solve' });
    const { p, there, heads } = remote;
    for (const command of [['run'], ['pr', '--per-task'], ['retry', 'T1', '--note', 'More'], ['run']])
      await p.expect(0, ...command);
    const [branch] = heads();
    asColleague(remote, (git, write) => {
      git('commit', '-q', '--allow-empty', '-m', 'theirs');
      git('rebase', '-q', 'main', `origin/${branch}`);
      more(git, write, p);
      git('push', '-qf', 'origin', `HEAD:${branch}`);
      git('switch', '-q', 'main');
    });
    expect(await p.expect(code, 'pr')).toMatch(
      code ? /was not pushed.*without that work too.*the colour is red/s : /It goes onto main/,
    );
    expect(there('log', '--format=%s', `main..${branch}`)).toBe(subjects);
  });

  test('a dry run moves no branch, although the base has some of the run', async () => {
    const { p } = withRemote({ backlog: todo('T1', 'T2') });
    await p.expect(0, 'run');
    p.git('cherry-pick', `${p.branch()}^`);
    const before = p.git('rev-parse', p.branch());
    expect(await p.expect(0, 'pr', '--dry-run')).toContain('Would first put what is still open onto main');
    expect(p.git('rev-parse', p.branch())).toBe(before);
  });

  test('a backlog with errors stays out of the records that a drop lands again', async () => {
    const { p } = withRemote({ backlog: todo('T1', 'T2') });
    await p.expect(0, 'run');
    p.write('.kelix/backlog.md', `${todo('T1')}<<<<<<< mine\n${todo('T2')}=======\n${todo('T2')}>>>>>>> theirs\n`);
    await p.expect(0, 'drop', 'T1');
    expect(p.landed('.kelix/backlog.md')).toBe(todo('T1', 'T2').trim());
  });
});
