import { errorsIn } from '../backlog/lint.ts';
import { isDropped, keyOf, nameOf, type Task } from '../backlog/task.ts';
import { type Behind, isAllDropped, tasksOf } from '../branch/standing.ts';
import { parkedRef } from '../git/refs.ts';
import { eventsOf } from '../state/events.ts';
import { type RunState, workOn } from '../state/state.ts';
import { commandFor, unmet } from '../state/way-through.ts';
import { count, lastLines, oneLine, shellQuote, short, some } from '../util/text.ts';
import { type RunView, stateOfWork, type View } from './view.ts';

/** One thing that the owner should know or do. */
export interface Attention {
  kind: 'error' | 'blocked' | 'flag' | 'denied' | 'flaky' | 'warning';
  text: string;
  task?: string;
  /** What the failing tests printed. */
  output?: string;
  /** A command that deals with it. */
  next?: string;
}

/** Most urgent first. Status and the reports all lead with this. */
export function needsAttention(view: View): Attention[] {
  const { run, backlog, planFile } = view;
  const errors = errorsIn(backlog).length;
  const open = run?.standing.run === 'open' ? run : undefined;
  const items: (Attention | false | undefined)[] = [
    ...view.problems.map((text) => ({ kind: 'error' as const, text })),
    errors > 0 && { kind: 'error', text: `${planFile} has ${count(errors, 'error')}.`, next: 'kelix lint' },
    view.stopped && {
      kind: 'warning',
      text: 'The kill switch is set, so no run will start.',
      next: 'kelix stop --clear',
    },
    ...aboutWork(view),
    view.behind && { kind: 'warning', text: describeBehind(view.behind), next: 'git pull' },
    ...(open ? aboutBranch(open, view.runFlag) : []),
  ];
  return items.filter((item): item is Attention => Boolean(item));
}

/** What concerns a reviewer too. The rest is about the owner's checkout. */
export const aboutWork = (view: View): Attention[] => [
  ...view.backlog.tasks.flatMap((task) => blockedItem(view, task) ?? []),
  ...(view.run ? fromRun(view.run) : []),
];

export const describeBehind = ({ branch, upstream, commits }: Behind): string =>
  `${branch} is ${count(commits, 'commit')} behind ${upstream}, and Kelix builds on your ${branch}.`;

const PULL = 'Run `git pull`. If git stops at your uncommitted .kelix files, run `kelix merge`.';

export const describeUnpulled = (state: RunState, iterations: number[], advice = PULL): string =>
  `The pull request of ${some(tasksOf(state, iterations), 10)} is merged, but your ${state.baseBranch} does not have that yet. ${advice}`;

/** Between the run branch and the owner's. */
export function aboutBranch({ state, standing, parked, live }: RunView, runFlag: string): Attention[] {
  const { id, branch } = state;
  const base = state.baseBranch ?? 'your checkout';
  const items = [...standing.conflicts].flatMap(([iteration, paths]) => {
    const isSent = state.pulls.some(({ pushes }) => pushes.at(-1)?.iterations.includes(iteration));
    const next = isSent
      ? `If its pull request was merged with changes, \`kelix pr${runFlag}\` learns that from the forge.`
      : `\`kelix merge${runFlag}\` says how to resolve that.`;
    return tasksOf(state, [iteration]).map(
      (task): Attention => ({
        kind: 'warning',
        task,
        text: `${task} conflicts with ${base} in ${some(paths)}. ${next}`,
      }),
    );
  });
  if (standing.unpulled.length) items.push({ kind: 'warning', text: describeUnpulled(state, standing.unpulled) });
  for (const { url, pushes, isClosed, merged } of state.pulls)
    if (!isClosed && !merged && isAllDropped(standing, pushes.at(-1)?.iterations))
      items.push({
        kind: 'warning',
        text: `${url} holds only work that you have dropped. Close it, if you have not yet.`,
      });
  if (!parked) return items;
  if (state.tip !== state.unchecked) {
    const text = `You have ${branch} checked out, so it was not moved. The newest work is at ${parkedRef(id)}.`;
    return [...items, { kind: 'warning', text, next: `git merge ${parkedRef(id)}` }];
  }
  const text = `The run's work with your new commits has not passed the checks, so ${branch} was not moved. That merge is at ${parkedRef(id)}.`;
  return live ? items : [...items, { kind: 'warning', text }];
}

