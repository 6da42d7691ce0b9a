import { lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MB, remove } from '../util/files.ts';
import { type GitOptions, type GitResult, splitZ } from './git.ts';

// The steps that bring the runner's index in line with what an agent meant. Paths start at the repository's top.

export interface Staging {
  top: string;
  git(args: string[], options?: GitOptions): Promise<GitResult>;
}

const DEEPEST = 20;

/**
 * Adds every file outside `without`. A project generator may have run `git init` in a subfolder: its files are
 * wanted, and its repository is not. Of a worktree that the agent made, nothing is wanted.
 */
export async function addAll({ top, git }: Staging, without: string[]): Promise<void> {
  const add = ['add', '-A', '--', '.', ...without.map((path) => `:(literal,exclude)${path}`)];
  for (let depth = 0; depth < DEEPEST; depth++) {
    const { code, stderr } = await git(add, { accept: [128] });
    const nested = [...stderr.matchAll(/embedded git repository: (.+)|'(.+)\/' does not have a commit/g)].map(
      (match) => match[1] ?? match[2] ?? '',
    );
    if (nested.length === 0 && code === 0) return;
    if (nested.length === 0) break;
    for (const path of nested) remove(isFile(join(top, path, '.git')) ? join(top, path) : join(top, path, '.git'));
    await git(['update-index', '--force-remove', '--', ...nested]);
  }
  await git(add);
}

/** git converts the line ends of a file that was committed against its own rules, although nobody touched it. */
export async function undoLineEnds({ top, git }: Staging, began: string): Promise<void> {
  const fields = splitZ((await git(['diff-index', '--cached', '-z', '--diff-filter=M', began])).text);
  for (let at = 0; at < fields.length; at += 2) {
    const [oldMode, mode, oldId] = (fields[at] ?? '').slice(1).split(' ');
    const path = fields[at + 1] ?? '';
    const bytes = oldMode === mode && isFile(join(top, path), 20 * MB) ? readFileSync(join(top, path)) : undefined;
    if (!bytes?.includes('\r\n')) continue;
    const checkedOut = await git(['cat-file', '--filters', `${began}:${path}`]);
    if (checkedOut.bytes.equals(bytes)) await git(['update-index', '--cacheinfo', `${mode},${oldId},${path}`]);
  }
}

export function isFile(path: string, limit = Number.POSITIVE_INFINITY): boolean {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  return stat?.isFile() === true && stat.size <= limit;
}
