import { readBacklog } from '../backlog/file.ts';
import { block, noOutcomes, overlay } from '../backlog/overlay.ts';
import { parseBacklog } from '../backlog/parse.ts';
import { type Position, phaseIn, positionOf } from '../backlog/phases.ts';
import { parseRoadmap } from '../backlog/roadmap.ts';
import { ancestorsOf, type Backlog, DROPPED, isDropped } from '../backlog/task.ts';
import { behindUpstream } from '../branch/facts.ts';
import { finishedInHistory } from '../branch/history.ts';
import { tipOf } from '../branch/owner.ts';
import { noRunYet, Runs, type Wanted } from '../branch/runs.ts';
import { type Behind, type Standing, standingOf } from '../branch/standing.ts';
import { loadConfig } from '../config/load.ts';
import { PATHS } from '../config/paths.ts';
import { configSchema } from '../config/schema.ts';
import { gitDirOf } from '../git/checkout.ts';
import { filesIn, filesWithRun, type MemoryFiles } from '../memory/files.ts';
import { liveRunner } from '../project/lock.ts';
import { openProject, type Project } from '../project/project.ts';
import { readInbox, readStop } from '../project/requests.ts';
import { inheritedBy } from '../run/start/inherit.ts';
import { type AutoState, readAutoState } from '../state/auto.ts';
import type { RunStatus, Stored } from '../state/events.ts';
import { type ActiveHold, activeHolds } from '../state/holds.ts';
import type { RunRecord } from '../state/journal.ts';
import type { RunState } from '../state/state.ts';
import { messageOf } from '../util/errors.ts';
import { readUntrusted } from '../util/files.ts';
import { clockTime } from '../util/time.ts';
import type { PullNews } from './pulls.ts';

export interface RunView extends RunRecord {
  project: Project;
  status: RunStatus;
  reason: string;
  standing: Standing;
  live: boolean;
  /** The tip is beside the branch, which could not move to it. */
  parked: boolean;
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
  /** The ids of those that are merged, though no command has noted that yet. */
  mergedRuns: string[];
  /** What a command needs to mean `run`. Empty if no other is open. */
  runFlag: string;
  /** The keys of the tasks that only the owner's history shows as done. */
  finishedInHistory: Set<string>;
  /** Set if the branch that the next night builds on lacks commits of its upstream. */
  behind?: Behind;
  position?: Position;
  /** The work that waits for a task that depends on it. */
  holds: ActiveHold[];
  stopped: boolean;
  /** Files that could not be read. None of them keeps the rest from being shown. */
  problems: string[];
  /** Set once `kelix auto` has run here. */
  auto?: { state: AutoState; isLive: boolean };
  /** Only `status` asks the forge. `noNews` is why that gave no answer. */
  news?: PullNews;
  noNews?: string;
}

interface Choice {
  runId?: string;
  wanted?: Wanted;
  /** For the runner itself, which still holds the lock when it writes its reports. */
  hasEnded?: boolean;
}

/** For a command that only reads. It works outside a repository too, and with a config that cannot be read. */
export async function loadView(root: string, choice: Choice = {}): Promise<View> {
  const problems: string[] = [];
  const config = orProblem(problems, () => loadConfig(root)) ?? configSchema.parse({});
  if (!gitDirOf(root)) return withPosition(viewOfFiles(root, config.loop.plan_file));
  const view = await viewOf(await Runs.of(await openProject(root, config)), choice);
  return { ...view, problems: [...problems, ...view.problems] };
}

export async function viewOf(runs: Runs, { runId, wanted, hasEnded = false }: Choice = {}): Promise<View> {
  const { root, planFile, checkout } = runs.project;
  const own = viewOfFiles(root, planFile);
  const [record, finished] = await Promise.all([runs.choose(runId, wanted), finishedInHistory(checkout, own.backlog)]);
  const isOpen = record && (await runs.standingOf(record)).run === 'open';
  const plain = {
    ...own,
    backlog: overlay(own.backlog, noOutcomes(), finished),
    finishedInHistory: new Set(finished.map(({ key }) => key)),
    behind: await behindUpstream(checkout, runs.owner, isOpen ? record.state.baseBranch : runs.owner.branch),
  };
  if (!record) return withPosition(plain);
  const shown = await withRun(plain, runs, record, hasEnded);
  const forBacklog = record.state.goal === undefined ? undefined : await runs.forBacklog();
  const withTasks = forBacklog ? await withRun(shown, runs, forBacklog, hasEnded) : shown;
  const { id } = record.state;
  const mergedRuns = (await runs.withWork('merged')).map(({ state }) => state.id);
  const otherRuns = (await runs.withWork('open')).filter(({ state }) => state.id !== id);
  const runFlag = otherRuns.length ? ` --run-id ${id}` : '';
  return withPosition({ ...withTasks, run: shown.run, backlogRun: withTasks.run, otherRuns, mergedRuns, runFlag });
}

