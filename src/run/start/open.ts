import type { TaskChange } from '../../backlog/overlay.ts';
import { undelivered } from '../../branch/history.ts';
import { mergeStateOf } from '../../branch/merge-state.ts';
import { Runs } from '../../branch/runs.ts';
import type { Checkout } from '../../git/checkout.ts';
import { openRunRepository, processOwner } from '../../git/layout.ts';
import { recordEpisode } from '../../memory/episodes.ts';
import { endTree } from '../../process/tree.ts';
import { readInbox } from '../../project/requests.ts';
import { storeEdit } from '../../records/edits.ts';
import { editsOfRun } from '../../records/records.ts';
import { scrub } from '../../secrets/secrets.ts';
import {
  allRuns,
  type Journal,
  type Listener,
  newestRun,
  newRunId,
  openJournal,
  startJournal,
} from '../../state/journal.ts';
import { KelixError } from '../../util/errors.ts';
import type { Settings } from './preflight.ts';
import { recover } from './recover.ts';

/** Cleans up after the last runner, then continues this branch's run toward the same goal, or starts a new one. */
export async function openRun(
  settings: Settings,
  listener: Listener,
): Promise<{ journal: Journal; continued: boolean }> {
  const { checkout, config, goal, fresh, runId } = settings;
  const planFile = config.loop.plan_file;
  const runs = await Runs.of(checkout, planFile);
  await recoverRuns(settings, listener);
  const record = runId ? runs.named(runId) : await runs.lastFor(goal && scrub(goal));
  const isOpen = record && (await mergeStateOf(checkout, record.state, planFile)) === 'open';
  if (record && isOpen && !fresh && (await runs.startedHere(record.state))) {
    const journal = withEpisodes(settings, openJournal(record, listener));
    await upgradeRun(checkout, journal, planFile);
    return { journal, continued: true };
  }
  if (runId)
    throw new KelixError(
      `run ${runId} is not open, or started from another branch. \`kelix status\` lists the open ones.`,
    );
  const earlier = [newestRun(checkout.root), record].filter((run) => run !== undefined);
  const journal = await startRun(settings, listener);
  for (const run of earlier) {
    const isHere =
      (await runs.startedHere(run.state)) || (await checkout.isAncestor(run.state.tip, journal.state.base));
    if (isHere && (await inheritRecords(checkout, run, journal, planFile))) break;
  }
  return { journal, continued: false };
}

/** The run of a runner that died need not be the newest. */
async function recoverRuns(settings: Settings, listener: Listener): Promise<void> {
  const { checkout, config } = settings;
  const planFile = config.loop.plan_file;
  await endTree({ mark: processOwner(checkout.root) });
  for (const run of allRuns(checkout.root)) {
    if (run.state.end) continue;
    const isOpen = (await mergeStateOf(checkout, run.state, planFile)) === 'open';
    await recover(checkout, withEpisodes(settings, openJournal(run, listener)), planFile, isOpen);
  }
}

/** Moves the notes and skills of a run of format 1 from its branch into its records. The branch stays as it is. */
export async function upgradeRun(checkout: Checkout, journal: Journal, planFile: string): Promise<void> {
  if (journal.state.format1Snapshot === undefined) return;
  const edits = await editsOfRun(await openRunRepository(checkout, journal.state.id), journal, planFile);
  journal.emit({
    type: 'records_changed',
    why: 'upgraded',
    records: edits.map((edit) => storeEdit(journal.folder, edit)),
  });
}

async function startRun(settings: Settings, listener: Listener): Promise<Journal> {
  const { checkout, config, goal } = settings;
  const id = newRunId(checkout.root);
  const branch = `${config.git.branch_prefix}run-${id}`;
  const [base, baseBranch] = [await checkout.head(), await checkout.branch()];
  return withEpisodes(
    settings,
    startJournal(checkout.root, { type: 'run_started', id, branch, base, baseBranch, goal }, listener),
  );
}

function withEpisodes({ checkout, config }: Settings, journal: Journal): Journal {
  if (config.memory.enabled)
    journal.subscribe(
      (event) => event.type === 'iteration_ended' && recordEpisode(checkout.root, journal.state.id, event),
    );
  return journal;
}

/** A run that was merged with git alone may have records that never reached the owner. The next run carries them on. */
async function inheritRecords(
  checkout: Checkout,
  from: Pick<Journal, 'state' | 'folder'>,
  to: Journal,
  planFile: string,
): Promise<boolean> {
  if ((await mergeStateOf(checkout, from.state, planFile)) !== 'merged') return false;
  const corrections = await undelivered(checkout, from.state, planFile);
  if (!corrections) return false;
  const { filed, ended } = from.state.outcomes;
  const changes: TaskChange[] = [
    ...filed.map((task) => ({ kind: 'filed' as const, task })),
    ...ended.values(),
    ...corrections,
    ...readInbox(from.folder).map(({ change }) => change),
  ];
  const edits = await editsOfRun(checkout, from, planFile);
  to.emit({ type: 'tasks_changed', changes });
  to.emit({ type: 'records_changed', why: 'inherited', records: edits.map((edit) => storeEdit(to.folder, edit)) });
  return true;
}
