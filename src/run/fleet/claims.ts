import { join } from 'node:path';
import type { NewTask } from '../../backlog/task.ts';
import { keyOf } from '../../backlog/task.ts';
import type { Holder } from '../../process/lease.ts';
import { holderOf, takeLease } from '../../process/lease.ts';
import { remove } from '../../util/files.ts';

interface Claim {
  task: string;
  agent: string;
  /** In epoch seconds. */
  heartbeat: number;
}

/** Who has which task. They lie in the run's own folder, so no other run's claims can bind this one. */
export class Claims {
  readonly #folder: string;
  readonly #staleMs: number;

  constructor(runFolder: string, staleMs: number) {
    this.#folder = join(runFolder, 'claims');
    this.#staleMs = staleMs;
  }

  isTaken(task: NewTask): boolean {
    const holder = holderOf<Claim>(join(this.#folder, keyOf(task)));
    return holder !== undefined && !this.#isStale(holder);
  }

  /** The function that gives the task back, or undefined if another has it. */
  take(task: NewTask, agent: string): (() => void) | undefined {
    const claim = () => ({ task: task.id, agent, heartbeat: Date.now() / 1000 });
    const taken = takeLease<Claim>(join(this.#folder, keyOf(task)), claim(), (holder) => this.#isStale(holder));
    if ('holder' in taken) return undefined;
    const beat = () => {
      try {
        taken.lease.update(claim());
      } catch {
        // A full disk shows soon enough in the journal, where it is handled.
      }
    };
    const timer = setInterval(beat, Math.min(this.#staleMs / 4, 5000)).unref();
    return () => {
      clearInterval(timer);
      taken.lease.release();
    };
  }

  clear(): void {
    remove(this.#folder);
  }

  /** This process's own heartbeat is late after a laptop has slept, and its workers are alive all the same. */
  #isStale({ pid, heartbeat }: Holder<Claim>): boolean {
    return pid !== process.pid && Date.now() - heartbeat * 1000 > this.#staleMs;
  }
}
