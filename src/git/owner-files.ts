import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { isRuntimePath, PATHS } from '../config/paths.ts';
import { filesUnder } from '../util/files.ts';
import type { Checkout } from './checkout.ts';
import { quotePath, splitZ } from './git.ts';
import type { FileEdits } from './repository.ts';
import type { RunRepository } from './run-repository.ts';

const statIn = (root: string, path: string) => lstatSync(join(root, path), { throwIfNoEntry: false });

/** The owner's files under .kelix/ that a run works with, and those of `more` that exist. */
export async function ownerFilePaths(checkout: Checkout, more: string[] = []): Promise<string[]> {
  const { root } = checkout;
  const listed = await checkout.git([
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
    '--',
    `:(literal)${checkout.fromTop(PATHS.kelix)}`,
  ]);
  // What an agent reads comes along even if ignored. An ignored kelix.toml, which may hold a webhook, does not.
  const forAgents = [
    PATHS.roadmap,
    PATHS.state,
    PATHS.memory,
    ...filesUnder(root, PATHS.skills),
    ...filesUnder(root, PATHS.phases),
  ];
  return [...new Set([...splitZ(listed.text).map(checkout.fromRoot), ...forAgents, ...more])].filter(
    (path) => !isRuntimePath(path) && statIn(root, path)?.isFile(),
  );
}

/** Commits these files, as they stand on disk, on top of `head`. Gives `head` itself if they are in it. */
export async function snapshotOwnerFiles(repository: RunRepository, head: string, paths: string[]): Promise<string> {
  const { root, top } = repository.source;
  const hashed = await repository.git(['hash-object', '-w', '--stdin-paths'], {
    cwd: top,
    env: { GIT_WORK_TREE: top },
    input: paths.map((path) => `${quotePath(repository.fromTop(path))}\n`).join(''),
  });
  const ids = hashed.text.split('\n');
  const committed = await repository.entries(head, [PATHS.kelix]);
  const files: FileEdits = new Map();
  for (const [index, path] of paths.entries()) {
    const id = ids[index] ?? '';
    const mode = (statIn(root, path)?.mode ?? 0) & 0o100 ? '100755' : '100644';
    if (committed.get(path)?.id !== id) files.set(path, { id, mode: committed.get(path)?.mode ?? mode });
  }
  for (const path of committed.keys()) if (!isRuntimePath(path) && !statIn(root, path)) files.set(path, null);
  return files.size
    ? repository.commit({ parents: [head], message: "kelix: take in the owner's .kelix files", files })
    : head;
}
