import { createReadStream, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { Repository } from '../git/repository.ts';
import { remove } from '../util/files.ts';
import type { PackContents } from './protocol.ts';
import type { Store } from './store.ts';

// Commits and trees travel as git packs, through the object store.

export function sendPack(
  repository: Repository,
  store: Store,
  name: string,
  { want, have }: PackContents,
): Promise<void> {
  return inScratchFolder(repository, async (folder) => {
    const lines = [...want, ...(await presentIn(repository, have)).map((id) => `^${id}`)];
    const args = ['pack-objects', '--revs', '--delta-base-offset', '-q', join(folder, 'out')];
    const { text: hash } = await repository.git(args, { input: `${lines.join('\n')}\n` });
    await store.putFile(name, join(folder, `out-${hash}.pack`));
  });
}

/** `strict` refuses objects that are malformed or that lead nowhere. The owner's own history may hold some. */
export function receivePack(
  repository: Repository,
  store: Store,
  name: string,
  { signal, strict = false }: { signal?: AbortSignal; strict?: boolean },
): Promise<void> {
  return inScratchFolder(repository, async (folder) => {
    const file = join(folder, 'in.pack');
    await store.getFile(name, file, signal);
    await repository.git(['index-pack', '--stdin', ...(strict ? ['--strict'] : [])], { input: createReadStream(file) });
  });
}

export async function presentIn(repository: Repository, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const { text } = await repository.git(['cat-file', '--batch-check=%(objectname)'], { input: `${ids.join('\n')}\n` });
  return text.split('\n').filter((line) => !line.endsWith(' missing'));
}

/** In the git folder, since git cannot move a pack to another file system. */
async function inScratchFolder({ gitDir }: Repository, work: (folder: string) => Promise<void>): Promise<void> {
  const folder = mkdtempSync(join(gitDir, 'transfer-'));
  await work(folder).finally(() => remove(folder));
}
