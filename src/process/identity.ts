import { execaSync } from 'execa';
import { readIfThere } from '../util/files.ts';
import { procStat } from './tree.ts';

/** A pid alone is not enough: after a crash or a reboot another program may have it. */
export interface Identity {
  pid: number;
  started: string;
}

let own: Identity | undefined;

export function ownIdentity(): Identity {
  own ??= { pid: process.pid, started: startOf(process.pid) ?? '' };
  return own;
}

export const isAlive = ({ pid, started }: Identity): boolean => startOf(pid) === started;

function startOf(pid: number): string | undefined {
  if (process.platform !== 'linux') {
    const env = { LC_ALL: 'C', TZ: 'UTC' };
    return execaSync('ps', ['-o', 'lstart=', '-p', String(pid)], { env, reject: false }).stdout.trim() || undefined;
  }
  const ticks = procStat(pid)?.[19];
  return ticks && `${readIfThere('/proc/sys/kernel/random/boot_id')?.trim()}/${ticks}`;
}
