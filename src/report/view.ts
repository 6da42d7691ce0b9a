import { readBacklog } from '../backlog/file.ts';
import { noOutcomes, overlay } from '../backlog/overlay.ts';
import { parseBacklog } from '../backlog/parse.ts';
import { type Position, phaseIn, positionOf } from '../backlog/phases.ts';
import { parseRoadmap } from '../backlog/roadmap.ts';
import type { Backlog } from '../backlog/task.ts';
import { correctionsOf, finishedInHistory, undelivered } from '../branch/history.ts';
import { type MergeState, mergeStateOf } from '../branch/merge-state.ts';
import { Runs } from '../branch/runs.ts';
import { loadConfig } from '../config/load.ts';
import { PATHS } from '../config/paths.ts';
import { Checkout, gitDirOf } from '../git/checkout.ts';
import { filesWithRun, type MemoryFiles } from '../memory/files.ts';
import { liveRunner } from '../project/lock.ts';
import { readInbox, readStop } from '../project/requests.ts';
import { eventsOf, type RunStatus, type Stored } from '../state/events.ts';
import { type ActiveHold, activeHolds } from '../state/holds.ts';
import type { RunRecord } from '../state/journal.ts';
import type { RunState } from '../state/state.ts';
import { messageOf } from '../util/errors.ts';
import { readUntrusted } from '../util/files.ts';
import { clockTime } from '../util/time.ts';

export interface RunView extends RunRecord {
  status: RunStatus;
  reason: string;
  mergeState: MergeState;
  /** The owner's files do not have its outcomes and notes yet: it is open, or was merged without them. */
  hasRecords: boolean;
  live: boolean;
  /** The tip is beside the branch, because the owner has the branch checked out. */
  parked: boolean;
  /** The iterations whose commits the owner has taken off the branch. */
  offBranch: number[];
  /** The events of the newest night. */
  session: Stored[];
}

/** What is true now: a run, and the owner's backlog with that run's outcomes laid over it. */
export interface View {
  root: string;
  planFile: string;
  backlog: Backlog;
  run?: RunView;
  /** The run whose outcomes lie over the backlog. It is `run`, unless that has a goal. */
  backlogRun?: RunView;
  /** The other runs whose work is neither merged nor discarded. */
  otherRuns: RunRecord[];
  /** What a command needs to mean `run`. Empty if no other is open. */
  runFlag: string;
  /** The keys of the tasks that only the owner's history shows as done. */
  finishedInHistory: Set<string>;
  position?: Position;
  /** The open run's work that waits for a task that depends on it. */
  holds: ActiveHold[];
  stopped: boolean;
  /** Files that could not be read. None of them keeps the rest from being shown. */
  problems: string[];
}

/** `named` is a run or its id. `ended` is for the runner itself, which still holds the lock when it writes its reports. */
export async function loadView(root: string, named?: RunRecord | string, ended = false): Promise<View> {
  const own = viewOfFiles(root);
  const view = gitDirOf(root) ? await withRuns(own, await Checkout.open(root), named, ended) : own;
  const roadmap = parseRoadmap(readUntrusted(root, PATHS.roadmap) ?? '');
  const holds = activeHolds(openState(view.backlogRun), view.backlog);
  return { ...view, holds, position: positionOf(roadmap, view.backlog, phaseIn(readUntrusted(root, PATHS.state))) };
}

const openState = (run: RunView | undefined): RunState | undefined =>
  run?.mergeState === 'open' ? run.state : undefined;

/** What the owner's files and their newest run know together. */
export const memoryOf = ({ root, run, planFile }: View): Promise<MemoryFiles> =>
  filesWithRun(root, run?.hasRecords ? run : undefined, planFile);

function viewOfFiles(root: string): View {
  const problems: string[] = [];
  const attempt = <T>(read: () => T): T | undefined => {
    try {
      return read();
    } catch (error) {
      problems.push(messageOf(error));
      return undefined;
    }
  };
  const planFile = attempt(() => loadConfig(root).loop.plan_file) ?? PATHS.backlog;
  const backlog = attempt(() => readBacklog(root, planFile)) ?? parseBacklog('');
  return {
    root,
    planFile,
    problems,
    backlog,
    holds: [],
    otherRuns: [],
    runFlag: '',
    finishedInHistory: new Set(),
    stopped: readStop(root) !== undefined,
  };
}

async function withRuns(
  view: View,
  checkout: Checkout,
  named: RunRecord | string | undefined,
  ended: boolean,
): Promise<View> {
  const runs = await Runs.of(checkout, view.planFile);
  const record = typeof named === 'string' ? runs.named(named) : (named ?? (await runs.current()));
  const finished = await finishedInHistory(checkout, view.backlog);
  const backlog = overlay(view.backlog, noOutcomes(), finished);
  const plain = { ...view, backlog, finishedInHistory: new Set(finished.map(({ key }) => key)) };
  if (!record) return plain;
  const shown = await withRun(plain, checkout, record, ended);
  const forBacklog = record.state.goal === undefined ? undefined : await runs.forBacklog();
  const withTasks = forBacklog ? await withRun(shown, checkout, forBacklog, ended) : shown;
  const { id } = record.state;
  const otherRuns = (await runs.open()).filter(({ state }) => state.id !== id);
  const runFlag = otherRuns.length ? ` --run-id ${id}` : '';
  return { ...withTasks, run: shown.run, backlogRun: withTasks.run, otherRuns, runFlag };
}

async function withRun(view: View, checkout: Checkout, record: RunRecord, ended: boolean): Promise<View> {
  const { root, planFile, backlog } = view;
  const { state } = record;
  const events = record.events.map((event) => withNewestCommit(event, state));
  const mergeState = await mergeStateOf(checkout, state, planFile);
  const live = !ended && liveRunner(root)?.runId === state.id;
  const { offBranch, changes } = await correctionsOf(checkout, state, { planFile, live });
  const isParked = mergeState === 'open' && eventsOf(events, 'published').at(-1)?.parked === true;
  const pending = mergeState === 'merged' ? await undelivered(checkout, state, planFile) : changes;
  const run = {
    ...record,
    events,
    ...statusOf(record, live),
    mergeState,
    hasRecords: mergeState !== 'discarded' && pending !== undefined,
    live,
    parked: isParked && (await checkout.tipOf(state.branch)) !== state.tip,
    offBranch,
    session: events.slice(
      Math.max(
        0,
        events.findLastIndex(({ type }) => type === 'session_started'),
      ),
    ),
  };
  if (!run.hasRecords) return { ...view, run, backlog };
  const requested = readInbox(record.folder).map(({ change }) => change);
  return { ...view, run, backlog: overlay(backlog, state.outcomes, [...(pending ?? []), ...requested]) };
}

/** Kelix makes a commit anew when it drops a task before it. */
function withNewestCommit(event: Stored, { landings }: RunState): Stored {
  const landing = event.type === 'iteration_ended' && landings.get(event.iteration);
  return landing ? { ...event, commit: landing.commit } : event;
}

function statusOf({ state }: RunRecord, live: boolean): Pick<RunView, 'status' | 'reason'> {
  if (!live) return state.end ?? { status: 'interrupted', reason: 'the runner died. The next `kelix run` carries on' };
  const [first] = [...state.waiting.values()].sort((a, b) => a.until - b.until);
  if (!first || state.waiting.size < state.open.size) return { status: 'running', reason: '' };
  return { status: 'waiting', reason: `until ${clockTime(first.until)}, for ${first.reason}` };
}
