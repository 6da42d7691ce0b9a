import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

/** A real Gitea on loopback, for the tests and the benchmark. */
export function setUpGitea(folder: string, port: number) {
  const origin = `http://127.0.0.1:${port}`;
  writeFileSync(
    `${folder}/app.ini`,
    `[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT=${port}\nROOT_URL=${origin}\nDISABLE_SSH=true\nOFFLINE_MODE=true
[database]\nDB_TYPE=sqlite3\n[security]\nINSTALL_LOCK=true\nPASSWORD_HASH_ALGO=pbkdf2_v1\n[cron.update_checker]\nENABLED=false\n`,
  );
  // It refuses to run as root.
  const account = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (account.uid) execFileSync('chown', ['-R', '65534', folder]);
  const options = { ...account, cwd: folder, env: { PATH: process.env.PATH, HOME: folder, USER: 'nobody' } };
  const where = ['-w', folder, '-c', `${folder}/app.ini`];
  const gitea = (...args: string[]) =>
    execFileSync('gitea', [...where, ...args], { ...options, encoding: 'utf8', stdio: 'pipe' });
  gitea('migrate');

  function addUser(name: string) {
    const login = [
      '--username',
      name,
      '--email',
      `${name}@example.invalid`,
      '--random-password',
      '--must-change-password=false',
    ];
    const [token = ''] =
      /\b[0-9a-f]{40}\b/.exec(
        gitea('admin', 'user', 'create', ...login, '--access-token', '--access-token-scopes', 'all'),
      ) ?? [];
    const api = async (method: string, path: string, body?: object) => {
      const headers = { authorization: `token ${token}`, 'content-type': 'application/json' };
      const response = await fetch(`${origin}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
      return text && JSON.parse(text);
    };
    return { token, api };
  }

  /** Gives what stops it. */
  async function start(): Promise<() => Promise<unknown>> {
    const server = spawn('gitea', [...where, 'web'], { ...options, stdio: 'ignore' });
    const ended = once(server, 'exit');
    while (!(await fetch(`${origin}/api/v1/version`).catch(() => undefined))) {
      if (server.exitCode !== null) throw new Error(`Gitea exited with ${server.exitCode}`);
      await setTimeout(200);
    }
    return () => Promise.resolve(server.kill('SIGKILL')).then(() => ended);
  }
  return { origin, addUser, start };
}
