import { selectable } from '../../backlog/select.ts';
import { isDropped, keyOf, type Task } from '../../backlog/task.ts';
import { eventsOf, type Stored } from '../../state/events.ts';
import { idsOf } from '../../state/holds.ts';
import { describeSpend, tokensOf } from '../../state/ledger.ts';
import { gist } from '../../util/excerpt.ts';
import { count, grouped, indent, oneLine, some, titleOf } from '../../util/text.ts';
import { type Attention, aboutBranch, needsAttention } from '../attention.ts';
import { baseReports, describeBase } from '../bases.ts';
import { byProof, commitsOf, describeProof, proofOf, standingLandings, waiversOf } from '../proof.ts';
import { type PullNews, pullsOf } from '../pulls.ts';
import { besideReading, readingList, reviewAdvice } from '../reading.ts';
import {
  describeCounts,
  describeEffort,
  describeModels,
  landings,
  nextCommands,
  spendByTask,
  spendOf,
} from '../summary.ts';
import { byVerdict, type Judged, judgedWork, VERDICT_WORDS } from '../verdicts.ts';
import type { RunView, View } from '../view.ts';
import { autoRows } from './auto-rows.ts';
import { clusterRows, queueRows, workerRows } from './live.ts';
import { type Row, row, type Tone } from './row.ts';
import { readingRow, verdictRows } from './verdict-rows.ts';

const section = (title: string, rows: Row[]): Row[] =>
  rows.length ? [row('plain', ''), row('heading', title), ...rows] : [];

const MOST_TASKS = 12;
const MOST_ATTENTION = 15;

export function statusRows(view: View): Row[] {
  const { auto, news, noNews } = view;
  const unasked = noNews ? [row('dim', `The forge could not be asked about the pull requests: ${noNews}`)] : [];
  if (!auto) return [...nightRows(view), ...unasked];
  // A project that only `kelix auto` works on has no night to tell of, and builds on the remote's base.
  const rest = view.run
    ? [row('plain', ''), ...nightRows(view)]
    : attentionRows(needsAttention({ ...view, behind: undefined }));
  return [...autoRows(auto.state, auto.isLive, news), ...rest, ...unasked];
}

function nightRows(view: View): Row[] {
  const { run } = view;
  const isOutdated = ['completed', 'blocked'].includes(run?.status ?? '') && startable(view).length > 0;
  const head = run
    ? runRows(isOutdated ? { ...run, reason: `when it ended: ${run.reason}` } : run, view.news)
    : [row('info', 'No run yet.')];
  const work = judgedWork(view);
  return [
    ...verdictRows(work),
    ...head,
    ...(run?.live ? clusterRows(run.session) : []),
    ...(run ? readingRows(work, run) : []),
    ...attentionRows(besideReading(needsAttention(view), work)),
    ...section(
      'Workers',
      run && (run.live || (eventsOf(run.session, 'session_started')[0]?.workers.length ?? 0) > 1)
        ? workerRows(run)
        : [],
    ),
    ...section('Queue', run?.live ? queueRows(run.state) : []),
    ...phaseRows(view),
    ...taskRows(view, work),
    ...(run?.standing.run === 'open' ? knownFailureRows(run) : []),
    ...otherRunRows(view),
    ...nextRows(view),
  ];
}

/** What a run prints last. Its warnings were just shown, and only the tasks done since it last started are listed. */
export function receiptRows(view: View, run: RunView, files: string[]): Row[] {
  const work = judgedWork(view);
  return [
    row('plain', ''),
    ...verdictRows(work),
    ...runRows(run),
    ...files.map((file) => row('dim', `  ${file}`)),
    ...readingRows(work, run),
    ...attentionRows([
      ...besideReading(needsAttention(view), work).filter(({ kind }) => kind !== 'warning'),
      ...aboutBranch(run, view.runFlag),
    ]),
    ...section(`Tasks: ${describeCounts(view)}`, limited(doneRows(view, work, run.session), MOST_TASKS, 'more done')),
    ...knownFailureRows(run),
    ...otherRunRows(view),
    ...nextRows(view),
  ];
}

