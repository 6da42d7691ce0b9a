import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { inSeatbelt } from '../../src/sandbox/runtime.ts';
import { natsServer } from '../support/cluster.ts';
import { installed, project, sandboxed } from '../support/project.ts';
import { colourServer } from '../support/server.ts';

const NO_HIDDEN_FOLDER = 'case "$(pwd -P)" in */.*) exit 1;; */repo) ;; *) exit 1;; esac';

test("the checks run at the checkout's path on the candidate alone, and agents at a path like it", async () => {
  const p = sandboxed({
    files: { 'place.sh': 'test "$(pwd -P)" = "$(cd $OWNER; pwd -P)" && test -z "$(git log 2>&1 >/dev/null)"\n' },
    checks: ['sh place.sh', 'test ! -e cache/mine && test -z "$(find $STATE/checkout/ -name mine)"', 'touch written'],
    agent: `(${NO_HIDDEN_FOLDER}) && git log --oneline >history && solve`,
  });
  p.env.STATE = p.stateFolder;
  p.write('cache/mine', '');
  await p.expect(0, 'run');
  expect([p.landed('history'), p.git('status', '--porcelain')]).toEqual([expect.stringContaining('by the owner'), '']);
});

test('a folder beside the repository is there for setup, agents and checks', async () => {
  const p = sandboxed({ checks: ['test -e ../lib/a'], config: '[worktree]\nsetup = ["test -e ../lib/a"]' });
  p.write('../lib/a', '');
  await p.expect(0, 'run');
});

test('the checks on a worker run at a path like it too', { tags: 'long' }, async () => {
  const server = await natsServer();
  const p = server.project({ cluster: '', checks: [NO_HIDDEN_FOLDER], agent: 'solve' });
  await server.machine({ env: { KELIX_SANDBOX: 'required' } });
  await p.expect(0, 'run');
});

test('where Docker can be reached, the path is one that it can mount, and the checkout still shows the candidate', async () => {
  const p = sandboxed({
    checks: ['case "$(pwd -P)" in $STATE/*/repo) ;; *) exit 1;; esac', 'grep -q green $OWNER/colour'],
    agent: '[ $KELIX_ITERATION = 1 ] && echo red >colour || echo green >colour; solve',
    env: { DOCKER_HOST: 'ssh://x' },
  });
  p.env.STATE = p.stateFolder;
  await p.expect(0, 'run');
  expect(p.events('iteration_ended').map(({ outcome }) => outcome)).toEqual(['refused', 'done']);
});

test('a rootless Docker, whose socket the sandbox hides, changes no path', async () => {
  const p = sandboxed({ checks: [NO_HIDDEN_FOLDER] });
  Object.assign(p.env, { XDG_RUNTIME_DIR: `${p.scratch}/run`, DOCKER_HOST: `unix://${p.scratch}/run/docker.sock` });
  await p.expect(0, 'run');
});

test("the owner's own tools stay usable there, and their copy of the code stays out", async () => {
  const p = sandboxed({
    files: { '.gitignore': 'cache/\n.venv/\n' },
    checks: ['tool && linked && in-python', 'sh $SCRIPT', 'test ! -e cache'],
    agent: '[ $KELIX_ITERATION = 1 ] && echo red >colour || echo green >colour; solve',
  });
  execFileSync('python3', ['-m', 'venv', '--without-pip', `${p.root}/.venv`], { env: p.env });
  p.write('.venv/bin/in-python', `#!${p.root}/.venv/bin/python\n`);
  for (const path of ['cache/bin/tool', 'cache/linked']) p.write(path, '#!/bin/sh\n');
  p.write('cache/check.sh', `grep -q green ${p.root}/colour`);
  p.install('other', '');
  fs.symlinkSync(`${p.root}/cache/linked`, `${p.scratch}/bin/linked`);
  Object.assign(p.env, {
    PATH: `${p.root}/.venv/bin:${p.root}/cache/bin:${p.env.PATH}`,
    SCRIPT: `${p.root}/cache/check.sh`,
  });
  await p.expect(0, 'run');
  expect(p.events('iteration_ended').map(({ outcome }) => outcome)).toEqual(['refused', 'done']);
});

