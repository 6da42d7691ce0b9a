import type { Task } from '../backlog/task.ts';
import { isDropped, keyOf } from '../backlog/task.ts';
import { keysOf } from '../branch/own-commits.ts';
import { isOpen } from '../branch/standing.ts';
import type { Checkout } from '../git/checkout.ts';
import type { Check, EventOf, IterationEnded, Proof } from '../state/events.ts';
import { eventsOf } from '../state/events.ts';
import type { Total } from '../state/ledger.ts';
import { count, duration, shellQuote } from '../util/text.ts';
import { byProof, proofOf, standingLandings } from './proof.ts';
import { spendByTask } from './summary.ts';
import { byVerdict, type Judged, judgedWork } from './verdicts.ts';
import type { View } from './view.ts';

/** What a run did about one task. */
export interface TaskStory {
  key: string;
  id: string;
  title: string;
  /** `dropped` was done, but the owner has since taken it off the branch or deleted that. */
  status: 'done' | 'blocked' | 'held' | 'open' | 'dropped';
  /** Set if it is done. */
  proof?: Proof;
  /** Set if it is done, and not merged. */
  judged?: Judged;
  diagnosis?: string;
  details?: string;
  /** The owner's answers to its questions, and the revisions that were asked for. */
  answers?: string[];
  /** Those that drop it and revise it. */
  commands?: string[];
  iterations: EventOf<'iteration_ended'>[];
  spend?: Total;
}

/** Work to read first, then unfinished and unproven work, and otherwise in the order in which the run took them up. */
export function storiesOf(view: View): TaskStory[] {
  const landed = standingLandings(view.run);
  const held = new Set(view.holds.flatMap(({ tasks }) => tasks.map(keyOf)));
  const work = new Map(judgedWork(view).map((one) => [one.key, one]));
  return storiesInOrder(view)
    .map((story): TaskStory => {
      if (story.status === 'done') return { ...story, proof: proofOf(story.key, landed, view.backlog) };
      return held.has(story.key) ? { ...story, status: 'held' } : story;
    })
    .map((story) => ({ ...story, ...aboutTask(view, story), judged: work.get(story.key) }))
    .sort(
      (a, b) =>
        Number(a.status === 'dropped') - Number(b.status === 'dropped') ||
        byVerdict(a.judged, b.judged) ||
        byProof(a.proof, b.proof),
    );
}

function aboutTask({ run, backlog, runFlag }: View, { key, id, status }: TaskStory): Partial<TaskStory> {
  const { notes } = backlog.tasks.find((task) => keyOf(task) === key) ?? {};
  const changes = eventsOf(run?.events ?? [], 'tasks_changed').flatMap((event) => event.changes);
  const answers = changes.flatMap((change) => (change.kind === 'reopened' && change.key === key && change.note) || []);
  const task = shellQuote(id);
  const isUnmerged = [...(run?.state.landings ?? [])].some(
    ([at, one]) => run && isOpen(run.standing, at) && keysOf({ landing: one }).includes(key),
  );
  const isDecidable = status === 'done' && isUnmerged && !run?.state.goal;
  return {
    details: run?.state.goal ?? notes?.details,
    answers: [...answers, ...(notes?.revise?.split('\n\n') ?? [])],
    commands: isDecidable ? [`kelix drop ${task}${runFlag}`, `kelix retry ${task}${runFlag} --note "…"`] : [],
  };
}

function storiesInOrder({ run, backlog }: View): TaskStory[] {
  if (!run) return [];
  const { events, state, standing } = run;
  const undone = new Set(
    run.standing.isUndelivered ? backlog.tasks.filter(({ status }) => status !== 'done').map(keyOf) : [],
  );
  // A commit that the owner picked outlasts its run.
  const kept = new Set(backlog.tasks.filter(({ status }) => status === 'done').map(keyOf));
  const dropped = new Set(backlog.tasks.filter(isDropped).map(keyOf));
  const spend = spendByTask(events);
  const stories = new Map<string, TaskStory>();
  for (const ended of eventsOf(events, 'iteration_ended')) {
    const { id, title, key } = ended.task;
    const outcome = state.outcomes.ended.get(key);
    const isMet = state.goal !== undefined && state.end?.status === 'completed';
    const otherwise = isMet ? 'done' : 'open';
    const diagnosis = outcome?.kind === 'blocked' ? outcome.diagnosis : undefined;
    const story = stories.get(key) ?? {
      key,
      id,
      title,
      status: outcome && outcome.kind !== 'unticked' ? outcome.kind : otherwise,
      diagnosis,
      iterations: [],
      spend: spend.get(key),
    };
    story.iterations.push(ended);
    stories.set(key, story);
  }
  const isGone = (key: string, { status, iterations }: TaskStory) =>
    (standing.run === 'discarded' && !kept.has(key) && iterations.some(({ commit }) => commit)) ||
    dropped.has(key) ||
    (undone.has(key) && status !== 'blocked' && run.standing.dropped.includes(iterations.at(-1)?.iteration ?? 0));
  return [...stories].map(([key, story]) => (isGone(key, story) ? { ...story, status: 'dropped' } : story));
}

/** The tasks that the run has not come to. */
export function untouched({ backlog }: View, stories: TaskStory[]): Task[] {
  const touched = new Set(stories.map(({ key }) => key));
  return backlog.tasks.filter(
    (task) => (task.status === 'ready' || task.status === 'proposed') && !touched.has(keyOf(task)),
  );
}

/** "3 tasks done, 1 blocked" */
export function headline(stories: TaskStory[]): string {
  const having = (status: string) => stories.filter((story) => story.status === status).length;
  return [
    `${count(having('done'), 'task')} done`,
    having('blocked') && `${having('blocked')} blocked`,
    having('held') && `${having('held')} held`,
    having('open') && `${having('open')} unfinished`,
    having('dropped') && `${having('dropped')} dropped from the branch`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** Without the word on harmless survivors, which the page shows at their lines. */
export const remarksOf = ({ remarks }: IterationEnded): string | undefined =>
  remarks?.replace(/^\W*HARMLESS[*` ]*:.*\n?/gim, '').trim();

export const describeCheck = (check: Check): string => `${resultOf(check)} in ${duration(check.durationMs)}`;

function resultOf({ exitCode, timedOut, flaky, knownFailures }: Check): string {
  if (timedOut) return 'timed out';
  if (knownFailures) return `passed but for ${count(knownFailures, 'known failure')}`;
  if (exitCode) return `failed with exit ${exitCode}`;
  return flaky ? 'passed on a retry' : 'passed';
}

/** Gives an iteration without its attempt, if `kelix clean` has removed that. */
export async function keptAttempts(checkout: Checkout): Promise<<T extends IterationEnded>(ended: T) => T> {
  const refs = new Set(await checkout.refs('refs/kelix/attempts'));
  return (ended) => (refs.has(ended.attempt?.ref ?? '') ? ended : { ...ended, attempt: undefined });
}
