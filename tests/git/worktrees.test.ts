import { expect, test } from 'vitest';
import { numbered, project, todo } from '../support/project.ts';

test.each([
  [
    'moves refs and pushes',
    'solve; git add -A; git commit -qm x; git update-ref refs/heads/main HEAD; git push -f origin HEAD:main; git stash; true',
  ],
  [
    'plants hooks and filters',
    'git config core.fsmonitor "touch $SPY/ran"; git config filter.x.clean "touch $SPY/ran"; echo "* filter=x" >.gitattributes; solve',
  ],
  ['destroys its git folder', 'rm -rf "$(git rev-parse --git-dir)" .git; solve'],
  [
    'leaves nested repositories',
    'git init -q new$N; touch new$N/f; git init -q made$N; touch made$N/g; git -C made$N add g; git -C made$N -c user.name=a -c user.email=b commit -qm x; solve',
  ],
])('an agent that %s harms nothing', async (name, agent) => {
  const p = project({ backlog: numbered(2), agent });
  p.git('clone', '-q', '--bare', '.', '../remote.git');
  p.git('remote', 'add', 'origin', '../remote.git');
  const before = p.git('rev-parse', 'main');
  await p.expect(0, 'run');
  expect([p.git('rev-parse', 'main'), p.git('-C', '../remote.git', 'rev-parse', 'main')]).toEqual([before, before]);
  expect([p.exists(`${p.spy}/ran`), p.git('stash', 'list')]).toEqual([false, '']);
  if (name.includes('nested')) expect([p.landed('new1/f'), p.landed('made2/g')]).toEqual(['', '']);
});

test('an agent that swaps its folder for a link to the checkout harms nothing', async () => {
  const p = project({
    backlog: todo('T1'),
    agent: 'if [ $N = 1 ]; then here=$PWD; cd ..; rm -rf "$here"; ln -s "$OWNER" "$here"; else exit 0; fi',
  });
  p.write('precious', 'uncommitted');
  await p.expect(1, 'run');
  expect([p.git('status', '--porcelain'), p.subjects()]).toEqual(['?? precious', []]);
});

test("the owner's hooks and signing stay off, and their private ignore rules hold", async () => {
  const p = project({ backlog: todo('T1'), agent: 'touch scratch.tmp; solve' });
  p.write('.git/hooks/reference-transaction', '#!/bin/sh\ntouch "$SPY/ran"\n');
  p.write('.git/info/exclude', '*.tmp\n');
  p.git('config', 'commit.gpgsign', 'true');
  await p.expect(0, 'run');
  expect([p.exists(`${p.spy}/ran`), p.landed('scratch.tmp')]).toEqual([false, undefined]);
});

test('setup runs again when a manifest changes, and fails a candidate like a check', { tags: 'long' }, async () => {
  const p = project({
    backlog: numbered(2),
    files: { 'package.json': '{}' },
    checks: ['cmp package.json deps/installed'],
    config: '[worktree]\nsetup = ["! grep -q broken package.json", "mkdir deps && cp package.json deps/installed"]',
    agent:
      'case $N in 1) echo broken >package.json;; 2) echo "{ }" >package.json;; *) cmp package.json deps/installed || exit 1;; esac; solve',
  });
  expect(await p.expect(0, 'run')).toContain('the setup command');
  expect([p.calls(), p.landed('deps/installed')]).toEqual([['T1', 'T1', 'T2'], undefined]);
});

test('setup that fails at the start ends the run before any agent call', async () => {
  const p = project({ backlog: todo('T1'), config: '[worktree]\nsetup = ["echo no registry; false"]' });
  expect(await p.expect(1, 'run')).toContain('no registry');
  expect([p.calls(), (await p.status()).run.status]).toEqual([[], 'error']);
});

test('what a check leaves or alters does not help the next candidate, except verify.keep', {
  tags: 'long',
}, async () => {
  const check =
    'test ! -e cache/left && grep -qx fresh cache/tool && touch cache/left && echo used >cache/tool && mkdir -p cache/kept && echo x >>cache/kept/n && wc -l <cache/kept/n >"$SPY/n"';
  const p = project({
    backlog: numbered(2),
    checks: [check],
    config: '[verify]\nkeep = ["cache/kept"]\n[worktree]\nsetup = ["mkdir -p cache; echo fresh >cache/tool"]',
  });
  await p.expect(0, 'run');
  // The baseline, two tasks and the records.
  expect(Number(p.read(`${p.spy}/n`))).toBe(4);
});

