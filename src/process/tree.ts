import { readdirSync } from 'node:fs';
import { execaSync } from 'execa';
import { pause } from '../util/async.ts';
import { readIfThere } from '../util/files.ts';

/** A child that calls setsid leaves its process group, but keeps its environment. */
export const MARKER = 'KELIX_PROCESS_TREE';

interface Tree {
  mark: string;
  group?: number;
  began?: number;
}

interface Entry {
  pid: number;
  parent: number;
  group: number;
  /** Its resident memory. */
  bytes: number;
  /** Its environment, on macOS with its command line. */
  environment: string;
}

const GRACE_MS = 2000;
const PAGE_BYTES = 4096;

/** Asks the tree to end, and kills what is left of it after a grace. */
export async function endTree(tree: Tree): Promise<void> {
  // Remembered, because a process without the mark is only known through a parent that may die first.
  const known = new Set<number>();
  const asked = Date.now();
  for (let left = members(tree, known); left.length; left = members(tree, known)) {
    const waited = Date.now() - asked;
    if (waited > 3 * GRACE_MS) return;
    for (const pid of left) {
      if (waited > GRACE_MS) send(pid, 'SIGKILL');
      else if (!known.has(pid)) send(pid, 'SIGTERM');
      known.add(pid);
    }
    await pause(waited < 100 ? 5 : 50);
  }
}

export function killTree(tree: Tree): void {
  for (const pid of members(tree, new Set())) send(pid, 'SIGKILL');
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It ended by itself meanwhile.
  }
}

function members(tree: Tree, known: Set<number>): number[] {
  const entries = processes(tree);
  const found = new Set(
    entries
      .filter(
        ({ pid, group, environment }) =>
          environment.includes(` ${tree.mark}`) || group === tree.group || known.has(pid),
      )
      .map(({ pid }) => pid),
  );
  for (const pid of found) for (const entry of entries) if (entry.parent === pid) found.add(entry.pid);
  return [...found].filter((pid) => pid !== process.pid);
}

export const processes = (tree: Partial<Tree> = {}): Entry[] =>
  process.platform === 'linux' ? fromProc(tree) : fromPs();

function fromProc({ group = 0, began = 0 }: Partial<Tree>): Entry[] {
  // Pids rise until they wrap, so a command that has only just started has no descendant below its own.
  const newest = Number(readIfThere('/proc/loadavg')?.split(' ')[4]);
  const lowest = Date.now() - began < 1000 && newest >= group ? group : 0;
  return readdirSync('/proc').flatMap((name) => {
    const stat = Number(name) >= lowest ? procStat(Number(name)) : undefined;
    if (!stat) return [];
    const environment = readIfThere(`/proc/${name}/environ`) ?? '';
    return [
      {
        pid: Number(name),
        parent: Number(stat[1]),
        group: Number(stat[2]),
        bytes: Number(stat[21]) * PAGE_BYTES,
        environment,
      },
    ];
  });
}

/** The fields of /proc/PID/stat from the state on. Undefined for a dead process or a zombie. */
export function procStat(pid: number): string[] | undefined {
  const stat = readIfThere(`/proc/${pid}/stat`);
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields && fields[0] !== 'Z' ? fields : undefined;
}

function fromPs(): Entry[] {
  const { stdout: listing } = execaSync('ps', ['-axEww', '-o', 'pid=,ppid=,pgid=,stat=,rss=,command=']);
  return listing.split('\n').flatMap((line) => {
    const [pid, parent, group, state, size] = line.trim().split(/\s+/, 5);
    if (!state || state.startsWith('Z')) return [];
    return [
      { pid: Number(pid), parent: Number(parent), group: Number(group), bytes: Number(size) * 1024, environment: line },
    ];
  });
}
