import { totalmem } from 'node:os';
import { processes } from './tree.ts';

const LOOK_MS = 200;
const GB = 2 ** 30;

/** Runs `work` with a signal that aborts once the processes with this mark hold a quarter of the machine's memory. */
export async function withinMemory<T>(mark: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const most = Math.max(GB, Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY) / 4);
  const tooMuch = new AbortController();
  const look = () => {
    const own = processes().filter(({ environment }) => environment.includes(` ${mark}`));
    if (own.reduce((sum, { bytes }) => sum + bytes, 0) > most) tooMuch.abort();
  };
  const timer = setInterval(look, LOOK_MS);
  return work(tooMuch.signal).finally(() => clearInterval(timer));
}
