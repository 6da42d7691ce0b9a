import { keyOf } from '../../backlog/task.ts';
import { openRunRepository } from '../../git/layout.ts';
import { parkedRef } from '../../git/refs.ts';
import { eventsOf } from '../../state/events.ts';
import { workOn } from '../../state/state.ts';
import type { Pass } from './context.ts';
import { type JobRun, waitKey } from './job.ts';
import { send } from './send.ts';
import { ask, noteStage } from './standing.ts';
import type { AutoTask } from './task.ts';

const isDone = ({ state, job }: JobRun): boolean =>
  job.placed !== undefined || state.outcomes.ended.get(keyOf(job.task))?.kind === 'done';

const diagnosisOf = ({ state }: JobRun): string | undefined =>
  [...state.outcomes.ended.values()].find((outcome) => outcome.kind === 'blocked')?.diagnosis;

/** Another night would end the same way. */
const isStuck = ({ state }: JobRun): boolean =>
  ['blocked', 'circuit_breaker', 'max_iterations', 'spec_gate', 'completed'].includes(state.end?.status ?? '');

export const waitsForBase = (run: JobRun): boolean =>
  run.job.isBaseRed === true || (isStuck(run) && run.state.health?.ok === false && !isDone(run) && !diagnosisOf(run));

export const WAITS_FOR_BASE = {
  stage: 'waiting',
  text: 'The checks fail on the base by itself, so it waits for a commit that mends them',
} as const;

/** Whether a run has come as far as it can. */
export const hasOutcome = ({ base }: Pass, run: JobRun): boolean =>
  waitsForBase(run) ? run.state.base === base.commit : isDone(run) || isStuck(run) || diagnosisOf(run) !== undefined;

/** Sends a run's work, or asks its question. It may be done again at any point, and posts nothing twice. */
export async function conclude(pass: Pass, one: AutoTask, run: JobRun): Promise<void> {
  const { settings, tracking } = pass;
  const { state, job } = run;
  const repository = await openRunRepository(settings.checkout, state.id);
  if (state.tip !== state.base) await repository.publish(state.tip, `+${parkedRef(state.id)}`);
  if ((await one.conversation?.issue.isWanted()) === false) return noteStage(pass, one, { stage: 'stopped' });
  if (waitsForBase(run)) {
    tracking.wait(job.task.id, waitKey(job, state.base));
    return noteStage(pass, one, WAITS_FOR_BASE);
  }
  if (!hasOutcome(pass, run)) {
    await noteStage(pass, one, { stage: 'waiting' });
    return tracking.note(job.task.id, { problem: state.end?.status === 'error' ? state.end.reason : undefined });
  }
  const hasWork = (await repository.changedPaths(state.base, job.placed ?? state.tip)).length > 0;
  if (isDone(run) && hasWork) return send(pass, one, run, repository);
  await ask(pass, one, { ...job, text: questionOf(run) });
}

function questionOf(run: JobRun): string {
  const { state, job, events } = run;
  const last = eventsOf(events, 'iteration_ended').at(-1);
  if (isDone(run)) return `The base needs no change for this, as far as Kelix can tell. ${last?.closing ?? ''}`.trim();
  const { allow = [] } = workOn(state, keyOf(job.task)).refused?.needs ?? {};
  const way = allow.length ? `\nThe line "allow: ${allow.join(', ')}" permits that.` : '';
  return (diagnosisOf(run) ?? `The work stopped, since ${state.end?.reason}. The last try: ${last?.reason}`) + way;
}
