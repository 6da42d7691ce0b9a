import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import { onTestFinished, vi } from 'vitest';
import { freePort } from './port.ts';
import { scratchFolder } from './project.ts';

/** A real Gitea on loopback with these users. Gives its address, and each user's token and API. */
export async function startGitea(names) {
  const [folder, port] = [scratchFolder(), await freePort()];
  const origin = `http://127.0.0.1:${port}`;
  fs.writeFileSync(
    `${folder}/app.ini`,
    `[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT=${port}\nROOT_URL=${origin}\nDISABLE_SSH=true\nOFFLINE_MODE=true
[database]\nDB_TYPE=sqlite3\n[security]\nINSTALL_LOCK=true\nPASSWORD_HASH_ALGO=pbkdf2_v1\n[cron.update_checker]\nENABLED=false\n`,
  );
  // It refuses to run as root.
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) execFileSync('chown', ['-R', '65534', folder]);
  const options = { ...user, cwd: folder, env: { PATH: process.env.PATH, HOME: folder, USER: 'nobody' } };
  const where = ['-w', folder, '-c', `${folder}/app.ini`];
  const gitea = (...args) =>
    execFileSync('gitea', [...where, ...args], { ...options, encoding: 'utf8', stdio: 'pipe' });
  gitea('migrate');
  const users = names.map((name) => {
    const account = [
      '--username',
      name,
      '--email',
      `${name}@example.invalid`,
      '--random-password',
      '--must-change-password=false',
    ];
    const token = /\b[0-9a-f]{40}\b/.exec(
      gitea('admin', 'user', 'create', ...account, '--access-token', '--access-token-scopes', 'all'),
    )[0];
    const api = async (method, path, body) => {
      const headers = { authorization: `token ${token}`, 'content-type': 'application/json' };
      const response = await fetch(`${origin}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
      return text && JSON.parse(text);
    };
    return [name, { token, api }];
  });
  const server = spawn('gitea', [...where, 'web'], { ...options, stdio: 'ignore' });
  onTestFinished(() => new Promise((done) => server.on('exit', done).kill('SIGKILL')));
  await vi.waitFor(() => fetch(`${origin}/api/v1/version`), { timeout: 60_000, interval: 200 });
  return { origin, ...Object.fromEntries(users) };
}
