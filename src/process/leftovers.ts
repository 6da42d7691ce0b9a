import { statSync } from 'node:fs';
import { stateHome } from '../config/paths.ts';
import { hash } from '../util/text.ts';
import { isAlive, ownIdentity } from './identity.ts';
import { endTree, processes } from './tree.ts';

/** Shared by every Kelix of this user to which a pid means the same. */
const scope = () => `by-${hash(`${stateHome()} ${statSync('/proc/self/ns/pid', { throwIfNoEntry: false })?.ino}`)}`;

/** Says in a process's environment which Kelix has started it. */
export function starterMark(): string {
  const { pid, started } = ownIdentity();
  return `${scope()}/${pid}/${Buffer.from(started).toString('hex')}`;
}

export const isStartedByKelix = (environment: string): boolean => environment.includes(` ${scope()}/`);

/** Ends what any Kelix that was killed has left running. */
export async function endLeftovers(): Promise<void> {
  const pattern = new RegExp(`(?<= )${scope()}/\\d+/[0-9a-f]+`, 'g');
  for (const mark of new Set(processes().flatMap(({ environment }) => environment.match(pattern) ?? []))) {
    const [, pid, started = ''] = mark.split('/');
    if (!isAlive({ pid: Number(pid), started: Buffer.from(started, 'hex').toString() })) await endTree({ mark });
  }
}
