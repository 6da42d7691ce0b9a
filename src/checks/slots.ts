import type { Service } from '../config/schema.ts';
import type { CheckJob, CheckReport } from './job.ts';
import type { Control } from './workspace.ts';

/** `runChecks`, here or on another machine. */
export type Checker = (job: CheckJob, control: Control) => Promise<CheckReport>;

export const STOPPED: CheckReport = {
  checks: [],
  failure: { stage: 'check', reason: 'the checks were stopped', output: '', cutOff: true },
};

export type Slots = (check: Checker) => Checker;

/** Its checkers together run so many jobs at once, each with a number and a worktree that no other has meanwhile. */
export function createSlots(slots: number): Slots {
  const free = Array.from({ length: slots }, (_, slot) => slot);
  const waiting: ((slot: number) => void)[] = [];
  return (check) => async (job, control) => {
    // The lowest is the likeliest to have its dependencies installed.
    const slot = free.sort((a, b) => a - b).shift() ?? (await new Promise<number>((take) => waiting.push(take)));
    try {
      return control.signal.aborted ? STOPPED : await check(inSlot(job, slot), control);
    } finally {
      const next = waiting.shift();
      if (next) next(slot);
      else free.push(slot);
    }
  };
}

export const inSlot = (job: CheckJob, slot: number): CheckJob => ({
  ...job,
  slot,
  worktree: slot ? `gate-${slot}` : 'gate',
});

/** KELIX_PORT is that of the first of these services that has a port. */
export function slotVariables(slot: number, services: Service[]): Record<string, string> {
  const port = services.find((service) => service.port)?.port;
  return { KELIX_SLOT: String(slot), ...(port ? { KELIX_PORT: String(port + slot) } : {}) };
}
