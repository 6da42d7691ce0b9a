import type { TaskChange } from '../../backlog/overlay.ts';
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
  const withRecords = await lastWithRecords(runs, last);
  const isKept = async (run: RunRecord) =>
    run.state.goal === last?.state.goal &&
    (await runs.startedHere(run.state)) &&
    (await runs.standingOf(run)).run !== 'discarded';
  const kept = last && !settings.fresh ? await runs.find(isKept) : undefined;
  const withWork = kept && (await runs.standingOf(kept)).run === 'merged' ? kept : undefined;
  const standing = last && (await runs.standingOf(last));
  const { filed = [], ended } = withRecords?.state.outcomes ?? {};
  const changes: TaskChange[] = [
    ...filed.map((task) => ({ kind: 'filed' as const, task })),
    ...(ended?.values() ?? []),
    ...(withRecords ? (await runs.standingOf(withRecords)).changes : []),
    ...(standing?.run === 'discarded' ? standing.changes : []),
    ...[...new Set([withRecords, withWork])]
      .flatMap((run) => (run ? readInbox(run.folder) : []))
      .map((one) => one.change),
  ];
  return (folder) => {
    const events: RunEvent[] = withWork ? workOf(withWork, folder) : [];
    if (changes.length) events.push({ type: 'tasks_changed', changes });
    const records = withRecords && copied([...withRecords.state.records.values()], withRecords.folder, folder);
    return records ? [...events, { type: 'records_changed', why: 'inherited', records }] : events;
  };
}

async function lastWithRecords(runs: Runs, last: RunRecord | undefined): Promise<RunRecord | undefined> {
  for (const run of new Set([await runs.find(() => true), last])) {
    if (!run) continue;
    const { run: standing, hasRecords } = await runs.standingOf(run);
    if (standing !== 'merged' || !hasRecords) continue;
    if ((await runs.startedHere(run.state)) || (await runs.project.checkout.isAncestor(run.state.tip, 'HEAD')))
      return run;
  }
  return undefined;
}

function workOf({ state, folder: from }: RunRecord, folder: string): RunEvent[] {
  const own = (attempt: Attempt) => ({ ...attempt, records: attempt.records && copied(attempt.records, from, folder) });
  const tasks = [...state.work]
    .filter(([, { carry, refused }]) => carry || refused)
    .map(([key, { carry, refused, failures, answer }]) => ({
      key,
      failures,
      answer,
      carry: carry && own(carry),
      refused: refused && { ...refused, attempt: own(refused.attempt) },
    }));
  const holds = [...state.holds.values()].map((hold) => ({ ...hold, attempt: own(hold.attempt) }));
  return tasks.length + holds.length ? [{ type: 'work_inherited', tasks, holds }] : [];
}

const copied = (edits: RecordEdit[], from: string, to: string) =>
  edits.map((edit) => storeEdit(to, loadEdit(from, edit)));
