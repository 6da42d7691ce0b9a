import { existsSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { Command } from '../process/supervise.ts';
import { movedPath, remove } from '../util/files.ts';
import { isInstalled, type Pointers } from './pointers.ts';
import type { View } from './view.ts';

const SEARCH_PATH = /.PATH$|^(PERL5?|RUBY)LIB$/;
const MACHINES_OWN = /^(HOME|TMPDIR|_|XDG_\w+|KELIX_\w+)$/;

/** The environment, with whatever names the project's code leading into the worktree, and the rest to the owner's files. */
export function redirect(env: NodeJS.ProcessEnv, view: View, pointers: Pointers): NodeJS.ProcessEnv {
  const result = Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, value && redirectText(value, view, name)]),
  );
  const add = (name: string, before: string[], after: string[] = []) => {
    if (before.length + after.length)
      result[name] = [...new Set([...before, ...(result[name]?.split(delimiter) ?? []), ...after])].join(delimiter);
  };
  add(
    'PYTHONPATH',
    pointers.python.map((folder) => join(view.toWorktree, folder)),
  );
  for (const link of pointers.links) {
    if (isInWorktree(view, link.target)) add(link.variable, [mirror(view, link)]);
    // Unless a check builds its target, the link leads nowhere now.
    else if (view.toCheckout !== view.checkout) add(link.variable, [], [dirname(join(view.toCheckout, link.target))]);
  }
  return result;
}

/** The program stays the owner's, and so does an untracked file that a check names. */
export function redirectCommand({ file, args }: Command, view: View): Pick<Command, 'file' | 'args'> {
  const { checkout, toCheckout } = view;
  const moved = (arg: string) => (toCheckout === checkout ? asShown(arg, view) : redirectText(arg, view));
  return { file: movedPath(file, checkout, toCheckout), args: args.map(moved) };
}

export const asShown = (text: string, { worktree, toWorktree }: View): string => text.split(worktree).join(toWorktree);

function redirectText(text: string, view: View, variable = ''): string {
  const { checkout, worktree, toCheckout, toWorktree } = view;
  const tops = [worktree, checkout, asTyped(checkout)].map((top) => top.replace(/\W/g, '\\$&')).join('|');
  const named = new RegExp(`(?<![\\w.-])(${tops})(/[^\\s:;'"]*|(?![^\\s:;'"]))`, 'g');
  return text.replace(named, (path, top: string, rest: string) => {
    if (top === worktree) return toWorktree + rest;
    // A tool or an environment that only the checkout has is not the code under test.
    const isCode = isInWorktree(view, rest.slice(1)) || (SEARCH_PATH.test(variable) && !isInstalled(path));
    if (isCode && !MACHINES_OWN.test(variable)) return toWorktree + rest;
    return existsSync(path) ? toCheckout + rest : path;
  });
}

/** The owner's shell may have reached the checkout through a link, and spelled its variables that way. */
function asTyped(checkout: string, folder = process.env.PWD ?? '/'): string {
  if (dirname(folder) === folder) return checkout;
  return existsSync(folder) && realpathSync(folder) === checkout ? folder : asTyped(checkout, dirname(folder));
}

const isInWorktree = ({ tracked, worktree }: View, path: string) =>
  tracked.has(path) || existsSync(join(worktree, path));

/** Gives a folder beside the worktree, which has the same link into that. */
function mirror({ worktree, toWorktree }: View, { variable, name, target }: Pointers['links'][number]): string {
  const folder = `${worktree}-${variable}`;
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  remove(join(folder, name));
  symlinkSync(join(toWorktree, target), join(folder, name));
  return folder;
}
