import { errorsIn } from '../backlog/lint.ts';
import { selectable } from '../backlog/select.ts';
import { isDropped, STATUSES, type Status } from '../backlog/task.ts';
import { isOpen, underReview } from '../branch/standing.ts';
import { type EventOf, eventsOf, type IterationEnded, isFailure, type Stored } from '../state/events.ts';
import { idsOf } from '../state/holds.ts';
import { describeSpend, type Total, totalOf } from '../state/ledger.ts';
import { count, duration, grouped, oneLine, short } from '../util/text.ts';
import { type Judged, judgedWork, toRead } from './verdicts.ts';
import type { RunView, View } from './view.ts';

/** A call that the provider never answered is not an iteration. */
export const iterationCount = (events: Stored[]): number =>
  eventsOf(events, 'iteration_started').length -
  eventsOf(events, 'iteration_ended').filter(({ outcome }) => outcome === 'unserved').length;

export const landings = (events: Stored[]): EventOf<'iteration_ended'>[] =>
  eventsOf(events, 'iteration_ended').filter(({ commit }) => commit);

function taskCounts({ backlog }: View): Record<Status, number> {
  const counts = { done: 0, ready: 0, blocked: 0, proposed: 0 };
  for (const { status } of backlog.tasks) counts[status]++;
  return counts;
}

export function describeCounts(view: View): string {
  const counts = taskCounts(view);
  const dropped = view.backlog.tasks.filter(isDropped).length;
  counts.blocked -= dropped;
  const present = (['done', ...STATUSES.slice(0, 3)] as const).filter((status) => counts[status]);
  const parts = present.map((status) => `${grouped(counts[status])} ${status}`);
  return [...parts, ...(dropped ? [`${grouped(dropped)} dropped`] : [])].join(', ') || 'none';
}

/** What came of an iteration, in one line. */
export function describeOutcome({ outcome, reason, commit, verified, changes, proof }: IterationEnded): string {
  const proven = proof && proof.state !== 'unmeasured' ? `, ${proof.state}` : '';
  const landed = commit ? `, ${verified ? 'verified' : 'unverified'} as ${short(commit)}${proven}` : '';
  const blocks =
    outcome !== 'blocked' && changes.some(({ kind }) => kind === 'blocked') ? '. The task is now blocked' : '';
  return `${outcome === 'unserved' ? 'could not start' : outcome}${landed}${reason && `${commit ? ', though' : ':'} ${oneLine(reason, 300)}`}${blocks}`;
}

export const describeFiled = ({ changes }: IterationEnded): string[] =>
  changes.flatMap((change) =>
    change.kind === 'filed'
      ? `It ${change.task.parent ? 'added the subtask' : 'proposes'} ${change.task.id}: ${oneLine(change.task.title, 200)}`
      : [],
  );

export function describeEffort({ events, standing, live }: RunView): string {
  const all = [...standing.landings.values()];
  const since = (['merged', 'dropped'] as const).flatMap((kind) => {
    const some = all.filter((one) => one === kind).length;
    // The run's own standing says what has become of all of them.
    return some && standing.run !== 'discarded' && standing.run !== kind ? `${grouped(some)} ${kind}` : [];
  });
  const sinceLast = live ? Math.max(0, Date.now() - (events.at(-1)?.at ?? 0)) : 0;
  const landed = `${count(all.length, 'commit')} landed${since.length ? ` (since then ${since.join(', ')})` : ''}`;
  return `${count(iterationCount(events), 'iteration')}, ${landed}, ${duration(activeTime(events) + sinceLast)}`;
}

/** Leaves out the days between one night and the next. */
export const activeTime = (events: Stored[]): number =>
  nights(events).reduce((sum, night) => sum + (night.at(-1)?.at ?? 0) - (night[0]?.at ?? 0), 0);

