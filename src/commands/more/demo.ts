import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runGit } from '../../git/git.ts';
import { assetsUnder } from '../../util/assets.ts';
import { writeFile } from '../../util/files.ts';
import { initProject } from '../night/init.ts';

/** A small shell project with real tests, and the scripts that play its agent. Shell, so that it needs no runtime. */
export async function makeDemoProject(parent = tmpdir()): Promise<string> {
  const root = realpathSync(mkdtempSync(join(parent, 'kelix-demo-')));
  for (const [path, text] of assetsUnder('assets/demo'))
    writeFile(join(root, path), text, text.startsWith('#!') ? 0o755 : 0o644);
  initProject(root, 'mock', [], []);
  const steps = [
    ['init', '-q', '-b', 'main'],
    ['config', 'user.name', 'Kelix demo'],
    ['config', 'user.email', 'kelix@localhost'],
    ['add', '-A', '-f'],
    ['commit', '-q', '--no-gpg-sign', '-m', 'Start a shopping cart'],
  ];
  for (const args of steps) await runGit(args, { cwd: root });
  return root;
}