function runRows(run: RunView, news?: PullNews): Row[] {
  const { state, status, reason, standing, events } = run;
  const branchNote = { open: '', merged: ' (merged)', discarded: ' (deleted, so the run is discarded)' }[standing.run];
  return [
    row(toneOf(run), `Run ${state.id}: ${status}`),
    ...(reason ? [row('plain', `  ${reason.charAt(0).toUpperCase()}${reason.slice(1).replaceAll('\n', '\n  ')}`)] : []),
    row('plain', `  ${describeEffort(run)}`),
    ...(spendOf(events).calls ? [row('plain', `  ${describeSpend(spendOf(events)).replace('cost', 'Cost')}`)] : []),
    ...describeModels(events).map((line) => row('plain', `    ${line}`)),
    ...(standing.run === 'open' ? baseReports(run) : []).map((base) => row('plain', `  ${describeBase(base)}`)),
    ...(state.published ? [row('plain', `  Branch ${state.branch}${branchNote}`)] : []),
    ...baseRows(run),
    ...pullsOf(run, news).map(({ url, what }) => row('plain', `  ${url} (${what})`)),
  ];
}

function baseRows({ state, standing: { base } }: RunView): Row[] {
  if (!base || !(base.isRewritten || base.newCommits)) return [];
  const moved = base.isRewritten ? 'was rewritten' : `has moved by ${count(base.newCommits, 'commit')}`;
  return [row('plain', `  ${state.baseBranch ?? 'Your checkout'} ${moved} since the run last took it in`)];
}

function toneOf({ live, status }: RunView): Tone {
  if (live) return 'progress';
  if (status === 'completed') return 'ok';
  return status === 'max_iterations' || status === 'budget' ? 'info' : 'fail';
}

const readingRows = (work: Judged[], run: RunView): Row[] =>
  section('To read', [
    ...limited(readingList(work, run).map(readingRow), MOST_ATTENTION, 'more in `kelix report`'),
    ...reviewAdvice(work, run).map((text) => row('dim', `  ${text}`)),
  ]);

