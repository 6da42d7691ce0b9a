import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { project } from './project.ts';

/**
 * A project as an earlier Kelix left it. The fixture has `git fast-export --all` as `history`, and the files of the
 * `checkout` and of the killed worker's `worktree`. `privatePack` has the objects of the run's own repository.
 */
export function storedRun(format) {
  const stored = JSON.parse(fs.readFileSync(`tests/fixtures/run-format-${format}.json`, 'utf8'));
  const p = project({ init: false });
  const feed = (input, ...args) => execFileSync('git', args, { cwd: p.root, env: p.env, input });
  for (const name of fs.readdirSync(p.root)) fs.rmSync(`${p.root}/${name}`, { recursive: true });
  p.git('init', '-qb', 'main');
  p.git('config', 'user.name', 'Owner');
  p.git('config', 'user.email', 'owner@example.invalid');
  feed(stored.history, 'fast-import', '--quiet');
  p.git('reset', '-q', '--hard');
  for (const [path, text] of Object.entries(stored.checkout)) p.write(path, text);
  p.install('scripted-agent', `exec bash ${p.scratch}/agent.sh`);

  const id = p.branch().replace('kelix/run-', '');
  const workspace = `${p.stateFolder}/${id}`;
  for (const [path, text] of Object.entries(stored.worktree)) p.write(`${workspace}/work/worker-solo/${path}`, text);
  if (stored.privatePack) {
    const gitDir = `${workspace}/repo.git`;
    p.git('init', '-q', '--bare', '--template=', gitDir);
    feed(Buffer.from(stored.privatePack, 'base64'), '--git-dir', gitDir, 'unpack-objects', '-q');
    p.write(`${gitDir}/objects/info/alternates`, `${p.root}/.git/objects\n`);
  }
  return Object.assign(p, { id });
}
