import fs from 'node:fs';
import { expect, test } from 'vitest';
import { numbered, project, todo } from '../support/project.ts';

test.each([
  [{ 'package.json': '{"scripts":{"test":"vitest"}}', 'package-lock.json': '{}' }, /\["npm test"\][\s\S]*\["npm ci"\]/],
  [{ 'package.json': '{"scripts":{"test":"jest"}}', 'pnpm-lock.yaml': '' }, /pnpm test[\s\S]*pnpm install/],
  [{ 'pyproject.toml': '', 'uv.lock': '' }, /uv run pytest[\s\S]*uv sync/],
  [{ 'Cargo.toml': '' }, /cargo test"\]\nkeep = \["target"\]/],
  [{ Makefile: 'test:\n\ttrue\n' }, /make test/],
])('init detects %j', async (files, config) => {
  const p = project({ init: false, files });
  p.git('update-ref', '-d', 'HEAD');
  expect(await p.expect(0, 'init', '--agent', 'mock')).toMatch(/were not tried.*no commits/);
  expect(p.read('.kelix/kelix.toml')).toMatch(config);
  expect(await p.expect(0, 'lint', '--strict')).toContain('0 tasks');
});

test('init finds an agent on PATH, and never overwrites', async () => {
  const p = project({ init: false, env: { PATH: '/usr/bin:/bin' } });
  expect(await p.expect(2, 'init', '--agent', 'clod')).toContain('claude');
  p.install('kiro-cli', '');
  p.env.PATH = `${p.scratch}/bin`;
  p.write('.kelix/backlog.md', 'mine');
  await p.expect(0, 'init');
  expect(await p.expect(0, 'init')).toContain('already set up');
  expect([p.read('.kelix/backlog.md'), p.read('.kelix/kelix.toml')]).toEqual([
    'mine',
    expect.stringContaining('adapter = "kiro"'),
  ]);
});

test('lint fails on errors, and on advice only when strict', async () => {
  const p = project({ backlog: todo('T1') });
  expect(await p.expect(0, 'lint')).toContain('missing_details');
  await p.expect(1, 'lint', '--strict');
  p.write('.kelix/backlog.md', '\n- [ ] T1: a | deps: T7');
  expect(await p.expect(1, 'lint')).toContain('.kelix/backlog.md:2: T1: dangling_dep');
  fs.truncateSync(`${p.root}/.kelix/backlog.md`, 21 * 1024 * 1024);
  expect(await p.expect(2, 'lint')).toContain('20 MB');
});

test('what is wrong before a run exists exits 2 and names the fix', async () => {
  const p = project({ agentConfig: 'adapter = "cmd"\ncommand = "no-such-agent"' });
  expect(await p.expect(2, 'run')).toContain('no-such-agent was not found');
  expect(await p.expect(2, 'run', '--max-iterations', '-1')).toContain('whole number');
  expect(await p.expect(2, 'run', '--path', p.spy)).toContain('git init');
  p.git('init', '-q', p.spy);
  expect(await p.expect(2, 'run', '--path', p.spy)).toContain('no commits');
  await p.expect(2);
  expect((await p.status()).run).toBeNull();
});

test('a UTF-16 backlog runs, and merges back as UTF-16', async () => {
  const p = project();
  p.write('.kelix/backlog.md', Buffer.from('\uFEFF- [ ] T1: café\r\n', 'utf16le'));
  await p.expect(0, 'run', '--max-iterations', '0');
  await p.expect(0, 'merge');
  expect(fs.readFileSync(`${p.root}/.kelix/backlog.md`, 'utf16le')).toBe('\uFEFF- [x] T1: café\r\n');
});

test.each([[[]], [['--squash']]])(
  'merge %j works with .kelix never committed, and leaves other work alone',
  async (flags) => {
    const p = project({ init: false });
    await p.expect(0, 'init', '--agent', 'cmd');
    p.write('.kelix/kelix.toml', p.toml);
    p.write('.kelix/backlog.md', numbered(2));
    await p.expect(0, 'run');
    p.write('staged', '');
    p.git('add', 'staged');
    p.write('colour', 'being edited');
    await p.expect(0, 'merge', ...flags);
    expect(p.git('status', '--porcelain')).toBe(' M colour\nA  staged');
    expect(p.git('show', 'main:.kelix/backlog.md')).toBe('- [x] T1: make T1\n- [x] T2: make T2');
    expect(p.git('rev-list', '--count', 'main')).toBe(flags.length ? '2' : '4');
    expect(await p.expect(0, 'merge')).toContain('already merged');
  },
);

test('merge changes nothing when uncommitted work or a commit is in the way', async () => {
  const p = project({ backlog: todo('T1') });
  await p.expect(0, 'run');
  p.write('out/T1', 'mine');
  expect(await p.expect(1, 'merge')).toContain('out/T1');
  expect(p.git('status', '--porcelain')).toBe('?? out/');
  p.commit();
  expect(await p.expect(1, 'merge')).toContain('conflicts');
  expect([p.git('status', '--porcelain'), p.read('out/T1')]).toEqual(['', 'mine']);
});

test('the demo refuses the lie, finds out the weak test and finishes', async () => {
  expect(await project().expect(0, 'demo')).toMatch(
    /scripted[\s\S]*T2 refused[\s\S]*T2 done[\s\S]*T3 refused: the reviewer's tests[\s\S]*3 clear, 1 to read\n.*completed/,
  );
});

test('an agent script that is not committed is refused by doctor and run', async () => {
  const p = project({ agentConfig: 'adapter = "cmd"\ncommand = "./mine.sh"' });
  p.write('mine.sh', '#!/bin/sh\n');
  expect(await p.expect(1, 'doctor')).toContain('is not committed');
  expect(await p.expect(2, 'run')).toContain('is not committed');
});

test('--help has the usual commands, and leads to the rest', async () => {
  const p = project();
  const listed = async (...args) => (await p.expect(0, ...args)).match(/^ {2}[a-z]+ /gm).length;
  expect([await listed('--help'), await listed('help')]).toEqual([12, 32]);
  expect(await p.expect(0, 'help', 'fleet')).toContain('kelix fleet --agents 4');
  expect(await p.expect(2, 'flet')).toContain('Did you mean fleet');
});

test('run --agents is a fleet, and --ag is still --agent', { tags: 'long' }, async () => {
  const p = project({ backlog: numbered(2), agent: 'hold $ID; solve' });
  const night = p.start(['run', '--agents', '2', '--ag', 'cmd']);
  await Promise.all(['T1', 'T2'].map(p.reached));
  for (const id of ['T1', 'T2']) p.release(id);
  expect([(await night.ended).code, p.prompt(1)]).toEqual([0, expect.stringContaining('fleet/mailbox')]);
});
