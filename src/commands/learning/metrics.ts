import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { PATHS } from '../../config/paths.ts';
import { ignoreRuntimeMemory, verifiedOf } from '../../memory/episodes.ts';
import { eventsOf, isCutShort, isFailure } from '../../state/events.ts';
import type { RunRecord } from '../../state/journal.ts';
import { newestRun } from '../../state/journal.ts';
import { parseJson, readIfThere, writeAtomic } from '../../util/files.ts';
import { percent } from '../../util/text.ts';
import { inSeconds } from '../../util/time.ts';

// loop-metrics.json, in the Python Kelix's format, so that its rows and Kelix's are one history.

export interface LedgerRow {
  run_id: string;
  iteration: number;
  task_id: string;
  verified: boolean | null;
  retry_count: number;
  failure: string;
  circuit_breaker_cause: string;
  skills_injected?: string[];
}

export interface ProposalOutcome {
  proposal_id: string;
  merge_sha: string;
  close_reason: string;
  prediction: string;
  merged_at_run_id: string;
  grade: string;
}

export interface Metrics {
  iterations: LedgerRow[];
  proposal_outcomes: ProposalOutcome[];
}

/** With `run`, as they are with that run's journal, which a crash may have left unrecorded. */
export function loadMetrics(root: string, run = newestRun(root)): Metrics {
  const stored = parseJson<Partial<Metrics>>(readIfThere(join(root, PATHS.metrics))) ?? {};
  const listed = <T>(rows: T[] | undefined) =>
    Array.isArray(rows) ? rows.filter((row) => typeof row === 'object' && row !== null) : [];
  const others = listed(stored.iterations).filter(({ run_id }) => run_id !== run?.state.id);
  return {
    ...stored,
    iterations: [...others, ...(run ? rowsOf(run) : [])],
    proposal_outcomes: listed(stored.proposal_outcomes),
  };
}

export function saveMetrics(root: string, metrics: Metrics): void {
  const file = join(root, PATHS.metrics);
  ignoreRuntimeMemory(root);
  if (readIfThere(file) && !parseJson(readIfThere(file)))
    renameSync(file, file.replace(/json$/, `unreadable-${Date.now()}.json`));
  writeAtomic(file, `${JSON.stringify({ schema_version: 1, fleet_summaries: [], skill_efficacy: {}, ...metrics })}\n`);
}

export const recordMetrics = (root: string, run: RunRecord): void => saveMetrics(root, loadMetrics(root, run));

function rowsOf({ state, events }: RunRecord): LedgerRow[] {
  const skills = new Map(eventsOf(events, 'iteration_started').map((started) => [started.iteration, started.skills]));
  const ended = eventsOf(events, 'iteration_ended').filter(({ outcome }) => !isCutShort(outcome));
  const tripped = new Map<number, string>();
  for (const { worker, failures: length, at } of eventsOf(events, 'breaker_tripped')) {
    const streak = ended
      .filter((one) => one.worker === worker && one.at <= at && isFailure(one.outcome))
      .slice(-length);
    for (const { iteration } of streak) tripped.set(iteration, `consecutive_failures:${length}`);
  }
  const tries = new Map<string, number>();
  return ended.map((one) => {
    const retries = tries.get(one.task.key) ?? 0;
    // What follows a finished task is a revision, and no retry.
    tries.set(one.task.key, one.outcome === 'done' ? 0 : retries + 1);
    return {
      run_id: state.id,
      iteration: one.iteration,
      task_id: one.task.id,
      // An iteration that left nothing to verify has failed all the same.
      verified: isFailure(one.outcome) ? false : verifiedOf(one),
      retry_count: retries,
      duration_s: inSeconds(one.durationMs),
      failure: isFailure(one.outcome) ? one.reason : '',
      circuit_breaker_cause: tripped.get(one.iteration) ?? '',
      agent_id: one.worker,
      skills_injected: skills.get(one.iteration) ?? [],
    };
  });
}

export interface Score {
  iterations: number;
  verified: number;
  retries: number;
  breaker: number;
}

export const scoreOf = (rows: LedgerRow[]): Score => ({
  iterations: rows.length,
  verified: rows.filter(({ verified }) => verified === true).length,
  retries: rows.reduce((sum, row) => sum + (Number(row.retry_count) || 0), 0),
  breaker: rows.filter((row) => row.circuit_breaker_cause).length,
});

/** Each run's rows, oldest run first. */
export function byRun({ iterations }: Metrics): Map<string, LedgerRow[]> {
  const runs = new Map<string, LedgerRow[]>();
  for (const row of iterations) runs.get(row.run_id)?.push(row) ?? runs.set(row.run_id, [row]);
  return runs;
}

export const describeRate = ({ verified, iterations }: Score): string =>
  `${verified}/${iterations}${iterations ? ` (${percent(verified, iterations)})` : ''}`;
