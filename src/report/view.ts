import { readBacklog } from '../backlog/file.ts';
import { noOutcomes, overlay } from '../backlog/overlay.ts';
import { parseBacklog } from '../backlog/parse.ts';
import { type Position, phaseIn, positionOf } from '../backlog/phases.ts';
import { parseRoadmap } from '../backlog/roadmap.ts';
import type { Backlog } from '../backlog/task.ts';
import { loadConfig } from '../config/load.ts';
import { PATHS } from '../config/paths.ts';
import { Checkout, gitDirOf } from '../git/checkout.ts';
import { filesWithRun, type MemoryFiles } from '../memory/files.ts';
import { correctionsOf, finishedInHistory, undelivered } from '../state/branch/history.ts';
import { type MergeState, mergeStateOf } from '../state/branch/merge-state.ts';
import { eventsOf, type RunStatus, type Stored } from '../state/events.ts';
import { type ActiveHold, activeHolds } from '../state/holds.ts';
import { newestRun, type RunRecord } from '../state/journal.ts';
import { liveRunner } from '../state/lock.ts';
import { readInbox, readStop } from '../state/requests.ts';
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
  position?: Position;
  /** The open run's work that waits for a task that depends on it. */
  holds: ActiveHold[];
  stopped: boolean;
  /** Files that could not be read. None of them keeps the rest from being shown. */
  problems: string[];
}

/** `ended` is for the runner itself, which still holds the lock when it writes its reports. */
export async function loadView(root: string, record = newestRun(root), ended = false): Promise<View> {
  const own = viewOfFiles(root);
  const view = gitDirOf(root) ? await withRun(own, await Checkout.open(root), record, ended) : own;
  const roadmap = parseRoadmap(readUntrusted(root, PATHS.roadmap) ?? '');
  const holds = activeHolds(view.run?.mergeState === 'open' ? view.run.state : undefined, view.backlog);
  return { ...view, holds, position: positionOf(roadmap, view.backlog, phaseIn(readUntrusted(root, PATHS.state))) };
}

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
  return { root, planFile, problems, backlog, holds: [], stopped: readStop(root) !== undefined };
}

async function withRun(view: View, checkout: Checkout, record: RunRecord | undefined, ended: boolean): Promise<View> {
  const { root, planFile } = view;
  const backlog = overlay(view.backlog, noOutcomes(), await finishedInHistory(checkout));
  if (!record) return { ...view, backlog };
  const { state, events } = record;
  const mergeState = await mergeStateOf(checkout, state, planFile);
  const live = !ended && liveRunner(root)?.runId === state.id;
  const { offBranch, changes } = await correctionsOf(checkout, state, { planFile, live });
  const isParked = mergeState === 'open' && eventsOf(events, 'published').at(-1)?.parked === true;
  const pending = mergeState === 'merged' ? await undelivered(checkout, state, planFile) : changes;
  const run = {
    ...record,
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

function statusOf({ state }: RunRecord, live: boolean): Pick<RunView, 'status' | 'reason'> {
  if (!live) return state.end ?? { status: 'interrupted', reason: 'the runner died. The next `kelix run` carries on' };
  const [first] = [...state.waiting.values()].sort((a, b) => a.until - b.until);
  if (!first || state.waiting.size < state.open.size) return { status: 'running', reason: '' };
  return { status: 'waiting', reason: `until ${clockTime(first.until)}, for ${first.reason}` };
}
