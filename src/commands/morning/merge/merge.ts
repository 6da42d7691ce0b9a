import { readBacklog } from '../../../backlog/file.ts';
import { readRoadmap } from '../../../backlog/roadmap.ts';
import { undelivered } from '../../../branch/history.ts';
import type { Config } from '../../../config/schema.ts';
import type { Checkout } from '../../../git/checkout.ts';
import { openRunRepository } from '../../../git/layout.ts';
import { LiveBacklog } from '../../../records/live-backlog.ts';
import { type RecordFiles, Records } from '../../../records/records.ts';
import type { Journal } from '../../../state/journal.ts';
import type { OpenRun } from '../open-run.ts';
import { mergeCommit } from './commit.ts';
import { moveCheckout, writeRecordFiles } from './move-checkout.ts';

export interface Merged {
  /** Absent if the run has no commit. */
  commit?: string;
  /** The owner's files that were brought up to date, and that no commit holds. */
  uncommitted: string[];
}

/** Brings a run's work into the branch that is checked out, and its records into the owner's files. */
export async function mergeRun(run: OpenRun, squash: boolean): Promise<Merged> {
  const { checkout, config, journal, repository, records, committer } = run;
  const { state } = journal;
  const planFile = config.loop.plan_file;
  const hasCommits = state.tip !== state.ownerHead;
  if (!hasCommits)
    return state.recordsLeftOut === 'no' ? { uncommitted: [] } : deliverRecords(checkout, config, journal);

  // Only records that passed the checks are committed. A retry that the owner has asked for since is their own edit.
  const commitsRecords = state.recordsLeftOut !== 'yes';
  const files = filesForOwner(checkout, config, journal, records);
  const head = await checkout.head();
  const commit = await mergeCommit(repository, {
    state,
    head,
    planFile,
    squash,
    records,
    files,
    commitsRecords,
    committer,
  });
  const command = ['merge', '--ff-only', '--no-overwrite-ignore', '--no-autostash', commit];
  const written = await moveCheckout(checkout, { head, commit, planFile, files, command });
  journal.emit({ type: 'merged', commit });
  const outside = new Set([...(await checkout.uncommitted()), ...(await checkout.ignored(written))]);
  return { commit, uncommitted: written.filter((path) => outside.has(path)) };
}

/** For a run whose commits the owner has already, or that has none: writes its records into their files. */
export async function deliverRecords(checkout: Checkout, config: Config, journal: Journal): Promise<Merged> {
  const changes = await undelivered(checkout, journal.state, config.loop.plan_file);
  if (changes?.length) journal.emit({ type: 'tasks_changed', changes });
  const records = await Records.read(await openRunRepository(checkout, journal.state.id), journal);
  const uncommitted = writeRecordFiles(checkout.root, filesForOwner(checkout, config, journal, records));
  journal.emit({ type: 'merged', commit: await checkout.head() });
  return { uncommitted };
}

/** The owner's files as they stand now, with the run's outcomes and edits laid over them. */
export function filesForOwner(checkout: Checkout, config: Config, journal: Journal, records: Records): RecordFiles {
  const { root } = checkout;
  const source = { checkout, config, backlog: readBacklog(root, config.loop.plan_file), roadmap: readRoadmap(root) };
  const backlog = new LiveBacklog(source, journal);
  backlog.takeRequests();
  return new Map([...records.edited(), ...backlog.files('owner')]);
}
