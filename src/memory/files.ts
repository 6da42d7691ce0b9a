import { PATHS } from '../config/paths.ts';
import type { Repository } from '../git/repository.ts';
import type { Project } from '../project/project.ts';
import { loadEdit } from '../records/edits.ts';
import { applyEdit } from '../records/merge.ts';
import type { RunRecord } from '../state/journal.ts';
import { decode, filesUnder, isWithin, MB, readLinked } from '../util/files.ts';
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

/** The files of a commit. */
export async function filesAt(repository: Repository, commit: string): Promise<MemoryFiles> {
  const folders = [PATHS.phases, ...SKILL_FOLDERS];
  const found = await repository.objects(commit, [PATHS.memory, PATHS.state, ...folders]);
  const paths: string[] = [];
  for (const folder of folders) {
    const object = found.get(folder);
    found.delete(folder);
    const names = object?.type === 'tree' ? await repository.namesIn(object.id) : [];
    for (const name of names) if (/(^|\/)(skill|context)\.md$/i.test(name)) paths.push(`${folder}/${name}`);
  }
  const objects = [...found, ...(await repository.objects(commit, paths))].filter(([, { type }]) => type === 'blob');
  return withFiles(
    { read: () => undefined, list: () => [] },
    new Map(objects.map(([path, { bytes }]) => [path, bytes])),
  );
}

/** The owner's files, with what a run has learned and they do not have yet laid over them. */
export async function filesWithRun({ root, checkout }: Project, run: RunRecord): Promise<MemoryFiles> {
  const { ownerHead, published = ownerHead } = run.state;
  const learned = new Map<string, Buffer | undefined>();
  // Other tools' skills are a task's work, and so are on the branch.
  for (const path of await checkout.changedPaths(ownerHead, published, SKILL_FOLDERS.slice(1)))
    learned.set(path, await checkout.readBytes(published, path));
  for (const edit of [...run.state.records.values()].map((one) => loadEdit(run.folder, one))) {
    const own = readLinked(root, edit.path, 20 * MB);
    learned.set(edit.path, applyEdit(own === undefined ? undefined : Buffer.from(own), edit));
  }
  return withFiles(filesIn(root), learned);
}

/** An undefined file hides the one below it. */
function withFiles(below: MemoryFiles, files: Map<string, Buffer | undefined>): MemoryFiles {
  return {
    read(path) {
      if (!files.has(path)) return below.read(path);
      const bytes = files.get(path);
      return bytes && normalised(decode(bytes).text).normalize();
    },
    list: (folder) =>
      [...new Set([...below.list(folder), ...files.keys()])].filter(
        (path) => isWithin(folder, path) && (!files.has(path) || files.get(path)),
      ),
  };
}
