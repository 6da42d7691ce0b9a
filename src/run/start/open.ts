import type { TaskChange } from '../../backlog/overlay.ts';
import type { Checkout } from '../../git/checkout.ts';
import { openRunRepository, processOwner } from '../../git/layout.ts';
import { recordEpisode } from '../../memory/episodes.ts';
import { endTree } from '../../process/tree.ts';
import { scrub } from '../../secrets/secrets.ts';
import { undelivered } from '../../state/branch/history.ts';
import { mergeStateOf } from '../../state/branch/merge-state.ts';
import { type Journal, type Listener, newestRun, newRunId, openJournal, startJournal } from '../../state/journal.ts';
import { storeEdit } from '../../state/records/edits.ts';
import { editsOfRun } from '../../state/records/records.ts';
import { readInbox } from '../../state/requests.ts';
import type { RunState } from '../../state/state.ts';
import type { Settings } from './preflight.ts';
import { recover } from './recover.ts';

/** Cleans up after the last runner, then continues the newest run or starts a new one. */
export async function openRun(
  settings: Settings,
  listener: Listener,
): Promise<{ journal: Journal; continued: boolean }> {
  const { checkout, config, goal, fresh } = settings;
  const { root } = checkout;
  const planFile = config.loop.plan_file;
  await endTree({ mark: processOwner(root) });
  const newest = newestRun(root);
  const last = newest && withEpisodes(settings, openJournal(newest, listener));
  if (!last) return { journal: await startRun(settings, listener), continued: false };

  const mergeState = await mergeStateOf(checkout, last.state, planFile);
  if (!last.state.end) await recover(checkout, last, planFile, mergeState === 'open');
  const isHere = await startedHere(checkout, last.state);
  if (!fresh && mergeState === 'open' && isHere && last.state.goal === (goal && scrub(goal))) {
    await upgradeRun(checkout, last, planFile);
    return { journal: last, continued: true };
  }
  const journal = await startRun(settings, listener);
  const isMergedHere =
    mergeState === 'merged' && (isHere || (await checkout.isAncestor(last.state.tip, journal.state.base)));
  if (isMergedHere) await inheritRecords(checkout, last, journal, planFile);
  return { journal, continued: false };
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

async function startedHere(checkout: Checkout, { baseBranch, ownerHead }: RunState): Promise<boolean> {
  if ((await checkout.branch()) !== baseBranch) return false;
  return baseBranch !== null || checkout.isAncestor(ownerHead, await checkout.head());
}

/** A run that was merged with git alone may have records that never reached the owner. The next run carries them on. */
async function inheritRecords(checkout: Checkout, from: Journal, to: Journal, planFile: string): Promise<void> {
  const corrections = await undelivered(checkout, from.state, planFile);
  if (!corrections) return;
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
}