/** A task that only the owner can help on: it is blocked, or a rule that they can lift refused its attempt. */
function blockedItem({ backlogRun: run, backlog }: View, task: Task): Attention | undefined {
  if (isDropped(task)) return undefined;
  const { id, status, broken, notes } = task;
  const work = workOn(stateOfWork(run), keyOf(task));
  const way = work.refused && commandFor(id, unmet(work.refused.needs, backlog, task));
  if (status === 'blocked' && !broken) {
    const text = `${nameOf(task)} is blocked: ${notes.diagnosis ?? 'no diagnosis was given'}`;
    return { kind: 'blocked', task: id, text, next: way ?? `kelix retry ${shellQuote(id)} --note "…"` };
  }
  if (!way || status === 'done' || run?.live) return undefined;
  return { kind: 'warning', task: id, text: `${nameOf(task)} was refused: ${work.refused?.reason}`, next: way };
}

function fromRun({ events, session, state, standing }: RunView): Attention[] {
  const iterations = eventsOf(events, 'iteration_ended');
  const landed = iterations.filter(({ commit, iteration }) => commit && !standing.dropped.includes(iteration));
  const unverified = landed.filter(({ verified }) => !verified).length;
  const flaky = [...eventsOf(events, 'baseline'), ...iterations].flatMap(({ checks = [] }) =>
    checks.filter((check) => check.flaky).map(({ command }) => command),
  );
  const tonight = new Set(eventsOf(session, 'warning').map(({ message }) => message));
  const earlier = eventsOf(events, 'warning').flatMap(({ message, lasting }) =>
    lasting && !tonight.has(message) ? `On an earlier night: ${message}` : [],
  );
  const red =
    state.health?.ok === false ? [`The checks fail on the run's tip: ${state.health.output.split('\n')[0]}`] : [];
  return [
    ...red.map((text) => ({ kind: 'error' as const, text })),
    ...lastWords(session, state),
    ...(unverified
      ? [{ kind: 'flag' as const, text: `${count(unverified, 'commit')} landed unverified, under --no-verify.` }]
      : []),
    ...landed.flatMap(({ task, flags = [], commit = '', earlierTests }) =>
      flags.map((flag) => ({
        kind: 'flag' as const,
        task: task.id,
        text: `${task.id} ${flag}`,
        output: flag === earlierTests?.flag ? earlierTests.output : undefined,
        next: `git show ${short(commit)}`,
      })),
    ),
    ...[...new Map(eventsOf(events, 'denied').map((denied) => [denied.command, denied])).values()].map(
      ({ command, reason, iteration }) => ({
        kind: 'denied' as const,
        task: iterations.find((ended) => ended.iteration === iteration)?.task.id,
        text: `Denied${iteration ? ` in iteration ${iteration}` : ''}, since ${reason}: ${command}`,
      }),
    ),
    ...[...new Set(flaky)].map((command) => ({
      kind: 'flaky' as const,
      text: `The check \`${command}\` is flaky: it passed only on a retry, ${count(flaky.filter((other) => other === command).length, 'time')}.`,
    })),
    ...[...new Set([...(state.canary?.warning ? [state.canary.warning] : []), ...tonight, ...earlier])].map((text) => ({
      kind: 'warning' as const,
      text,
    })),
  ];
}

/** An agent that cannot work may say so, and still exit as if all were well. */
function lastWords(session: RunView['session'], { end }: RunView['state']): Attention[] {
  const last = eventsOf(session, 'iteration_ended').at(-1);
  if (end?.status !== 'circuit_breaker' || !last?.output || !['empty', 'crashed'].includes(last.outcome)) return [];
  return [
    {
      kind: 'error',
      text: `The agent did nothing, and said: ${oneLine(lastLines(last.output, 4), 400)}`,
      next: 'kelix doctor --live',
    },
  ];
}
