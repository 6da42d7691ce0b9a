import { randomUUID } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { stateFolder } from '../config/paths.ts';
import type { Identity } from '../process/identity.ts';
import { isAlive, ownIdentity } from '../process/identity.ts';
import { whileHolding } from '../process/lease.ts';
import { namesIn, parseJson, readIfThere, remove, writeFile, writeJson } from '../util/files.ts';
import { makeIfPossible } from './confinement.ts';

const blankFor = (path: string) => (path.endsWith('.json') ? '{}\n' : '');

/**
 * Only what exists can be made read-only, so missing settings get a blank while `work` runs. Removing one would
 * unmount it in every sandbox, so that waits for the last agent of any Kelix on this machine.
 */
export async function withPlaceholders<T>(root: string, settings: string[], work: () => Promise<T>): Promise<T> {
  if (settings.length === 0) return work();
  const [lock = '', users = '', list = ''] = ['lock', 'users', 'made.json'].map((name) =>
    join(stateFolder(root), '../placeholders', name),
  );
  const own = join(users, randomUUID());
  const made = () => parseJson<{ paths: string[] }>(readIfThere(list))?.paths ?? [];
  await whileHolding(lock, () => {
    writeFile(own, JSON.stringify({ v: 1, ...ownIdentity() }));
    const missing = settings.filter((path) => !lstatSync(path.replace(/\/$/, ''), { throwIfNoEntry: false }));
    if (missing.length) writeJson(list, { v: 1, paths: [...made(), ...missing] });
    for (const path of missing) path.endsWith('/') ? makeIfPossible(path) : writeFile(path, blankFor(path));
  });
  const release = () => {
    remove(own);
    const others = namesIn(users).flatMap((name) => parseJson<Identity>(readIfThere(join(users, name))) ?? []);
    if (others.some(isAlive)) return;
    for (const path of made().reverse())
      if (path.endsWith('/') ? namesIn(path).length === 0 : readIfThere(path) === blankFor(path)) remove(path);
    for (const path of [list, users]) remove(path);
  };
  return work().finally(() => whileHolding(lock, release));
}
