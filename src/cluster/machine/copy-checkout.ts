import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { PATHS } from '../../config/paths.ts';
import { Checkout } from '../../git/checkout.ts';
import { runGit } from '../../git/git.ts';
import { Repository } from '../../git/repository.ts';
import { filesUnder, readIfThere, remove, writeFile } from '../../util/files.ts';
import type { ProjectDescription } from '../protocol.ts';

/** Brings those of the objects that a repository lacks from the coordinator. */
export type Fetch = (repository: Repository, want: string[], have: string[]) => Promise<void>;

export const idsIn = (text = ''): string[] => [...new Set(text.match(/^[0-9a-f]{40,}/gm))];

/** Makes a folder the like of the owner's checkout. It is kept between nights, so that its history travels once. */
export async function copyCheckout(top: string, project: ProjectDescription, fetch: Fetch): Promise<Checkout> {
  const { head, branch, snapshot, copies, gitFiles, gitSettings, prefix, config } = project;
  const gitDir = join(top, '.git');
  const have = idsIn(['packed-refs', 'kelix-head'].map((name) => readIfThere(join(gitDir, name))).join('\n'));
  const isShallow = Boolean(gitFiles.shallow || readIfThere(join(gitDir, 'shallow')));
  // What a commit brings with it has changed, if the owner has fetched more of the history.
  if (isShallow && gitFiles.shallow !== readIfThere(join(gitDir, 'shallow'))) remove(top);
  for (const path of ['config', ...filesUnder(gitDir, '.').filter((name) => name.endsWith('.lock'))])
    remove(join(gitDir, path));
  await runGit(['init', '-q', '--template=', `--object-format=${project.objectFormat}`, top], {
    env: { GIT_DEFAULT_REF_FORMAT: 'files' },
  });
  const git = (...args: string[]) => runGit(args, { cwd: top });
  const repository = new Repository(gitDir, { name: '', email: '' }, '');
  await fetch(repository, [head, snapshot, ...idsIn(gitFiles['packed-refs'])], have);
  const files = { ...gitFiles, 'kelix-head': head, HEAD: branch ? `ref: refs/heads/${branch}\n` : `${head}\n` };
  for (const [name, text] of Object.entries(files))
    if (text) writeFile(join(gitDir, name), text);
    else remove(join(gitDir, name));
  for (const [key, value] of Object.entries(gitSettings)) if (value) await git('config', '--', key, value);
  await git('read-tree', '--reset', '-u', snapshot);
  await removeCopies(top);
  if (copies) await addCopies(top, copies, project, fetch);
  const root = join(top, prefix);
  mkdirSync(root, { recursive: true });
  remove(join(root, PATHS.config));
  writeFile(join(root, PATHS.config), stringify(config));
  return Checkout.open(root);
}

/** Through a git folder of their own, so that they are in no object that outlasts the night. */
async function addCopies(top: string, tree: string, { objectFormat }: ProjectDescription, fetch: Fetch): Promise<void> {
  const gitDir = join(top, '.git/copies');
  remove(gitDir);
  await runGit(['init', '-q', '--bare', '--template=', `--object-format=${objectFormat}`, gitDir]);
  const repository = new Repository(gitDir, { name: '', email: '' }, '');
  await fetch(repository, [tree], []);
  await repository.git(['read-tree', '--reset', '-u', tree], { cwd: top, env: { GIT_WORK_TREE: top } });
  remove(gitDir);
}

export async function removeCopies(top: string): Promise<void> {
  await runGit(['clean', '-ffdxq'], { cwd: top, accept: [1, 128] });
}