/** The events of each invocation, without what later commands added to the journal. */
export function nights(events: Stored[]): Stored[][] {
  const all: Stored[][] = [];
  let night: Stored[] | undefined;
  for (const event of events) {
    if (event.type === 'session_started') {
      night = [];
      all.push(night);
    }
    const addedLater = event.type === 'recovering';
    if (!addedLater) night?.push(event);
    if (addedLater || event.type === 'session_ended') night = undefined;
  }
  return all;
}

/** The commands that the owner will most likely want now, each with what it is for. */
export function nextCommands(view: View): [command: string, purpose: string][] {
  const { run } = view;
  const { ready, proposed } = taskCounts(view);
  if (run?.live)
    return [
      ['kelix watch', 'follow the run'],
      ['kelix stop', 'end it after this iteration'],
    ];
  const steps = (run ? morningCommands(run, judgedWork(view)) : []).map(([command, purpose]): [string, string] => [
    command + view.runFlag,
    purpose,
  ]);
  if (proposed) steps.push(['kelix promote <task>', 'accept a proposed task']);
  if (view.stopped) steps.push(['kelix stop --clear', 'lift the kill switch']);
  const isPrimed = run?.standing.run === 'open' && run.state.bases.size > 0;
  if (
    ready &&
    selectable(view.backlog, { autonomy: 'normal', held: idsOf(view.holds) }).length &&
    errorsIn(view.backlog).length === 0
  )
    steps.push([
      isPrimed ? 'kelix run --prime' : 'kelix run',
      run?.standing.run === 'open' && !run.state.goal ? 'go on with this run' : 'work through the backlog',
    ]);
  return steps;
}

function morningCommands({ standing, state }: RunView, work: Judged[]): [string, string][] {
  if (standing.run !== 'open')
    return standing.isUndelivered ? [['kelix merge', 'bring your backlog and notes up to date']] : [];
  const steps: [string, string][] = state.lastIteration
    ? [['kelix report --open', 'see what happened, with the diffs']]
    : [];
  if (![...state.landings.keys()].some((iteration) => isOpen(standing, iteration))) return steps;
  if (standing.unpulled.length) return steps;
  if (underReview(state, standing).length === 0) {
    const read = toRead(work).length;
    if (read > 0 && read < work.length) steps.push(['kelix merge --clear', 'take only what you need not read']);
    steps.push(['kelix merge', `take the work into ${state.baseBranch ?? 'your checkout'}`]);
  }
  steps.push(['kelix pr', state.pushes.length ? 'update what you have pushed' : 'or open a pull request']);
  return steps;
}

/** The ledger's totals for each task, by its key. */
export function spendByTask(events: Stored[]): Map<string, Total> {
  const calls = new Map<string, EventOf<'agent_called'>[]>();
  for (const call of eventsOf(events, 'agent_called'))
    if (call.task) calls.set(call.task, [...(calls.get(call.task) ?? []), call]);
  return new Map([...calls].map(([key, own]) => [key, totalOf(own)]));
}

/** A call whose CLI names no model counts under its agent. */
export function spendByModel(events: Stored[]): [model: string, Total][] {
  const calls = eventsOf(events, 'agent_called');
  const modelOf = ({ model, agent }: EventOf<'agent_called'>) => model ?? agent;
  return [...new Set(calls.map(modelOf))].map((model) => [
    model,
    totalOf(calls.filter((call) => modelOf(call) === model)),
  ]);
}

/** A line for each model, if there was more than one. */
export function describeModels(events: Stored[]): string[] {
  const models = spendByModel(events);
  return models.length > 1
    ? models.map(([model, total]) => `${model}: ${count(total.calls, 'call')}, ${describeSpend(total)}`)
    : [];
}

export const spendOf = (events: Stored[]): Total => totalOf(eventsOf(events, 'agent_called'));

export const toneOf = ({ commit, outcome }: IterationEnded): 'ok' | 'fail' | 'warn' =>
  commit || outcome === 'split' ? 'ok' : isFailure(outcome) ? 'fail' : 'warn';
