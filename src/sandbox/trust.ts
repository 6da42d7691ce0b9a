import { existsSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { stringify } from 'smol-toml';
import { inHome } from '../config/home.ts';
import { namesIn, readIfThere, writeAtomic } from '../util/files.ts';
import type { View } from './view.ts';

/** mise and direnv obey a project's files only where the owner has trusted them. A worktree's code runs anyway. */
export function trustIn(view: View, cwd: string): NodeJS.ProcessEnv {
  const usesDirenv = [view.worktree, cwd].some((folder) => existsSync(join(folder, '.envrc')));
  return {
    MISE_TRUSTED_CONFIG_PATHS: [process.env.MISE_TRUSTED_CONFIG_PATHS ?? [], view.worktree].flat().join(delimiter),
    ...(usesDirenv && { DIRENV_CONFIG: direnvConfig(view) }),
  };
}

/** The owner's settings and functions, with the worktree on the list. */
function direnvConfig({ worktree, toWorktree }: View): string {
  const [own = '', folder] = [
    process.env.DIRENV_CONFIG ?? inHome(['.config/direnv']).at(-1),
    join(worktree, '../../direnv'),
  ];
  const tables = (readIfThere(join(own, 'direnv.toml')) ?? '').split(/^(?=\[\w)/m);
  const kept = tables.filter((table) => !table.startsWith('[whitelist]')).join('');
  writeAtomic(join(folder, 'direnv.toml'), `${kept}\n${stringify({ whitelist: { prefix: [toWorktree] } })}\n`);
  for (const name of namesIn(own))
    if (!namesIn(folder).includes(name)) symlinkSync(join(own, name), join(folder, name));
  return folder;
}
