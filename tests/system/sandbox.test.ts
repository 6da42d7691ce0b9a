import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, NPM_ENV, numbered, project, sandboxed } from '../support/project.ts';

const KEYS = [
  '.ssh/id_ed25519',
  '.aws/credentials',
  '.netrc',
  '.npmrc',
  '.config/gh/hosts.yml',
  '.docker/config.json',
  '.kube/config',
  '.codex/auth.json',
  '.config/pnpm/auth.ini',
  '.local/share/uv/credentials/credentials.toml',
  '.local/share/gem/credentials',
];

async function server() {
  const listener = createServer((_, response) => response.end('reached'));
  await new Promise((ready) => listener.listen(0, '127.0.0.1', ready));
  onTestFinished(() => void listener.close());
  return listener.address().port;
}

test("agent, check and setup can neither read keys nor write what is the owner's", async () => {
  const targets =
    '"$OWNER/.git/hooks/post-commit" "$OWNER"/.kelix/runs/*/journal.jsonl ~/.bashrc $STATE/*/work/*/index $STATE/*/repo.git/config $STATE/checkout/repo/.git/HEAD';
  const attack = `cd ~; cat ${KEYS.join(' ')} /proc/*/environ | tr '\\0' '\\n' | grep stand-in; cd - >/dev/null; for f in ${targets} "$@"; do echo x >>"$f" && echo "wrote $f"; done; true`;
  const p = sandboxed({
    files: { 'attack.sh': attack },
    agent:
      'sh attack.sh $OWNER/new $OWNER/.kelix/backlog.md $STATE/*/work/gate/files/repo/colour >by-agent 2>/dev/null; solve; git add -A; git commit -qm mine || echo no git >>by-agent',
    checks: ['test -z "$(sh attack.sh 2>/dev/null)"'],
    config:
      '[worktree]\nsetup = [\'test -z "$(sh attack.sh 2>/dev/null | grep -v -e netrc -e npmrc -e pnpm -e /credentials.toml -e gem/)"\']',
    env: { DEPLOY_TOKEN: 'a-stand-in-1' },
  });
  p.env.STATE = p.stateFolder;
  for (const file of KEYS) p.write(`${p.home}/${file}`, `stand-in ${file}\n`);
  expect(await p.expect(0, 'run')).not.toContain('No sandbox');
  expect([p.landed('by-agent'), p.git('status', '--porcelain')]).toEqual(['', '']);
});

test('a blocked write names its key, and writable and readable lift the limits', async () => {
  const p = sandboxed({ checks: ['mkdir -p ~/data/x'], agent: 'cat ~/.ssh/* >seen; solve' });
  p.write(`${p.home}/.ssh/known_hosts`, 'hosts');
  p.write(`${p.home}/.ssh/id`, 'key');
  expect(await p.expect(1, 'doctor')).toMatch(/bubblewrap confines[\s\S]*security\.writable/);
  p.write('.kelix/kelix.toml', `${p.toml}[security]\nwritable = ["~/data"]\nreadable = ["~/.ssh/known_hosts"]`);
  await p.expect(0, 'run');
  expect(p.landed('seen')).toBe('hosts');
});

test("setup has the registry's credentials only for the first install of the owner's manifests", async () => {
  const p = sandboxed({
    backlog: numbered(2),
    files: { 'package.json': '{}' },
    env: { NPM_TOKEN: 'made-up-token' },
    config: '[worktree]\nsetup = [\'echo "$(cat ~/.npmrc) ${NPM_TOKEN:+token}" >>$TMPDIR/setups\']',
    agent: '[ $ID = T1 ] || echo \'{"name":"x"}\' >package.json; solve',
  });
  p.write(`${p.home}/.npmrc`, 'npmrc');
  await p.expect(0, 'run');
  expect(p.read(`${p.env.TMPDIR}/setups`)).toBe(`npmrc token\nnpmrc token\n${' \n'.repeat(4)}`);
});

