import fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { Checkout } from '../git/checkout.ts';
import { splitZ } from '../git/git.ts';
import type { Worktree } from '../git/worktree.ts';
import { isWithin } from '../util/files.ts';

/** Brings the owner's untracked files that `worktree.copy` names into a worktree. */
export async function copyOwnersFiles(worktree: Worktree, globs: string[]): Promise<void> {
  if (globs.length === 0) return;
  const { source } = worktree.repository;
  const paths = await filesToCopy(source, globs);
  const top = fs.realpathSync(worktree.top);
  for (const path of paths) {
    const target = join(top, path);
    let folder = dirname(target);
    while (!fs.existsSync(folder)) folder = dirname(folder);
    // A candidate may have put a link or a tracked file where the copy goes.
    if (!isWithin(top, fs.realpathSync(folder)) || fs.lstatSync(target, { throwIfNoEntry: false })) continue;
    const from = join(source.top, path);
    const leadsOut = fs.existsSync(from) && !isWithin(source.top, fs.realpathSync(from));
    fs.cpSync(from, target, { recursive: true, ...(leadsOut ? { dereference: true } : { verbatimSymlinks: true }) });
  }
}

/** From the top of the repository. */
export async function filesToCopy(checkout: Checkout, globs: string[]): Promise<string[]> {
  const specs = globs
    .map(checkout.fromTop)
    .flatMap((glob) => [`:(glob)${glob}`, `:(glob)${glob.replace(/\/$/, '')}/**`]);
  return specs.length ? splitZ((await checkout.git(['ls-files', '-z', '--others', '--', ...specs])).text) : [];
}