/** For a run of `kelix auto`, which has no branch here, and a backlog of its own. */
export function viewOfAutoRun(project: Project, record: RunRecord, backlog: Backlog): View & { run: RunView } {
  const nobody = { branch: null, head: undefined, branches: new Map(), refs: new Map() };
  const facts = { offBranch: [], ownChanges: [], isMergeKept: false, conflicts: new Map() };
  const standing = standingOf(record.state, nobody, facts);
  const run = {
    ...record,
    project,
    ...statusOf(record, false),
    standing,
    live: false,
    parked: false,
    session: record.events,
  };
  return { ...viewOfFiles(project.root, project.planFile), backlog, run, backlogRun: run };
}

export const requireRun = ({ run }: View): RunView => run ?? noRunYet();

/** The state that the next night's attempts come from. They outlast a merge. */
export const stateOfWork = (run: RunView | undefined): RunState | undefined =>
  run?.standing.run === 'discarded' ? undefined : run?.state;

/** What the owner's files and their newest run know together. */
export const memoryOf = async ({ root, run }: View): Promise<MemoryFiles> =>
  run?.standing.isUndelivered ? filesWithRun(run.project, run) : filesIn(root);

function viewOfFiles(root: string, planFile: string): View {
  const problems: string[] = [];
  const backlog = orProblem(problems, () => readBacklog(root, planFile)) ?? parseBacklog('');
  const stopped = readStop(root) !== undefined;
  const auto = readAutoState(root);
  return {
    auto: auto && { state: auto, isLive: liveRunner(root)?.command === 'auto' },
    root,
    planFile,
    problems,
    backlog,
    holds: [],
    otherRuns: [],
    mergedRuns: [],
    runFlag: '',
    finishedInHistory: new Set(),
    stopped,
  };
}

function orProblem<T>(problems: string[], read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    problems.push(messageOf(error));
    return undefined;
  }
}

function withPosition(view: View): View {
  const { root } = view;
  const backlog = withDroppedSubtasks(view.backlog);
  const roadmap = parseRoadmap(readUntrusted(root, PATHS.roadmap) ?? '');
  const position = positionOf(roadmap, backlog, phaseIn(readUntrusted(root, PATHS.state)));
  return { ...view, backlog, holds: activeHolds(stateOfWork(view.backlogRun), backlog), position };
}

/** No night takes up the subtasks of a dropped task. They come back with it, so only the view says so. */
function withDroppedSubtasks(backlog: Backlog): Backlog {
  const changes = backlog.tasks.flatMap((task) => {
    const dropped = task.status === 'ready' && ancestorsOf(backlog, task).find(isDropped);
    return dropped ? block(task, `${DROPPED}, with ${dropped.id}.`) : [];
  });
  return overlay(backlog, noOutcomes(), changes);
}

async function withRun(view: View, runs: Runs, record: RunRecord, hasEnded: boolean): Promise<View> {
  const { project, owner } = runs;
  const { state } = record;
  const events = record.events.map((event) => withNewestCommit(event, state));
  const standing = await runs.standingOf(record);
  const live = !hasEnded && liveRunner(view.root)?.runId === state.id;
  const parked = standing.run === 'open' && state.parked === state.tip && tipOf(owner, state.branch) !== state.tip;
  const start = events.findLastIndex(({ type }) => type === 'session_started');
  const session = events.slice(Math.max(0, start));
  const run = { ...record, project, events, ...statusOf(record, live), standing, live, parked, session };
  const requested = standing.isUndelivered ? readInbox(record.folder).map(({ change }) => change) : [];
  const outcomes = standing.isUndelivered ? state.outcomes : noOutcomes();
  const changes = standing.run === 'discarded' ? (await inheritedBy(runs, record)).changes : standing.changes;
  return { ...view, run, backlog: overlay(view.backlog, outcomes, [...changes, ...requested]) };
}

/** Kelix makes a commit anew when it drops a task before it. */
function withNewestCommit(event: Stored, { landings }: RunState): Stored {
  const landing = event.type === 'iteration_ended' && landings.get(event.iteration);
  return landing ? { ...event, commit: landing.commit } : event;
}

function statusOf({ state, events }: RunRecord, live: boolean): Pick<RunView, 'status' | 'reason'> {
  const last = events.findLast(({ type }) => type === 'session_ended' || type === 'tip_moved');
  if (!live && state.end?.status === 'error' && last?.type === 'tip_moved')
    return {
      status: 'error',
      reason: 'the last night stopped at an error. The branch has changed since, so try `kelix run` again',
    };
  if (!live) return state.end ?? { status: 'interrupted', reason: 'the runner died. The next `kelix run` carries on' };
  const [first] = [...state.waiting.values()].sort((a, b) => a.until - b.until);
  if (!first || state.waiting.size < state.open.size) return { status: 'running', reason: '' };
  return { status: 'waiting', reason: `until ${clockTime(first.until)}, for ${first.reason}` };
}
