export interface FileChange {
  kind: 'added' | 'deleted' | 'modified' | 'renamed';
  path: string;
  /** Differs from `path` after a rename. */
  oldPath: string;
  mode: string;
  oldMode: string;
  added: string[];
  removed: string[];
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
  const rows: { ids: [string, string]; change: Omit<FileChange, 'added' | 'removed'> }[] = [];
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
    const whole = patches.get(`${oldId}..${id}`);
    const added = (whole ?? patches.get(`${none}..${id}`))?.added ?? [];
    const removed = (whole ?? patches.get(`${oldId}..${none}`))?.removed ?? [];
    return oldId === id ? { ...change, added: [], removed: [] } : { ...change, added, removed };
  });
}

/** Keyed by the blob ids, which need no unquoting. */
function patchesByIds(text: string): Map<string, Pick<FileChange, 'added' | 'removed'>> {
  const patches = new Map<string, Pick<FileChange, 'added' | 'removed'>>();
  let patch = { added: [] as string[], removed: [] as string[] };
  let inHunk = false;
  for (const line of text.split('\n')) {
    if (line.startsWith('index ')) {
      patch = { added: [], removed: [] };
      patches.set(line.split(' ')[1] ?? '', patch);
    } else if (line.startsWith('diff ')) inHunk = false;
    else if (line.startsWith('@@')) inHunk = true;
    else if (inHunk && line[0] === '+') patch.added.push(line.slice(1));
    else if (inHunk && line[0] === '-') patch.removed.push(line.slice(1));
  }
  return patches;
}
