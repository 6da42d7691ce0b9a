import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setUpGitea } from '../scripts/gitea.ts';
import { writeFile } from '../src/util/files.ts';
import { fixture, KELIX, ms, range, row } from './fixture.ts';

const REPO = '/repos/owner/project';
const PORT = 24_100;

// Takes the wait between two passes away, and prints the requests of each pass and the memory after it.
const PRELOAD = `const { fetch, setTimeout } = globalThis;
let requests = 0;
globalThis.fetch = (...given) => (requests++, fetch(...given));
globalThis.setTimeout = (run, ms, ...rest) => {
  if (ms < 86_000_000) return setTimeout(run, ms, ...rest);
  console.log('PASS', requests, process.memoryUsage.rss());
  requests = 0;
  process.stdin.once('data', run);
};`;

/** 500 passes of one `kelix auto` on a real Gitea, with one pull request open. 200 issues are closed half way. */
export async function auto(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'kelix-gitea-'));
  const gitea = setUpGitea(folder, PORT);
  const { api, token } = gitea.addUser('owner');
  const stop = await gitea.start();
  try {
    await api('POST', '/user/repos', { name: 'project', default_branch: 'main' });
    const labels = [(await api('POST', `${REPO}/labels`, { name: 'kelix', color: '#00aa00' })).id];
    const file = (closed: boolean) => api('POST', `${REPO}/issues`, { title: 'Write a file', labels, closed });
    await file(false);
    await makePasses(gitea.origin.replace('//', `//owner:${token}@`), token, async () => {
      for (const _ of range(200)) await file(true);
    });
  } finally {
    await stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

async function makePasses(origin: string, token: string, closeIssues: () => Promise<void>): Promise<void> {
  const p = fixture({ tasks: 0 });
  p.time('sh', ['-ec', `git remote add origin ${origin}/owner/project.git; git push -qu origin main; sleep 3`]);
  writeFile(join(p.home, 'preload.cjs'), PRELOAD);
  const args = ['-r', join(p.home, 'preload.cjs'), KELIX, 'auto', '--every', '2d'];
  const child = spawn(process.execPath, args, { cwd: p.root, env: { ...p.env, GITEA_TOKEN: token } });
  const passes: Record<'requests' | 'megabytes' | 'kilobytes' | 'at', number>[] = [];
  for await (const line of createInterface(child.stdout)) {
    const [mark, requests, bytes] = line.split(' ');
    if (mark !== 'PASS') continue;
    const kilobytes = Number.parseInt(execFileSync('du', ['-sk', p.home], { encoding: 'utf8' }), 10);
    passes.push({
      requests: Number(requests),
      megabytes: Math.round(Number(bytes) / 2 ** 20),
      kilobytes,
      at: Date.now(),
    });
    if (passes.length === 500) break;
    if (passes.length === 250) await closeIssues();
    child.stdin.write('\n');
  }
  child.kill('SIGKILL');
  await once(child, 'exit');
  const at = (key: keyof (typeof passes)[number], ...numbers: number[]) =>
    numbers.map((n) => passes[n - 1]?.[key] ?? 0);
  const [from = 0, to = 0] = at('at', 300, 500);
  row('Requests of an idle pass, with no closed issue and with 200', at('requests', 250, 500).join(' and '));
  row('Memory after pass 125, 250, 375 and 500', `${at('megabytes', 125, 250, 375, 500).join(' MB, ')} MB`);
  row('Disk after pass 2, 250 and 500', `${at('kilobytes', 2, 250, 500).join(' kB, ')} kB`);
  row('An idle pass', ms((to - from) / 200));
}
