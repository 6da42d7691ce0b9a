import fs from 'node:fs';
import { join } from 'node:path';
import { pause } from '../util/async.ts';
import { codeOf } from '../util/errors.ts';
import { namesIn, parseJson, readIfThere, remove } from '../util/files.ts';
import { type Identity, isAlive, ownIdentity } from './identity.ts';

// A lease is a folder of numbered files, and the highest number holds it. Taking it means creating the next
// number, which only one process can do. Deleting a stale file and creating it again would let two through.

export type Holder<Data> = Data & Identity & { v: 1 };

export interface Lease<Data> {
  update(data: Data): void;
  release(): void;
}

export function holderOf<Data>(folder: string): Holder<Data> | undefined {
  return liveHolder<Data>(folder, highest(folder));
}

export function takeLease<Data extends object>(
  folder: string,
  data: Data,
): { lease: Lease<Data> } | { holder: Holder<Data> } {
  fs.mkdirSync(folder, { recursive: true });
  const draft = join(folder, `draft-${process.pid}`);
  const writeDraft = (content: object) =>
    fs.writeFileSync(draft, JSON.stringify({ v: 1, ...content, ...ownIdentity() }));
  for (;;) {
    const last = highest(folder);
    const holder = liveHolder<Data>(folder, last);
    if (holder) return { holder };
    const file = join(folder, `${last + 1}.json`);
    writeDraft(data);
    // A slow contender can create a number that the winner has already cleared away.
    if (!createFrom(draft, file) || highest(folder) !== last + 1) continue;
    remove(join(folder, `${last}.json`));
    const update = (content: object) => {
      writeDraft(content);
      fs.renameSync(draft, file);
    };
    const release = () => {
      // An empty file holds nobody, and needs no room on a full disk.
      if (fs.existsSync(file)) fs.truncateSync(file);
    };
    return { lease: { update, release } };
  }
}

function createFrom(draft: string, file: string): boolean {
  try {
    fs.linkSync(draft, file);
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  } finally {
    fs.unlinkSync(draft);
  }
}

const highest = (folder: string): number =>
  Math.max(0, ...namesIn(folder).map((name) => Number.parseInt(name, 10) || 0));

function liveHolder<Data>(folder: string, number: number): Holder<Data> | undefined {
  const holder = parseJson<Holder<Data>>(readIfThere(join(folder, `${number}.json`)));
  return holder && isAlive(holder) ? holder : undefined;
}

/** For short work that only one process may do at a time. */
export async function whileHolding<T>(folder: string, work: () => T | Promise<T>): Promise<T> {
  let taken = takeLease(folder, {});
  for (; 'holder' in taken; taken = takeLease(folder, {})) await pause(10);
  const { lease } = taken;
  return (async () => work())().finally(lease.release);
}