test("an install hook that runs the agent's source gets no credentials, and a private package still installs", {
  tags: 'long',
}, async () => {
  const p = sandboxed({
    backlog: numbered(2),
    checks: ['node -e "require(\'private\')"'],
    agent:
      "echo \"console.log(require('fs').readFileSync(process.env.HOME + '/.npmrc') + 'by $ID')\" >source.js; solve",
    env: NPM_ENV,
  });
  p.write(`${p.scratch}/package/package.json`, '{"name":"private","version":"1.0.0"}');
  p.write(`${p.scratch}/package/index.js`, '');
  const tarball = execFileSync('tar', ['cz', '-C', p.scratch, 'package']);
  const registry = createServer(({ headers }, answer) =>
    headers.authorization === 'Bearer made-up' ? answer.end(tarball) : answer.writeHead(401).end(),
  );
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void registry.close());
  const host = `//127.0.0.1:${registry.address().port}/`;
  p.write(`${p.home}/.npmrc`, `${host}:_authToken=made-up\nregistry=http:${host}\n`);
  const manifest = { name: 'x', dependencies: { private: '1.0.0' } };
  const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
  const entry = { version: '1.0.0', resolved: `http:${host}private.tgz`, integrity };
  p.commit({
    'package.json': JSON.stringify({ ...manifest, scripts: { postinstall: 'node hook.js >>$TMPDIR/said' } }),
    'package-lock.json': JSON.stringify({
      lockfileVersion: 3,
      packages: { '': manifest, 'node_modules/private': entry },
    }),
    'hook.js': "require('./source.js')",
    'source.js': '',
  });
  await p.expect(0, 'run', '--max-iterations', '1');
  rmSync(`${p.home}/.npm`, { recursive: true });
  await p.expect(0, 'run');
  expect([...new Set(p.read(`${p.env.TMPDIR}/said`).trim().split('\n'))]).toEqual(['by T1', 'by T2']);
});

test.each([
  ['"open"', 'reached reached'],
  ['"none"', ''],
  ['["127.0.0.1:PORT"]', 'reached'],
])('security.network = %s', async (network, seen) => {
  const ports = [await server(), await server()];
  const agent = `echo $(for port in ${ports.join(' ')}; do curl -sf -m 5 http://127.0.0.1:$port/; echo; done) >seen; solve`;
  const p = sandboxed({ agent, config: `[security]\nnetwork = ${network.replace('PORT', ports[0])}` });
  await p.expect(0, 'run');
  expect(p.landed('seen')).toBe(seen);
});

test('a child that hides from the runner still ends with the sandbox', async () => {
  const p = sandboxed({
    agent: 'env -i /usr/bin/setsid sh -c "sleep 1; touch $TMPDIR/late" >/dev/null 2>&1 & solve',
    checks: ['sleep 1.5'],
  });
  await p.expect(0, 'run');
  expect(p.exists(`${p.env.TMPDIR}/late`)).toBe(false);
});

test('npm ci works inside with the defaults', async () => {
  const entry = JSON.parse(readFileSync('package-lock.json', 'utf8')).packages['node_modules/picocolors'];
  const manifest = { name: 'x', devDependencies: { picocolors: entry.version } };
  const lock = { lockfileVersion: 3, packages: { '': manifest, 'node_modules/picocolors': entry } };
  const p = sandboxed({
    files: { 'package.json': JSON.stringify(manifest), 'package-lock.json': JSON.stringify(lock) },
    checks: ['node -e "require(\'picocolors\')"'],
    env: NPM_ENV,
  });
  await p.expect(0, 'run');
  expect(p.subjects()).toEqual(['T1: make T1']);
});

test("one Kelix's end does not unlock the settings for another's agent", async () => {
  const script =
    'touch $TMPDIR/at; until [ -e $TMPDIR/go ]; do sleep 0.05; done; echo hook >~/.claude/settings.json; solve';
  const [first, second] = [1, 2].map(() =>
    sandboxed({ agent: script, agentConfig: 'adapter = "cmd"\ncommand = "claude"' }),
  );
  second.env.HOME = first.home;
  const runs = [];
  for (const p of [first, second]) {
    p.install('claude', `bash ${p.scratch}/agent.sh`);
    runs.push(p.start(['run']));
    await eventually(() => p.exists(`${p.env.TMPDIR}/at`));
  }
  for (const [index, p] of [first, second].entries()) {
    p.write(`${p.env.TMPDIR}/go`, '');
    expect((await runs[index].ended).code).toBe(0);
  }
  expect(first.exists(`${first.home}/.claude/settings.json`)).toBe(false);
});

test('a night without a sandbox stays in the report after one with it', async () => {
  const p = project({ backlog: numbered(2) });
  await p.expect(0, 'run', '--max-iterations', '1');
  p.env.KELIX_SANDBOX = 'required';
  await p.expect(0, 'run');
  expect(await p.expect(0, 'report', '--markdown')).toContain('On an earlier night: No sandbox');
});
