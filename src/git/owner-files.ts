import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { isRuntimePath, PATHS } from '../config/paths.ts';
import { filesUnder } from '../util/files.ts';
import { quotePath, splitZ } from './git.ts';
import type { FileEdits } from './repository.ts';
import type { RunRepository } from './run-repository.ts';

/** Commits the owner's .kelix files, as they stand on disk, on top of `head`. Gives `head` itself if they are in it. */
export async function snapshotOwnerFiles(repository: RunRepository, head: string): Promise<string> {
  const { source } = repository;
  const listed = await source.git(['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', PATHS.kelix]);
  // What an agent reads comes along even if ignored. An ignored kelix.toml, which may hold a webhook, does not.
  const forAgents = [
    PATHS.roadmap,
    PATHS.state,
    PATHS.memory,
    ...filesUnder(source.root, PATHS.skills),
    ...filesUnder(source.root, PATHS.phases),
  ];
  const stat = (path: string) => lstatSync(join(source.root, path), { throwIfNoEntry: false });
  const paths = [...new Set([...splitZ(listed.text), ...forAgents])].filter(
    (path) => !isRuntimePath(path) && stat(path)?.isFile(),
  );
  const input = paths.map((path) => `${quotePath(path)}\n`).join('');
  const hashed = await repository.git(['hash-object', '-w', '--stdin-paths'], {
    cwd: source.root,
    env: { GIT_WORK_TREE: source.root },
    input,
  });
  const ids = hashed.text.split('\n');
  const committed = await repository.entries(head, [PATHS.kelix]);
  const files: FileEdits = new Map();
  for (const [index, path] of paths.entries()) {
    const id = ids[index] ?? '';
    if (committed.get(path)?.id !== id)
      files.set(path, {
        id,
        mode: committed.get(path)?.mode ?? ((stat(path)?.mode ?? 0) & 0o100 ? '100755' : '100644'),
      });
  }
  for (const path of committed.keys()) if (!isRuntimePath(path) && !stat(path)) files.set(path, null);
  return files.size
    ? repository.commit({ parents: [head], message: "kelix: take in the owner's .kelix files", files })
    : head;
}
