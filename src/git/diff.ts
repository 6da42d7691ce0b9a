export interface Hunk {
  added: string[];
  removed: string[];
}

/** Its `added` and `removed` are those of all its hunks. */
export interface FileChange extends Hunk {
  kind: 'added' | 'deleted' | 'modified' | 'renamed';
  path: string;
  /** Differs from `path` after a rename. */
  oldPath: string;
  mode: string;
  oldMode: string;
  hunks: Hunk[];
}

export const LINK_MODE = '120000';
export const SUBMODULE_MODE = '160000';

const KINDS: Record<string, FileChange['kind']> = { A: 'added', D: 'deleted', R: 'renamed' };

/** Reads `diff-tree -z --raw -p --full-index`: a list of files, then their patches. */
export function parseDiff(output: string): FileChange[] {
  let at = 0;
  const field = () => {
    const start = at;
    at = output.indexOf('\0', start) + 1;
    return output.slice(start, at - 1);
  };
  const rows: { ids: [string, string]; change: Omit<FileChange, 'added' | 'removed' | 'hunks'> }[] = [];
  while (output[at] === ':') {
    const [oldMode = '', mode = '', oldId = '', id = '', status = ''] = field().slice(1).split(' ');
    const kind = KINDS[status.charAt(0)] ?? 'modified';
    const oldPath = field();
    rows.push({
      ids: [oldId, id],
      change: { kind, oldPath, path: kind === 'renamed' ? field() : oldPath, mode, oldMode },
    });
  }
  const patches = patchesByIds(output.slice(at));
  return rows.map(({ ids: [oldId, id], change }) => {
    // A file that became a link, or the reverse, comes as a deletion and an addition.
    const none = '0'.repeat(id.length);
    const parts = [`${oldId}..${none}`, `${none}..${id}`].flatMap((ids) => patches.get(ids) ?? []);
    const hunks = oldId === id ? [] : (patches.get(`${oldId}..${id}`) ?? parts);
    return {
      ...change,
      hunks,
      added: hunks.flatMap(({ added }) => added),
      removed: hunks.flatMap(({ removed }) => removed),
    };
  });
}

/** Keyed by the blob ids, which need no unquoting. */
function patchesByIds(text: string): Map<string, Hunk[]> {
  const patches = new Map<string, Hunk[]>();
  let hunks: Hunk[] = [];
  for (const line of text.split('\n')) {
    if (line.startsWith('diff ')) hunks = [];
    else if (line.startsWith('index ')) patches.set(line.split(' ')[1] ?? '', hunks);
    else if (line.startsWith('@@')) hunks.push({ added: [], removed: [] });
    else if (line[0] === '+') hunks.at(-1)?.added.push(line.slice(1));
    else if (line[0] === '-') hunks.at(-1)?.removed.push(line.slice(1));
  }
  return patches;
}