function attentionRows(items: Attention[]): Row[] {
  const rows = items.map(({ kind, text, output, next }) => {
    const lines = [
      kind === 'error' ? text : oneLine(text, 400),
      output && indent(gist(output, 5), '  | '),
      next && `  → ${next}`,
    ];
    return row(kind === 'error' || kind === 'blocked' ? 'fail' : 'warn', lines.filter(Boolean).join('\n'));
  });
  return section('Needs you', limited(rows, MOST_ATTENTION, 'more in `kelix status --json`'));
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

const startable = ({ backlog, position, holds }: View): Task[] =>
  selectable(backlog, { autonomy: 'normal', phase: position?.phase, held: idsOf(holds) });

function taskRows(view: View, work: Judged[]): Row[] {
  const { backlog, backlogRun: run } = view;
  if (backlog.tasks.length === 0) return section('Tasks: none', [row('plain', `  Add some to ${view.planFile}.`)]);
  const next = new Set(startable(view));
  const rest = backlog.tasks.filter(
    (task) => !next.has(task) && (task.status === 'ready' || task.status === 'proposed'),
  );
  const done = doneRows(view, work, run?.standing.run === 'open' ? run.events : []);
  const running = new Set(run?.live ? [...run.state.open.values()].map(({ task }) => task.id) : []);
  const open = [...next, ...rest].map((task) =>
    running.has(task.id)
      ? row('progress', `${task.id}: ${task.title} (being worked on)`)
      : row('info', `${task.id}: ${task.title}${describeWait(task, view)}`),
  );
  const earlier = backlog.tasks.filter(({ status }) => status === 'done').length - done.length;
  const rows = [
    ...limited(done, MOST_TASKS, 'more done'),
    ...(done.length && earlier > 0 ? [row('dim', `  and ${grouped(earlier)} more done`)] : []),
    ...limited(open, MOST_TASKS, 'more open'),
    ...limited(
      backlog.tasks.filter(isDropped).map(({ id, title }) => row('dim', `  ${id}: ${title} (dropped)`)),
      MOST_TASKS,
      'more dropped',
    ),
  ];
  return [row('plain', ''), row('heading', `Tasks: ${describeCounts(view)}`), ...rows];
}

function describeWait(task: Task, { backlog, holds }: View): string {
  if (task.status === 'proposed') return ' (proposed)';
  if (task.notes.revise) return ' (to be revised)';
  const hold = holds.find(({ tasks }) => tasks.includes(task));
  if (hold) return ` (held: it lands with ${some(hold.awaited.map(({ id }) => id))})`;
  const waits = task.deps.filter((dep) => backlog.byId.get(dep)?.status !== 'done' && !idsOf(holds).has(dep));
  return waits.length ? ` (after ${waits.slice(0, 3).join(', ')})` : '';
}

/** The tasks that these events finished, with those to read first, and then the unproven ones. */
function doneRows(view: View, work: Judged[], events: Stored[]): Row[] {
  const { backlog, backlogRun: run } = view;
  const spend = spendByTask(run?.events ?? []);
  const landed = standingLandings(run);
  const commits = landings(run?.events ?? []);
  const done = new Map(backlog.tasks.filter(({ status }) => status === 'done').map((task) => [keyOf(task), task]));
  const finished = landings(events)
    .flatMap(({ changes }) => changes)
    .flatMap((change) => (change.kind === 'done' ? (done.get(change.key) ?? []) : []));
  const verdicts = new Map(work.map((one) => [one.key, one]));
  return [...new Set(finished)]
    .map((task) => ({ task, judged: verdicts.get(keyOf(task)), proof: proofOf(keyOf(task), landed, backlog) }))
    .sort((a, b) => byVerdict(a.judged, b.judged) || byProof(a.proof, b.proof))
    .map(({ task, judged, proof }) => {
      const total = spend.get(keyOf(task));
      const own = commitsOf(keyOf(task), commits).map(({ iteration }) => run?.standing.landings.get(iteration));
      const facts = [
        ...(own.includes('merged') && !own.includes('open') && !own.includes('conflicting') ? ['merged'] : []),
        describeProof(proof),
        ...waiversOf(commitsOf(keyOf(task), commits)),
        ...(total && tokensOf(total) !== null ? [describeSpend(total)] : []),
      ];
      const text = `${task.id}: ${task.title} (${facts.join('; ')})${judged ? ` · ${VERDICT_WORDS[judged.verdict]}` : ''}`;
      return row(judged?.verdict === 'read' ? 'warn' : 'ok', text);
    });
}

function otherRunRows({ otherRuns }: View): Row[] {
  const rows = otherRuns.map(({ state: { id, baseBranch, goal, landings } }) => {
    const commits = count([...landings.values()].filter(({ onBranch }) => onBranch).length, 'commit');
    const what = goal === undefined ? 'the backlog' : `the goal "${titleOf(goal, 50)}"`;
    return row('info', `${id}: ${commits} from ${baseBranch ?? 'a detached HEAD'}, for ${what}`);
  });
  return section('Other open runs (name one with --run-id)', limited(rows, 5, 'more in `kelix status --json`'));
}

function knownFailureRows({ state }: RunView): Row[] {
  const rows = state.knownFailures.map((name) => row('plain', `  ${oneLine(name, 200)}`));
  return section(`Known failures: ${grouped(rows.length)}`, limited(rows, 5, 'more in `kelix report`'));
}

function nextRows(view: View): Row[] {
  const steps = nextCommands(view);
  const width = Math.max(...steps.map(([command]) => command.length));
  return section(
    'Next',
    steps.map(([command, purpose]) => row('plain', `  ${command.padEnd(width)}  # ${purpose}`)),
  );
}

const limited = (rows: Row[], most: number, what: string): Row[] =>
  rows.length > most ? [...rows.slice(0, most), row('dim', `  and ${count(rows.length - most, what, what)}`)] : rows;
