import { PATHS } from '../config/paths.ts';
import { Checkout } from '../git/checkout.ts';
import type { RunState } from '../state/state.ts';
import { filesUnder, isWithin, MB, readLinked } from '../util/files.ts';
import { normalised } from '../util/text.ts';

/** The Markdown side of memory, wherever it is read from. Paths start at the project's root. */
export interface MemoryFiles {
  read(path: string): string | undefined;
  list(folder: string): string[];
}

export const SKILL_FOLDERS = [PATHS.skills, '.kiro/skills', '.claude/skills', '.agents/skills'];

export function filesIn(root: string): MemoryFiles {
  return {
    read(path) {
      const text = readLinked(root, path, 20 * MB);
      return text && normalised(text).normalize();
    },
    list: (folder) => filesUnder(root, folder),
  };
}

/** The owner's files, with what an unmerged run has learned laid over them. */
export async function filesWithRun(root: string, state: RunState | undefined): Promise<MemoryFiles> {
  const disk = filesIn(root);
  if (!state?.published) return disk;
  const checkout = await Checkout.open(root);
  const { published, owner } = state;
  const since = (await checkout.resolve(`${owner.snapshot}^{commit}`)) ?? owner.head;
  const learned = new Map<string, string>();
  for (const path of await checkout.changedPaths(since, published, [PATHS.memory, PATHS.state, ...SKILL_FOLDERS]))
    learned.set(path, normalised((await checkout.read(published, path)) ?? ''));
  const notes = learned.get(PATHS.memory);
  if (notes !== undefined) {
    const old = new Set(normalised((await checkout.read(since, PATHS.memory)) ?? '').split('\n'));
    learned.set(
      PATHS.memory,
      [disk.read(PATHS.memory), ...notes.split('\n').filter((line) => !old.has(line))].join('\n'),
    );
  }
  return {
    read: (path) => learned.get(path) ?? disk.read(path),
    list: (folder) => [
      ...new Set([...disk.list(folder), ...[...learned.keys()].filter((path) => isWithin(folder, path))]),
    ],
  };
}