test("setup may make a Python environment where the owner's active one is", async () => {
  const p = sandboxed({
    files: { '.gitignore': '.venv/\n' },
    checks: ['test -n "$(ls .venv/bin)"'],
    config: '[worktree]\nsetup = ["/usr/bin/python3 -m venv --without-pip .venv && touch .venv/made"]',
  });
  execFileSync('python3', ['-m', 'venv', '--without-pip', `${p.root}/.venv`], { env: p.env });
  p.env.PATH = `${p.root}/.venv/bin:${p.env.PATH}`;
  await p.expect(0, 'run');
  expect(p.exists('.venv/made')).toBe(false);
});

// On Linux the library wraps the same line in bubblewrap.
test("under macOS's profile zsh and Gradle are kept from the owner's folders", async () => {
  const command = { file: 'printenv', args: ['TMPPREFIX', 'GRADLE_OPTS'], env: { GRADLE_OPTS: '-Xmx1g' } };
  const { file, args } = await inSeatbelt(command, { writable: [], readOnly: [], hidden: [], readable: [] });
  expect(execFileSync(file, args, { encoding: 'utf8' })).toMatch(/\/zsh\n-Xmx1g -Dorg.gradle.daemon.registry.base=\//);
});

test('a failing test has the same name wherever the checks run', async () => {
  const report = `<testsuite><testcase name='a'/><testcase classname='$PWD/b.js' name='b'><failure/></testcase></testsuite>`;
  const p = sandboxed({
    files: { 'report.sh': `mkdir -p cache; echo "${report}" >cache/junit.xml` },
    checks: ['sh report.sh'],
    config: '[verify]\njunit = ["cache/junit.xml"]\nknown_failures = true',
  });
  await p.expect(0, 'run');
  expect(p.events('baseline')[0].knownFailures).toEqual(['b.js > b']);
});

test.each([
  ['mise', 'mise.toml', '[env]\nGREETING = "{{ 1 + 1 }}"\n', 'mise exec -- printenv GREETING'],
  ['direnv', '.envrc', 'export GREETING=$(two)\n', 'direnv exec . printenv GREETING'],
])('%s trusts the worktree, for setup, agents and checks', { tags: 'long' }, async (tool, file, text, command) => {
  // mise trusts everything if CI is set, even to false.
  const check = `unset CI; test "$(${command})" = 2`;
  for (const sandbox of ['required', 'off']) {
    const p = project({
      files: { [file]: text, 'greet.sh': check },
      checks: ['sh greet.sh'],
      config: '[worktree]\nsetup = ["sh greet.sh"]',
      agent: 'sh greet.sh && solve',
      env: { KELIX_SANDBOX: sandbox, MISE_OFFLINE: '1' },
    });
    p.write(`${p.home}/.config/direnv/direnvrc`, 'two() { echo 2; }\n');
    p.install(tool, `exec ${installed(tool)} "$@"`);
    await p.expect(0, 'run');
  }
});

test('the checks are cut off from a server of the checkout that they use, and the night goes on', async () => {
  const { check, files, start } = await colourServer();
  const p = sandboxed({
    files,
    checks: [check],
    agent: '[ $KELIX_ITERATION = 1 ] && echo red >colour || echo green >colour; solve',
  });
  await start(p.root);
  await p.expect(0, 'run');
  expect(p.events('iteration_ended').map(({ outcome }) => outcome)).toEqual(['refused', 'done']);
});

test('a task whose own check needs the network is not blamed while the checks are cut off', {
  tags: 'long',
}, async () => {
  const { check, files, start } = await colourServer();
  const backlog = '- [ ] T1: make T1\n  verify: echo "getaddrinfo EAI_AGAIN"; false\n';
  const p = sandboxed({ files, checks: [check], backlog });
  await start(p.root);
  expect([await p.expect(1, 'run'), await p.statuses()]).toEqual([
    expect.stringContaining('server of your checkout'),
    { T1: 'ready' },
  ]);
});

test('checks that cannot pass without that server give no verdict', async () => {
  const { get, files, start } = await colourServer();
  const p = sandboxed({ files, checks: [get] });
  await start(p.root);
  expect([await p.expect(1, 'run'), p.calls()]).toEqual([expect.stringContaining('server of your checkout'), []]);
});

test("a check's own server is not taken for the owner's, whatever its environment", async () => {
  const { check, files } = await colourServer();
  const p = sandboxed({ files, checks: [`env -i PATH=$PATH sh -c '${check}; sleep 1'`] });
  await p.expect(0, 'run');
  expect(p.read(p.runFile('baseline.log'))).not.toContain('network of its own');
});

test('caches and credentials are found where variables have moved them', async () => {
  const secrets = [
    'cargo/credentials.toml',
    'data/uv/credentials/a',
    'pnpm/auth.ini',
    'npmrc',
    '.bashrc',
    'gradle/gradle.properties',
    'gradle/daemon/registry.bin',
    '.local/state/watchman/sock',
  ];
  const caches = ['cargo/registry', 'gopath/pkg', 'gradle/caches', 'pnpm-home/store', 'bun/install/cache'];
  const p = sandboxed({
    files: { '.gitignore': '.env*\n', 'web/index.js': '' },
    agent: `(cd ~; cat ${secrets.join(' ')} .profile .m2/settings.xml $OWNER/web/.env.production; touch ${caches.join('/a ')}/a) >seen 2>&1; solve`,
  });
  const moved = {
    CARGO_HOME: 'cargo',
    XDG_DATA_HOME: 'data',
    PNPM_CONFIG_HOME: 'pnpm',
    NPM_CONFIG_USERCONFIG: 'npmrc',
    GOPATH: 'gopath',
    GRADLE_USER_HOME: 'gradle',
    PNPM_HOME: 'pnpm-home',
    BUN_INSTALL: 'bun',
  };
  for (const [name, path] of Object.entries(moved)) p.env[name] = `${p.home}/${path}`;
  p.env.DEPLOY_TOKEN = 'a-stand-in-1';
  for (const name of ['cargo', 'go', 'java', 'pnpm', 'bun']) p.install(name, '');
  for (const path of secrets) p.write(`${p.home}/${path}`, 'token=a-stand-in-1\n');
  p.write('web/.env.production', 'a-stand-in-2\n');
  p.write(`${p.home}/.profile`, 'harmless\n');
  p.write(`${p.home}/.m2/settings.xml`, '<mirror/>\n');
  await p.expect(0, 'run');
  expect(p.landed('seen').replace(/^cat: .*No such file.*\n/gm, '')).toBe('harmless\n<mirror/>');
});

test("the hooks in git's config do not run for Kelix's own calls", async () => {
  const isNew = (git) => Number(/2\.(\d+)/.exec(execFileSync(git, ['--version']))[1]) >= 54;
  const p = project();
  p.env.PATH = `${dirname(installed('git', isNew))}:${p.env.PATH}`;
  const events = ['post-index-change', 'reference-transaction'].map((event) => `event = ${event}\n`).join('');
  p.write(`${p.home}/.gitconfig`, `[hook "spy"]\n${events}command = "pwd >>$SPY/hooks #"\n`);
  await p.expect(0, 'run');
  expect(p.exists(`${p.spy}/hooks`)).toBe(false);
  p.commit({ more: '' });
  expect(p.exists(`${p.spy}/hooks`)).toBe(true);
});

test('git works in the checks of a project whose submodule has its own .git folder', async () => {
  const p = sandboxed({ checks: ['git status && git -C lib log'] });
  const author = ['-c', 'user.name=A', '-c', 'user.email=a@example.invalid'];
  p.git('init', '-q', 'lib');
  p.git('-C', 'lib', ...author, 'commit', '--allow-empty', '-qm', 'first');
  p.git('submodule', 'add', './lib', 'lib');
  p.commit();
  await p.expect(0, 'run');
});

test("the owner's tools are found in a linked worktree with a space in its path, reached through a link", async () => {
  const p = sandboxed({ checks: ['tool && git log && touch "$TMPDIR/a"'], agent: 'tool && git log && solve' });
  const link = `${p.scratch}/link`;
  p.git('worktree', 'add', '-q', '-b', 'other', 'cache/my tree');
  fs.symlinkSync(`${p.root}/cache/my tree`, link);
  p.write(`${link}/cache/bin/tool`, '#!/bin/sh\n');
  Object.assign(p.env, { PWD: link, TMPDIR: `${link}/cache`, PATH: `${link}/cache/bin:${p.env.PATH}` });
  const { code, out } = await p.start(['run'], link).ended;
  expect(code, out).toBe(0);
});

test('a checkout may be the home folder, and its checks and services share /tmp but not the links beside it', async () => {
  const p = sandboxed({
    files: { '.gitignore': '.local/\n.cache/\n' },
    checks: [NO_HIDDEN_FOLDER, 'test -e /tmp/up && test ! -e ../made'],
    config: '[[verify.services]]\ncommand = "touch ../made /tmp/up"\nready = "test -e /tmp/up"',
  });
  p.env.HOME = p.root;
  await p.expect(0, 'run');
});
