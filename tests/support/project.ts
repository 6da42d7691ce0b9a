import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';

export const KELIX = resolve('tests/support/kelix.cjs');

/** A launcher for what root must not run, or would get away with. */
export const AS_USER = process.getuid() === 0 ? ['unshare', '--map-user=65534', '--map-group=65534'] : [];

/** The first program of that name on the tests' own PATH that fits. */
export const installed = (name, fits = (_) => true) =>
  process.env.PATH.split(':')
    .map((folder) => join(folder, name))
    .find((file) => fs.existsSync(file) && fits(file));

export const todo = (...ids) => ids.map((id) => `- [ ] ${id}: make ${id}\n`).join('');
export const numbered = (n) => todo(...Array.from({ length: n }, (_, i) => `T${i + 1}`));
export const eventually = (check) => vi.waitFor(() => expect(check()).toBeTruthy(), { timeout: 40_000, interval: 25 });

export function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid).trim()], { encoding: 'utf8' }).startsWith('Z');
  } catch {
    return false;
  }
}

export function scratchFolder() {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'kelix-test-')));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

// $ID is the task and $N the number of this call. `solve` does the task honestly; `hold NAME` waits for `release(NAME)`.
const AGENT_START = `ID=$KELIX_TASK_ID
N=1; until mkdir "$SPY/$N" 2>/dev/null || [ ! -d "$SPY/$N" ]; do N=$((N + 1)); done
{ echo "$ID" >"$SPY/$N/task"; cat >"$SPY/$N/prompt"; } 2>/dev/null
rewrite() { sed -E "$1" "$2" >"$2.new" && mv "$2.new" "$2"; }
claim() { rewrite "s/\\[ \\] $ID:/[x] $ID:/" .kelix/backlog.md; }
solve() { mkdir -p out; echo "$ID" >"out/$ID"; claim; }
hold() { touch "$SPY/at-$1"; until [ -e "$SPY/go-$1" ]; do sleep 0.05; done; }
`;

const FILES = {
  'verify.sh': 'for file in tests/*.test.sh; do sh "$file" || exit 1; done\n',
  'tests/colour.test.sh': 'test "$(cat colour)" = green || { echo "the colour is $(cat colour)"; exit 1; }\n',
  colour: 'green\n',
  '.gitignore': 'cache/\n.env\n',
};

