import type { TaskChange } from '../../backlog/overlay.ts';
import type { Owner } from '../../branch/owner.ts';
import type { Runs } from '../../branch/runs.ts';
import { readInbox } from '../../project/requests.ts';
import { loadEdit, storeEdit } from '../../records/edits.ts';
import type { Attempt, RecordEdit, RunEvent } from '../../state/events.ts';
import type { RunRecord } from '../../state/journal.ts';
import type { Settings } from './preflight.ts';

/** The first events of a new run, given its folder. */
type Inheritance = (folder: string) => RunEvent[];

/**
 * What a new run takes over: the records that never reached the owner's files, as after a merge with git alone, and
 * the attempts on tasks that are still open. `last` is the newest run toward the same goal.
 */
export async function inherit(settings: Settings, runs: Runs, last: RunRecord | undefined): Promise<Inheritance> {
  const { changes, withRecords, merged } = await inheritedBy(runs, last);
  const withWork = settings.fresh ? undefined : merged;
  return (folder) => {
    const events: RunEvent[] = withWork ? workOf(withWork, runs.owner, folder) : [];
    if (changes.length) events.push({ type: 'tasks_changed', changes });
    const records = withRecords && copied([...withRecords.state.records.values()], withRecords.folder, folder);
    return records ? [...events, { type: 'records_changed', why: 'inherited', records }] : events;
  };
}

/** What a discarded run had inherited is not discarded with it, and neither is a task of it that the base has. */
export async function inheritedBy(runs: Runs, last: RunRecord | undefined) {
  const ofDiscarded: TaskChange[] = [];
  const isKept = async (run: RunRecord) => {
    if (run.state.goal !== last?.state.goal || !(await runs.startedHere(run.state))) return false;
    const standing = await runs.standingOf(run);
    if (standing.run === 'discarded') ofDiscarded.unshift(...standing.changes, ...requestsTo(run));
    return standing.run !== 'discarded';
  };
  const kept = last && (await runs.find(isKept));
  const merged = kept && (await runs.standingOf(kept)).run === 'merged' ? kept : undefined;
  const withRecords = await lastWithRecords(runs, kept);
  const { filed = [], ended } = withRecords?.state.outcomes ?? {};
  const requests = [...new Set([withRecords, merged])].flatMap((run) => (run ? requestsTo(run) : []));
  const changes: TaskChange[] = [
    ...filed.map((task) => ({ kind: 'filed' as const, task })),
    ...(ended?.values() ?? []),
    ...(withRecords ? (await runs.standingOf(withRecords)).changes : []),
    ...requests,
    ...ofDiscarded,
  ];
  return { changes, withRecords, merged };
}

const requestsTo = ({ folder }: RunRecord): TaskChange[] => readInbox(folder).map(({ change }) => change);

async function lastWithRecords(runs: Runs, last: RunRecord | undefined): Promise<RunRecord | undefined> {
  for (const run of new Set([await runs.find(() => true), last])) {
    if (!run) continue;
    const { run: standing, isUndelivered } = await runs.standingOf(run);
    if (standing !== 'merged' || !isUndelivered) continue;
    if ((await runs.startedHere(run.state)) || (await runs.project.checkout.isAncestor(run.state.tip, 'HEAD')))
      return run;
  }
  return undefined;
}

/** `clean --force` may have removed some of it. */
function workOf({ state, folder: from }: RunRecord, { refs }: Owner, folder: string): RunEvent[] {
  const own = (attempt: Attempt | undefined): Attempt | undefined => {
    if (!attempt || (attempt.ref && !refs.has(attempt.ref))) return undefined;
    const run = attempt.ref ? undefined : (attempt.run ?? state.id);
    return { ...attempt, run, records: copied(attempt.records ?? [], from, folder) };
  };
  const withOwn = <T extends { attempt: Attempt }>(one: T | undefined) => {
    const attempt = own(one?.attempt);
    return one && attempt && { ...one, attempt };
  };
  const tasks = [...state.work]
    .map(([key, { carry, refused, failures, answer }]) => ({
      key,
      failures,
      answer,
      carry: own(carry),
      refused: withOwn(refused),
    }))
    .filter(({ carry, refused }) => carry || refused);
  const holds = [...state.holds.values()].flatMap((hold) => withOwn(hold) ?? []);
  return tasks.length + holds.length ? [{ type: 'work_inherited', tasks, holds }] : [];
}

const copied = (edits: RecordEdit[], from: string, to: string) =>
  edits.map((edit) => storeEdit(to, loadEdit(from, edit)));
