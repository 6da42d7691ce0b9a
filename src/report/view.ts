import { readBacklog } from '../backlog/file.ts';
import { overlay, type TaskChange } from '../backlog/overlay.ts';
import { parseBacklog } from '../backlog/parse.ts';
import type { Position } from '../backlog/phases.ts';
import { phaseIn, positionOf } from '../backlog/phases.ts';
import { parseRoadmap } from '../backlog/roadmap.ts';
import type { Backlog } from '../backlog/task.ts';
import { loadConfig } from '../config/load.ts';
import { PATHS } from '../config/paths.ts';
import { Checkout, gitDirOf } from '../git/checkout.ts';
import type { MemoryFiles } from '../memory/files.ts';
import { filesWithRun } from '../memory/files.ts';
import { backlogChanges } from '../queue/branch.ts';
import { eventsOf, type RunStatus, type Stored } from '../state/events.ts';
import { newestRun, type RunRecord } from '../state/journal.ts';
import { liveRunner } from '../state/lock.ts';
import { type Standing, standingOf } from '../state/merge-state.ts';
import { readInbox, readStop } from '../state/requests.ts';
import { messageOf } from '../util/errors.ts';
import { readUntrusted } from '../util/files.ts';
import { clockTime } from '../util/time.ts';

export interface RunView extends RunRecord {
  status: RunStatus;
  reason: string;
  standing: Standing['kind'];
  live: boolean;
  /** The tip is beside the branch, because the owner has the branch checked out. */
  parked: boolean;
  /** The events of the newest invocation. */
  session: Stored[];
}

/** What is true now: a run, and the owner's backlog with that run's outcomes laid over it. */
export interface View {
  root: string;
  planFile: string;
  backlog: Backlog;
  run?: RunView;
  position?: Position;
  stopped: boolean;
  /** Files that could not be read. None of them keeps the rest from being shown. */
  problems: string[];
}

/** `ended` is for the runner itself, which still holds the lock when it writes its reports. */
export async function loadView(root: string, record = newestRun(root), ended = false): Promise<View> {
  const view = await viewOfTasks(root, record, ended);
  const roadmap = parseRoadmap(readUntrusted(root, PATHS.roadmap) ?? '');
  return { ...view, position: positionOf(roadmap, view.backlog, phaseIn(readUntrusted(root, PATHS.state))) };
}

/** What the owner's files and their unmerged run know together. */
export const memoryOf = ({ root, run }: View): Promise<MemoryFiles> =>
  filesWithRun(root, run?.standing === 'open' ? run.state : undefined);

async function viewOfTasks(root: string, record: RunRecord | undefined, ended: boolean): Promise<View> {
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
  const owners = attempt(() => readBacklog(root, planFile)) ?? parseBacklog('');
  const view = { root, planFile, problems, backlog: owners, stopped: readStop(root) !== undefined };
  const checkout = gitDirOf(root) && (await Checkout.open(root));
  if (!record || !checkout) return view;

  const { state, events } = record;

  const standing = await standingOf(checkout, state, planFile);
  const live = !ended && liveRunner(root)?.runId === state.id;
  const session = events.slice(
    Math.max(
      0,
      events.findLastIndex(({ type }) => type === 'session_started'),
    ),
  );
  const end = state.end ?? {
    status: 'interrupted' as const,
    reason: 'the runner died. The next `kelix run` carries on',
  };
  const parked =
    standing.kind === 'open' &&
    standing.branchTip !== state.tip &&
    eventsOf(events, 'published').at(-1)?.parked === true;
  const run = {
    ...record,
    ...(live ? whileLive(record) : end),
    standing: standing.kind,
    live,
    parked,
    session,
  };
  if (standing.kind !== 'open') return { ...view, run };
  const pending = readInbox(record.folder).map(({ change }) => change);
  const corrections = await differencesOnBranch(checkout, run, standing.branchTip, planFile);
  return { ...view, run, backlog: overlay(owners, state.outcomes, [...corrections, ...pending]) };
}

function whileLive({ state }: RunRecord): Pick<RunView, 'status' | 'reason'> {
  const [first] = [...state.waiting.values()].sort((a, b) => a.until - b.until);
  if (!first || state.waiting.size < state.open.size) return { status: 'running', reason: '' };
  return { status: 'waiting', reason: `until ${clockTime(first.until)}, for ${first.reason}` };
}

/** Where the branch and the journal disagree, the branch is right. */
async function differencesOnBranch(
  checkout: Checkout,
  { state, events, live }: RunView,
  branchTip: string | undefined,
  planFile: string,
): Promise<TaskChange[]> {
  if (!branchTip || branchTip === state.tip) return [];
  if (state.published && branchTip !== state.published)
    return backlogChanges(checkout, planFile, state.published, branchTip);
  const unpublished = live ? [] : events.slice(events.findLastIndex(({ type }) => type === 'published') + 1);
  return eventsOf(unpublished, 'iteration_ended').flatMap(({ changes }) =>
    changes.flatMap((change) => (change.kind === 'done' ? [{ ...change, kind: 'reopened' as const }] : [])),
  );
}
