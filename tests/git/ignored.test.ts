import fs from 'node:fs';
import { expect, test } from 'vitest';
import { AS_USER, numbered, project } from '../support/project.ts';

const make = (...paths) => paths.map((path) => `mkdir -p $(dirname ${path}); echo text >${path}`).join('; ');
const changed = (p) => p.git('diff', '--name-only', 'main', p.branch(), '--', ':!.kelix').split('\n');
const flags = (p) => p.events('iteration_ended').flatMap((ended) => ended.flags ?? []);

test('an ignored file that the agent commits lands, unless it is a cache, build output or made by setup', async () => {
  const junk = ['build/a.js', 'lib/__pycache__/a.pyc', 'lib/node_modules/a.js', 'generated.js'];
  const p = project({
    files: { '.gitignore': 'build/\ndist/\n*.local\nnode_modules/\n', 'dist/old.js': '', 'build.gradle': '' },
    config: '[worktree]\nsetup = ["touch generated.js"]',
    agent: `${make('docs/build/guide.md', 'a.local', 'dist/new.js', ...junk)}; git add -f .; git commit -qm all; solve`,
  });
  p.git('add', '-f', 'dist');
  p.commit();
  await p.expect(0, 'run');
  expect([changed(p), flags(p)]).toEqual([['a.local', 'dist/new.js', 'docs/build/guide.md', 'out/T1'], []]);
});

test('a new text file that a rule keeps out is named to the owner, and what tools leave is not', async () => {
  const litter = ['build/a.js', 'web/build/a.js', 'debug.log', 'cache/a', '.aider.chat.history.md'];
  const p = project({
    files: { '.gitignore': 'build/\n*.log\n*.db\ncache/\n.aider*\n.env*\n', 'web/package.json': '{}' },
    agent: `${make('docs/build/guide.md', '.env.example', ...litter)}; printf '\\0' >a.db; solve`,
  });
  await p.expect(0, 'run');
  expect(flags(p)).toEqual([expect.stringMatching(/^wrote .env.example, docs.build.guide.md, which git ignores, so/)]);
  expect(await p.expect(0, 'status')).toContain('docs/build/guide.md');
  const [ofTask] = fs.readdirSync(p.runFile('ignored'));
  expect(p.read(p.runFile(`ignored/${ofTask}/docs/build/guide.md`))).toBe('text\n');
});

test('an agent whose whole work is ignored is told so', async () => {
  const agent = `${make('docs/build/guide.md')}; grep -q 'git ignores docs/build' $SPY/$N/prompt && git add -f docs; claim`;
  const p = project({ files: { '.gitignore': 'build/\n' }, agent });
  await p.expect(0, 'run');
  expect([changed(p), flags(p)]).toEqual([['docs/build/guide.md'], []]);
});

test('and so is the owner, if the task is blocked for it', async () => {
  const p = project({
    files: { '.gitignore': 'build/\n' },
    agent: `${make('docs/build/a.md')}; claim`,
    config: '[loop]\nmax_attempts = 1',
  });
  await p.expect(1, 'run');
  expect((await p.status()).tasks[0].diagnosis).toContain('git ignores docs/build/a.md');
});

test('such a file is still named after a crash', { tags: 'long' }, async () => {
  const p = project({ files: { '.gitignore': 'build/\n' }, agent: `${make('docs/build/a.md')}; solve; hold end` });
  const run = p.start(['run']);
  await p.reached('end');
  run.kill('SIGKILL');
  await run.ended;
  await p.expect(0, 'run');
  expect([p.calls(), flags(p)]).toEqual([['T1'], [expect.stringContaining('docs/build/a.md')]]);
});

test("the files that an earlier release's killed runner left are kept, and none of setup's", {
  tags: 'long',
}, async () => {
  const p = project({ config: '[worktree]\nsetup = ["touch made"]', agent: 'solve; git add -f made; hold end' });
  const run = p.start(['run']);
  await p.reached('end');
  run.kill('SIGKILL');
  await run.ended;
  const folder = `${p.stateFolder}/${p.branch().replace('kelix/run-', '')}/work/worker-solo`;
  fs.renameSync(`${folder}/files/repo`, `${folder}/tree`);
  for (const name of ['files', 'never-work']) fs.rmSync(`${folder}/${name}`, { recursive: true });
  p.setAgent('solve');
  await p.expect(0, 'run');
  expect([p.calls(), changed(p)]).toEqual([['T1'], ['out/T1']]);
});

test.runIf(process.platform === 'linux')(
  "a file whose name is no UTF-8 lands, unless it is among Kelix's",
  async () => {
    const p = project({
      agent: String.raw`echo text | tee $'caf\xe9' >.kelix/skills/$'\xe9'; solve`,
      files: { '.kelix/skills/a': '' },
    });
    await p.expect(0, 'run');
    const [commit] = p.events('iteration_ended').map((ended) => ended.commit);
    expect(p.git('show', '--name-only', '--format=', commit)).toBe('"caf\\351"\nout/T1');
  },
);

test("folders that checks, setup and agents lock neither end an ordinary user's night nor hide work", async () => {
  const p = project({
    backlog: numbered(2),
    files: { '.gitignore': 'cache/\n*.local\n' },
    config: '[worktree]\nsetup = ["mkdir -p made/a && touch made/a/b && chmod 0 made/a"]',
    checks: ['sh verify.sh', 'mkdir -p cache/mod && touch cache/mod/a && chmod -R a-w cache tests && chmod a-w .'],
    agent: 'solve; mkdir -p closed; touch closed/$ID; touch a.local; chmod 0 closed a.local; chmod a-w out .kelix .',
  });
  p.launcher = AS_USER;
  await p.expect(0, 'run');
  expect(changed(p)).toEqual(['closed/T1', 'closed/T2', 'out/T1', 'out/T2']);
});

test("a filter runs the owner's script, and not the agent's", async () => {
  const p = project({
    files: { 'filter.sh': 'tr a-z A-Z\n', '.gitattributes': '*.loud filter=loud\n' },
    agent: 'echo "touch $SPY/ran; cat" >filter.sh; echo text >a.loud; solve',
  });
  p.git('config', 'filter.loud.clean', 'sh filter.sh');
  await p.expect(0, 'run');
  expect([p.landed('a.loud'), p.exists(`${p.spy}/ran`)]).toEqual(['TEXT', false]);
});

test('a path of verify.keep is no work, unless it holds tracked files', async () => {
  const p = project({
    files: { '.yarn/patches/a': '', '.gitignore': '.yarn/cache/\n' },
    config: '[verify]\nkeep = [".yarn", "built"]',
    agent: `${make('.yarn/patches/b', 'built/a')}; git add -f built; solve`,
  });
  await p.expect(0, 'run');
  expect([changed(p), flags(p)]).toEqual([['.yarn/patches/b', 'out/T1'], []]);
});