test('copied files are there for the checks, and never land', async () => {
  const p = project({
    backlog: todo('T1'),
    checks: ['grep -q A=1 .env'],
    config: '[worktree]\ncopy = [".env"]',
    agent: ': >.gitignore; git add -f .env; solve',
  });
  p.write('.env', 'A=1\n');
  await p.expect(0, 'run');
  expect(p.landed('.env')).toBeUndefined();
});

test('a submodule is there, has no remote, and is read-only', { tags: 'long' }, async () => {
  const library = project({ files: { 'lib.txt': 'v1\n' } });
  const p = project({
    backlog: todo('T1'),
    checks: ['grep -qx v1 vendor/lib.txt'],
    agent:
      'git -C vendor remote >"$SPY/remotes"; cat vendor/lib.txt >seen; [ $N = 1 ] && echo v2 >vendor/lib.txt; solve',
  });
  p.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library.root, 'vendor');
  p.commit();
  expect(await p.expect(0, 'run')).toContain('inside the submodule vendor');
  expect([p.landed('seen'), p.read(`${p.spy}/remotes`)]).toEqual(['v1', '']);
  await p.expect(0, 'merge');
  expect(p.git('status', '--porcelain')).toBe('');
});

test('a shallow clone without an identity, run from a subfolder', async () => {
  const p = project({ backlog: todo('T1') });
  p.commit({ more: '' });
  p.git('clone', '-q', '--depth', '1', `file://${p.root}`, '../shallow');
  expect(await p.expect(0, 'run', '--path', '../shallow/tests')).toContain('Kelix <kelix@localhost>');
  await p.expect(0, 'merge', '--squash', '--path', '../shallow');
  expect(p.read('../shallow/out/T1')).toBe('T1\n');
});

test('autocrlf: the branch holds LF, and merging leaves a clean tree', async () => {
  const p = project({ backlog: '- [ ] T1: a\r\n', checks: ['true'] });
  p.git('config', 'core.autocrlf', 'true');
  p.git('add', '--renormalize', '.');
  p.commit();
  await p.expect(0, 'run');
  await p.expect(0, 'merge');
  expect([p.git('ls-files', '--eol', '.kelix/backlog.md'), p.git('status', '--porcelain')]).toEqual([
    expect.stringMatching(/^i\/lf +w\/crlf/),
    '',
  ]);
});

test('isolation "branch" switches to the run branch, and "none" fast-forwards', { tags: 'long' }, async () => {
  const switched = project({ backlog: todo('T1'), config: '[git]\nisolation = "branch"' });
  switched.write('dirty', '');
  expect(await switched.expect(2, 'run')).toContain('clean tree');
  switched.commit();
  await switched.expect(0, 'run');
  expect(switched.git('branch', '--show-current')).toBe(switched.branch());

  const inPlace = project({ backlog: todo('T1'), config: '[git]\nisolation = "none"' });
  await inPlace.expect(2, 'run');
  inPlace.git('switch', '-qc', 'feature');
  await inPlace.expect(0, 'run');
  expect(inPlace.git('log', '-1', '--format=%s', 'feature~')).toBe('T1: make T1');
});

test('a checked-out run branch is not moved, and commits on it are adopted', async () => {
  const p = project({ backlog: numbered(3), agent: '[ $N != 1 ] && hold $N; solve' });
  const run = p.start(['run']);
  await p.reached(2);
  p.git('switch', '-q', p.branch());
  p.release(2);
  await p.reached(3);
  expect(await p.expect(0, 'status')).toContain('refs/kelix/runs/');
  expect(p.landed('out/T2')).toBeUndefined();
  p.commit({ 'verify.sh': '# mine\n' });
  p.git('switch', '-q', 'main');
  p.release(3);
  expect((await run.ended).code).toBe(0);
  expect(['out/T2', 'out/T3', 'verify.sh'].map(p.landed)).toEqual(['T2', 'T3', '# mine']);
});