/** A real repository with a scripted agent, a scratch home and nothing of the test's own environment. */
export function project({
  agent = 'solve',
  backlog = todo('T1'),
  checks = ['sh verify.sh'],
  agentConfig = undefined,
  config = '',
  files = {},
  env = {},
  init = true,
} = {}) {
  const scratch = scratchFolder();
  const [root, spy, home, tmp] = ['repo', 'spy', 'home', 'tmp'].map((name) => join(scratch, name));
  for (const folder of [root, spy, home, tmp]) fs.mkdirSync(folder);
  const children = [];
  const self = {
    scratch,
    root,
    home,
    spy,
    stateFolder: join(
      home,
      '.local/state/kelix',
      `repo-${createHash('sha256').update(root).digest('hex').slice(0, 8)}`,
    ),
    env: {
      PATH: `${scratch}/bin:${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin`,
      HOME: home,
      TMPDIR: tmp,
      SPY: spy,
      // Spelled so that Kelix does not point it at the worktree.
      OWNER: `${scratch}/./repo`,
      KELIX_SANDBOX: 'off',
      // Most of a test's time goes into forking Node, which huge pages make a quarter cheaper.
      GLIBC_TUNABLES: 'glibc.malloc.hugetlb=1',
      ...env,
    },
    /** A command that Kelix is started through. */
    launcher: [],
    git: (...args) =>
      execFileSync('git', args, { cwd: root, env: self.env, encoding: 'utf8', stdio: 'pipe' }).trimEnd(),
    read: (path) => fs.readFileSync(resolve(root, path), 'utf8'),
    exists: (path) => fs.existsSync(resolve(root, path)),
    write(path, text) {
      fs.mkdirSync(dirname(resolve(root, path)), { recursive: true });
      fs.writeFileSync(resolve(root, path), text, { mode: text.slice(0, 2) === '#!' ? 0o755 : 0o644 });
    },
    commit(changes = {}) {
      for (const [path, text] of Object.entries(changes)) self.write(path, text);
      self.git('add', '-A');
      self.git('commit', '-qm', 'by the owner');
    },
    commitOnRunBranch(changes) {
      self.git('switch', '-q', self.branch());
      self.commit(changes);
      self.git('switch', '-q', 'main');
    },
    setAgent: (script) => self.write(`${scratch}/agent.sh`, AGENT_START + script),
    /** Puts an executable on the project's PATH. */
    install: (name, script) => self.write(`${scratch}/bin/${name}`, `#!/bin/bash\n${script}\n`),
    start(args, cwd = root) {
      const [file, ...first] = [...self.launcher, process.execPath, KELIX];
      const child = spawn(file, [...first, ...args], {
        cwd,
        env: self.env,
        stdio: ['ignore', 'pipe', 'pipe'],
      });
      const seen = { out: '', stdout: '' };
      child.stdout.on('data', (data) => Object.assign(seen, { out: seen.out + data, stdout: seen.stdout + data }));
      child.stderr.on('data', (data) => Object.assign(seen, { out: seen.out + data }));
      children.push(child);
      return Object.assign(child, {
        seen,
        ended: new Promise((done) => child.on('close', (code) => done({ code, ...seen }))),
      });
    },
    async kelix(...args) {
      const result = await self.start(args).ended;
      expect(result.out).not.toMatch(/KELIX_DEBUG|\n\s+at .*kelix\.cjs/);
      return result;
    },
    /** Runs a command that has to exit with this code, and returns what it printed. */
    async expect(code, ...args) {
      const result = await self.kelix(...args);
      expect(result.code, result.out).toBe(code);
      return result.out;
    },
    status: async () => JSON.parse((await self.kelix('status', '--json')).stdout),
    statuses: async () => Object.fromEntries((await self.status()).tasks.map(({ id, status }) => [id, status])),
    calls: () =>
      fs
        .readdirSync(spy)
        .filter((name) => /^\d+$/.test(name))
        .sort((a, b) => a - b)
        .map((n) => self.read(`${spy}/${n}/task`).trim()),
    prompt: (n) => self.read(`${spy}/${n}/prompt`),
    reached: (name) => eventually(() => self.exists(`${spy}/at-${name}`)),
    release: (name) => self.write(`${spy}/go-${name}`, ''),
    branches: () =>
      self.git('branch', '--list', '--format=%(refname:short)', 'kelix/run-*').split('\n').filter(Boolean),
    branch: () => self.branches().at(-1),
    /** A file on the run branch; undefined if it is not there. */
    landed(path) {
      try {
        return self.git('show', `${self.branch()}:${path}`);
      } catch {
        return undefined;
      }
    },
    subjects: () =>
      self
        .git('log', '--reverse', '--format=%s', `main..${self.branch()}`)
        .split('\n')
        .filter((subject) => subject && !subject.startsWith('kelix:')),
    attempts: () => self.git('for-each-ref', '--format=%(refname)', 'refs/kelix/attempts').split('\n').filter(Boolean),
    runFile: (name) =>
      join(
        root,
        '.kelix/runs',
        fs
          .readdirSync(join(root, '.kelix/runs'))
          .filter((id) => /^\d/.test(id))
          .sort()
          .at(-1),
        name,
      ),
    events: (type) =>
      self
        .read(self.runFile('journal.jsonl'))
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
        .filter((event) => event.type === type),
  };
  onTestFinished(async () => {
    for (const child of children) child.kill('SIGTERM');
    await Promise.all(children.map((child) => child.ended));
  });
  self.setAgent(agent);
  const agentTable = agentConfig ?? `adapter = "cmd"\ncommand = "bash ${scratch}/agent.sh"`;
  const [ownKeys, ...tables] = config.split(/^(?=\[)/m);
  const extra = (name) =>
    [ownKeys, ...tables].find((table) => table.startsWith(`[${name}]`))?.slice(name.length + 2) ?? '';
  const others = [ownKeys, ...tables].filter((table) => !/^\[(agent|verify|memory)\]/.test(table)).join('');
  const memory = extra('memory').includes('distill_skills')
    ? extra('memory')
    : `\ndistill_skills = false${extra('memory')}`;
  const toml = `[agent]\n${agentTable}${extra('agent')}\n[verify]\ncommands = ${JSON.stringify(checks)}${extra('verify')}\n[memory]${memory}\n${others}\n`;
  self.git('init', '-qb', 'main');
  self.git('config', 'user.name', 'Owner');
  self.git('config', 'user.email', 'owner@example.invalid');
  self.commit({ ...FILES, ...(init ? { '.kelix/kelix.toml': toml, '.kelix/backlog.md': backlog } : {}), ...files });
  return Object.assign(self, { toml });
}

export const sandboxed = (options) => project({ ...options, env: { KELIX_SANDBOX: 'required', ...options.env } });

/** What npm needs of the test's own environment to reach the registry. */
export const NPM_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) =>
      /^(npm_config_(registry|globalconfig)|COREPACK_\w+|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
    ),
  ),
  npm_config_audit: 'false',
  npm_config_update_notifier: 'false',
};
