import { selectable } from '../../backlog/select.ts';
import type { Backlog, Task } from '../../backlog/task.ts';
import { eventsOf, type IterationEnded, type IterationStarted } from '../../state/events.ts';
import { describeSpend, tokensOf } from '../../state/ledger.ts';
import { count, duration, grouped, oneLine } from '../../util/text.ts';
import { clockTime } from '../../util/time.ts';
import { type Attention, needsAttention } from '../attention.ts';
import { baseReports, describeBase } from '../bases.ts';
import { describeCounts, describeEffort, nextSteps, spendByTask, spendOf } from '../summary.ts';
import type { RunView, View } from '../view.ts';

export type Tone = 'ok' | 'info' | 'warn' | 'fail' | 'progress' | 'heading' | 'dim' | 'plain';

/** A line of output before it has colour. Its text is never trusted. */
export interface Row {
  tone: Tone;
  text: string;
}

const row = (tone: Tone, text: string): Row => ({ tone, text });
const section = (title: string, rows: Row[]): Row[] =>
  rows.length ? [row('plain', ''), row('heading', title), ...rows] : [];

const MOST_TASKS = 12;
const MOST_ATTENTION = 15;

export function statusRows(view: View): Row[] {
  const { run } = view;
  const head = run ? runRows(run) : [row('info', 'No run yet.')];
  return [
    ...head,
    ...attentionRows(needsAttention(view)),
    ...section(
      'Workers',
      run && (run.live || (eventsOf(run.session, 'session_started')[0]?.workers.length ?? 0) > 1)
        ? workerRows(run)
        : [],
    ),
    ...phaseRows(view),
    ...taskRows(view),
    ...nextRows(view),
  ];
}

/** What a run prints last. Its warnings were just shown, and only the tasks done since it last started are listed. */
export function receiptRows(view: View, run: RunView, files: string[]): Row[] {
  const done = eventsOf(run.session, 'iteration_ended').filter(({ outcome }) => outcome === 'done');
  return [
    row('plain', ''),
    ...runRows(run),
    ...files.map((file) => row('dim', `  ${file}`)),
    ...attentionRows(needsAttention(view).filter(({ kind }) => kind !== 'warning')),
    ...section(`Tasks: ${describeCounts(view)}`, limited(doneRows(done, run), MOST_TASKS, 'more done')),
    ...nextRows(view),
  ];
}

function runRows(run: RunView): Row[] {
  const { state, status, reason, mergeState, events } = run;
  const branchNote = { open: '', merged: ' (merged)', discarded: ' (deleted, so the run is discarded)' }[mergeState];
  return [
    row(toneOf(run), `Run ${state.id}: ${status}`),
    ...(reason ? [row('plain', `  ${reason.charAt(0).toUpperCase()}${reason.slice(1).replaceAll('\n', '\n  ')}`)] : []),
    row('plain', `  ${describeEffort(events)}`),
    ...(spendOf(events).calls ? [row('plain', `  ${describeSpend(spendOf(events)).replace('cost', 'Cost')}`)] : []),
    ...(mergeState === 'open' ? baseReports(run) : []).map((base) => row('plain', `  ${describeBase(base)}`)),
    ...(state.published ? [row('plain', `  Branch ${state.branch}${branchNote}`)] : []),
  ];
}

function toneOf({ live, status }: RunView): Tone {
  if (live) return 'progress';
  if (status === 'completed') return 'ok';
  return status === 'max_iterations' || status === 'budget' ? 'info' : 'fail';
}

function attentionRows(items: Attention[]): Row[] {
  const rows = items.map(({ kind, text, next }) =>
    row(
      kind === 'error' || kind === 'blocked' ? 'fail' : 'warn',
      `${kind === 'error' ? text : oneLine(text, 400)}${next ? `\n  → ${next}` : ''}`,
    ),
  );
  return section('Needs you', limited(rows, MOST_ATTENTION, 'more in `kelix status --json`'));
}

