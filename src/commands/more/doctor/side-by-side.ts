import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { CheckJob, CheckReport } from '../../../checks/job.ts';
import { inSlot } from '../../../checks/slots.ts';
import { PATHS } from '../../../config/paths.ts';
import type { Config } from '../../../config/schema.ts';
import { loadFleet } from '../../../run/fleet/config.ts';
import { eventsOf } from '../../../state/events.ts';
import { newestRun } from '../../../state/journal.ts';
import { gist } from '../../../util/excerpt.ts';
import { count, duration, indent } from '../../../util/text.ts';
import { ok, type Result, warn } from './result.ts';

interface Trial {
  root: string;
  config: Config;
  /** A job that has passed alone, and what it gave. */
  job: CheckJob;
  baseline: CheckReport;
  check: (job: CheckJob) => Promise<CheckReport>;
}

const QUICK_MS = 1000;
const MOST_TRIED = 4;

/** Whether `verify.parallel` would help, and whether the checks can run side by side. */
export async function examineSideBySide({ root, config, job, baseline, check }: Trial): Promise<Result> {
  const { parallel } = config.verify;
  const roundMs = baseline.checks.reduce((sum, { durationMs }) => sum + durationMs, 0);
  if (parallel === 1 && roundMs < QUICK_MS)
    return ok('the checks take under a second, so verify.parallel would not help');
  const slots = Array.from({ length: Math.min(Math.max(parallel, 2), MOST_TRIED) }, (_, slot) => slot);
  // Each in a new worktree, so that their setups take equally long and their checks overlap.
  const jobs = slots.map((slot) => ({ ...inSlot(job, slot), worktree: `trial-${slot}`, log: `slot-${slot}.log` }));
  const reports = await Promise.all(jobs.map((one) => check({ ...one, retries: 0 })));
  const failure = reports.find((report) => report.failure)?.failure;
  const wanted = slotsWanted(root, roundMs);
  const helps = wanted > parallel && `[verify] parallel = ${wanted} would help, since your fleet waits for the checks`;
  if (!failure) {
    const passed = `${count(slots.length, 'round')} of the checks pass side by side, and one alone takes ${duration(roundMs)}`;
    if (helps) return warn(`${passed}. ${helps}.`);
    return ok(parallel > 1 ? passed : `${passed}. verify.parallel would help once a fleet has to wait for that`);
  }
  const advice = 'Work out their ports, databases and files from $KELIX_SLOT';
  const found = `the checks pass alone, and cannot run side by side: ${failure.reason}\n${indent(gist(failure.output, 3))}\n${advice}`;
  if (parallel > 1) return { level: 'fail', text: `${found}, or set verify.parallel to 1.` };
  return helps ? warn(`${found}. Then ${helps}.`) : ok(`${found} before you set verify.parallel.`);
}

/** How many workers are at the gate at once, if none has to wait. */
function slotsWanted(root: string, roundMs: number): number {
  const events = newestRun(root)?.events ?? [];
  const planned = existsSync(join(root, PATHS.fleet)) ? loadFleet(root, undefined, undefined).members.length : 1;
  const workers = Math.max(planned, eventsOf(events, 'session_started').at(-1)?.workers.length ?? 1);
  const calls = eventsOf(events, 'agent_called').filter(({ purpose }) => purpose === 'iteration');
  const agentMs = calls.reduce((sum, { durationMs }) => sum + durationMs / calls.length, 0);
  return Math.ceil((workers * roundMs) / (roundMs + agentMs));
}
