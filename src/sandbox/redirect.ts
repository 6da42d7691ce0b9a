import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { isWithin, remove } from '../util/files.ts';
import { isInstalled, type Pointers } from './pointers.ts';
import type { StandIn } from './stand-in.ts';

const SEARCH_PATH = /.PATH$|^(PERL5?|RUBY)LIB$/;
const MACHINES_OWN = /^(HOME|TMPDIR|_|XDG_\w+|KELIX_\w+)$/;

/** The environment, with whatever leads into the owner's checkout leading into the worktree. */
export function redirect(
  env: NodeJS.ProcessEnv,
  { checkout, worktree, tracked, pointers }: StandIn & { pointers: Pointers },
): NodeJS.ProcessEnv {
  const named = new RegExp(`(?<![\\w.-])${checkout.replace(/\W/g, '\\$&')}(/[^\\s:;'"]*|(?![^\\s:;'"]))`, 'g');
  const isOwn = (path: string) => tracked.has(path) || existsSync(join(worktree, path));
  const moved = (name: string, value: string) =>
    value.replace(named, (path, rest: string) => {
      if (isWithin(worktree, path)) return path;
      // A tool or an environment that only the checkout has is not the code under test.
      const isCode = isOwn(rest.slice(1)) || (SEARCH_PATH.test(name) && !isInstalled(path));
      return isCode ? worktree + rest : path;
    });
  const result = Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, value && !MACHINES_OWN.test(name) ? moved(name, value) : value]),
  );
  const prepend = (name: string, folders: string[]) => {
    if (folders.length)
      result[name] = [...new Set([...folders, ...(result[name]?.split(delimiter) ?? [])])].join(delimiter);
  };
  prepend(
    'PYTHONPATH',
    pointers.python.map((folder) => join(worktree, folder)),
  );
  for (const [variable, folder] of mirrorLinks(
    worktree,
    pointers.links.filter(({ target }) => isOwn(target)),
  ))
    prepend(variable, [folder]);
  return result;
}

/** For each search path with links into the checkout, a folder beside the worktree with the same links into that. */
function mirrorLinks(worktree: string, links: Pointers['links']): Map<string, string> {
  const folders = new Map<string, string>();
  for (const { variable, name, target } of links) {
    const folder = `${worktree}-${variable}`;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    remove(join(folder, name));
    symlinkSync(join(worktree, target), join(folder, name));
    folders.set(variable, folder);
  }
  return folders;
}
