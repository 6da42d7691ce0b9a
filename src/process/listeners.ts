import { readlinkSync, statSync } from 'node:fs';
import { isWithin, namesIn, readIfThere } from '../util/files.ts';
import { isStartedByKelix } from './leftovers.ts';

// What Linux tells of servers and their connections. Elsewhere all of this is empty.

export interface Listener {
  pid: number;
  name: string;
  port: number;
  /** Otherwise it was started from the checkout. */
  isAgents: boolean;
}

export interface Socket {
  state: 'listening' | 'open' | 'closing';
  /** Its own port, and that of the other end. */
  ports: [number, number];
  isWithinMachine: boolean;
  /** What a process's descriptor calls it. */
  name: string;
}

/** The servers of the checkout, and of Kelix's agents. */
export function listenersFor(top: string): Listener[] {
  const held = namesIn('/proc')
    .filter((pid) => /^\d+$/.test(pid) && Number(pid) !== process.pid)
    .flatMap((pid) => {
      const environment = readIfThere(`/proc/${pid}/environ`) ?? '';
      const isAgents = isStartedByKelix(environment);
      if (isAgents ? !environment.includes('KELIX_PURPOSE=') : !isFromCheckout(pid, top)) return [];
      const links = namesIn(`/proc/${pid}/fd`).map((fd) => linkAt(`/proc/${pid}/fd/${fd}`));
      return links.filter((link) => link.startsWith('socket:')).map((link) => ({ pid: Number(pid), link, isAgents }));
    });
  // The kernel takes long to list the ports, however few there are.
  const listening = held.length ? sockets().filter(({ state }) => state === 'listening') : [];
  return listening.flatMap(({ name: wanted, ports: [port] }) =>
    held
      .filter(({ link }) => link === wanted)
      .map(({ pid, isAgents }) => ({ pid, port, isAgents, name: readIfThere(`/proc/${pid}/comm`)?.trim() ?? '' })),
  );
}

/** A connection stays in this list for a minute after it has closed. */
export function sockets(): Socket[] {
  const rows = ['tcp', 'tcp6'].flatMap((table) => (readIfThere(`/proc/net/${table}`) ?? '').split('\n').slice(1, -1));
  return rows.map((row) => {
    const [, address, port = '', otherAddress, otherPort = '', state, ...rest] = row.trim().split(/[\s:]+/);
    return {
      state: state === '0A' ? 'listening' : state === '01' ? 'open' : 'closing',
      ports: [Number.parseInt(port, 16), Number.parseInt(otherPort, 16)],
      isWithinMachine: address === otherAddress,
      name: `socket:[${rest[7]}]`,
    };
  });
}

function isFromCheckout(pid: string, top: string): boolean {
  const paths = [linkAt(`/proc/${pid}/cwd`), ...(readIfThere(`/proc/${pid}/cmdline`) ?? '').split('\0')];
  // In the sandbox that path shows a worktree.
  return paths.some((path) => isWithin(top, path)) && inodeAt(`/proc/${pid}/root${top}`) === inodeAt(top);
}

const linkAt = (path: string): string => orNothing(() => readlinkSync(path)) ?? '';

const inodeAt = (path: string) => orNothing(() => statSync(path).ino);

/** A process may end at any time, or be another user's. */
function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