export function workerRows({ session, state }: Pick<RunView, 'session' | 'state'>): Row[] {
  const workers = eventsOf(session, 'session_started')[0]?.workers ?? [];
  const width = Math.max(...workers.map(({ id }) => id.length));
  return workers.map(({ id, role }) => {
    const now = [...state.open.values()].find(({ worker }) => worker === id);
    const done = eventsOf(session, 'iteration_ended').filter(
      ({ worker, outcome }) => worker === id && outcome === 'done',
    ).length;
    const doing = describeWorker({ session, state }, id, now);
    return row(now ? 'progress' : 'info', `${id.padEnd(width)}  ${role ? `${role}, ` : ''}${done} done, ${doing}`);
  });
}

function describeWorker(
  { session, state }: Pick<RunView, 'session' | 'state'>,
  id: string,
  now: (IterationStarted & { at: number }) | undefined,
): string {
  const until = state.waiting.get(id)?.until;
  if (until) return `waiting until ${clockTime(until)}`;
  if (now) return `${now.task.id}: ${oneLine(now.task.title, 36)} (${duration(Date.now() - now.at)})`;
  if (eventsOf(session, 'breaker_tripped').some(({ worker }) => worker === id)) return 'stopped by its breaker';
  return state.end ? 'ended' : 'idle';
}

function phaseRows({ position }: View): Row[] {
  if (!position) return [];
  const tones = { covered: 'ok', 'in-progress': 'info', uncovered: 'warn' } as const;
  const rows = position.requirements.map(({ id, text, coverage }) =>
    row(tones[coverage], `${id} ${coverage}: ${oneLine(text, 100)}`),
  );
  return [
    row('plain', ''),
    row('heading', `Phase ${position.phase}${position.milestone && ` of ${position.milestone}`}`),
    ...limited(rows, MOST_TASKS, 'more'),
  ];
}

function taskRows(view: View): Row[] {
  const { backlog, run } = view;
  if (backlog.tasks.length === 0) return section('Tasks: none', [row('plain', `  Add some to ${view.planFile}.`)]);
  const next = new Set(selectable(backlog, { autonomy: 'normal', phase: view.position?.phase }));
  const rest = backlog.tasks.filter(
    (task) => !next.has(task) && (task.status === 'ready' || task.status === 'proposed'),
  );
  const done = eventsOf(run?.mergeState === 'open' ? run.events : [], 'iteration_ended').filter(
    ({ outcome, task }) => outcome === 'done' && backlog.byId.get(task.id)?.status === 'done',
  );
  const running = new Set(run?.live ? [...run.state.open.values()].map(({ task }) => task.id) : []);
  const open = [...next, ...rest].map((task) =>
    running.has(task.id)
      ? row('progress', `${task.id}: ${task.title} (being worked on)`)
      : row('info', `${task.id}: ${task.title}${describeWait(task, backlog)}`),
  );
  const earlier = backlog.tasks.filter(({ status }) => status === 'done').length - done.length;
  const rows = [
    ...limited(doneRows(done, run), MOST_TASKS, 'more done'),
    ...(done.length && earlier > 0 ? [row('dim', `  and ${grouped(earlier)} more done`)] : []),
    ...limited(open, MOST_TASKS, 'more open'),
  ];
  return [row('plain', ''), row('heading', `Tasks: ${describeCounts(view)}`), ...rows];
}

function describeWait({ status, deps }: Task, { byId }: Backlog): string {
  if (status === 'proposed') return ' (proposed)';
  const waits = deps.filter((dep) => byId.get(dep)?.status !== 'done');
  return waits.length ? ` (after ${waits.slice(0, 3).join(', ')})` : '';
}

function doneRows(done: IterationEnded[], run: RunView | undefined): Row[] {
  const spend = spendByTask(run?.events ?? []);
  return done.map(({ task }) => {
    const total = spend.get(task.key);
    return row(
      'ok',
      `${task.id}: ${task.title}${total && tokensOf(total) !== null ? ` (${describeSpend(total)})` : ''}`,
    );
  });
}

function nextRows(view: View): Row[] {
  const steps = nextSteps(view);
  const width = Math.max(...steps.map(([command]) => command.length));
  return section(
    'Next',
    steps.map(([command, purpose]) => row('plain', `  ${command.padEnd(width)}  # ${purpose}`)),
  );
}

const limited = (rows: Row[], most: number, what: string): Row[] =>
  rows.length > most ? [...rows.slice(0, most), row('dim', `  and ${count(rows.length - most, what, what)}`)] : rows;
