import type { Runs } from '../../branch/runs.ts';
import { markDropped } from '../../memory/episodes.ts';
import { scrub } from '../../secrets/secrets.ts';
import {
  type Journal,
  type Listener,
  newRunId,
  openJournal,
  type RunRecord,
  startJournal,
} from '../../state/journal.ts';
import { KelixError } from '../../util/errors.ts';
import { inherit } from './inherit.ts';
import type { Settings } from './preflight.ts';
import { withEpisodes } from './settle.ts';

/** Continues this branch's run toward the same goal, or starts a new one. */
export async function openRun(
  settings: Settings,
  runs: Runs,
  listener: Listener,
): Promise<{ journal: Journal; continued: boolean }> {
  const { root, checkout, config, goal, fresh, runId } = settings;
  const record = await (runId ? runs.named(runId) : runs.lastFor(goal && scrub(goal)));
  const standing = record && (await runs.standingOf(record));
  // The owner may have thrown work away with git alone.
  if (record && standing?.dropped.length) markDropped(root, record.state.id, standing.dropped);
  if (record && standing?.run === 'open' && !fresh && (await runs.startedHere(record.state)))
    return { journal: withEpisodes(settings, await continueJournal(runs, record, listener)), continued: true };
  if (runId)
    throw new KelixError(
      `run ${runId} is not open, or started from another branch. \`kelix status\` lists the open ones.`,
    );
  const inheritance = await inherit(settings, runs, record);
  const id = newRunId(root);
  const branch = `${config.git.branch_prefix}run-${id}`;
  const [base, baseBranch] = [await checkout.head(), runs.owner.branch];
  const journal = startJournal(
    root,
    { type: 'run_started', id, branch, base, baseBranch, goal },
    inheritance,
    listener,
  );
  return { journal: withEpisodes(settings, journal), continued: false };
}

/** If the branch that the run started from is gone, this one takes its place. */
export async function continueJournal(runs: Runs, record: RunRecord, listener: Listener): Promise<Journal> {
  const journal = openJournal(record, listener);
  const { branch, baseBranch } = record.state;
  if (baseBranch !== runs.owner.branch && (await runs.startedHere(record.state)))
    journal.emit({ type: 'renamed', branch, baseBranch: runs.owner.branch });
  return journal;
}
