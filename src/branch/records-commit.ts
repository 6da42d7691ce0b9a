import type { OpenRun } from './open-run.ts';
import { publish } from './run-branch.ts';
import { recordsMessage } from './trailers.ts';

/** Kelix's own text, as it is to land. */
export interface RecordsToLand {
  /** A commit that holds the records, and those of its paths that are to land. */
  source: string;
  paths: string[];
  /** False if git ignores some of them. */
  complete: boolean;
}

/** Undefined if the tip lacks none of them. */
export async function recordsToLand(run: OpenRun): Promise<RecordsToLand | undefined> {
  const { repository, journal, backlog, records } = run;
  const { tip, recordsLeftOut } = journal.state;
  if (recordsLeftOut !== 'yes') return undefined;
  const source = await records.layOver(tip, new Map([...records.edited(), ...backlog.files('owner')]));
  const changed = await repository.changedPaths(tip, source);
  const paths = await repository.withoutIgnored(tip, changed);
  const complete = paths.length === changed.length;
  if (paths.length) return { source, paths, complete };
  if (complete) journal.emit({ type: 'records_landed', commit: tip, complete });
  return undefined;
}

export async function commitRecords(run: OpenRun, { source, paths, complete }: RecordsToLand, tip: string) {
  const { project, repository, journal, committer, commands } = run;
  const message = recordsMessage(
    { run: journal.state, project: repository.prefix, setting: project.config.git.message, checks: commands },
    complete || paths.includes(project.planFile),
  );
  return committer.commit({ parents: [tip], message, files: await repository.versionsIn(source, paths) });
}

/** By day, after a rewrite has left them out. If they are not green, `kelix merge` brings them uncommitted. */
export async function landRecordsAgain(run: OpenRun): Promise<void> {
  const { journal, trials } = run;
  const { tip } = journal.state;
  const records = await recordsToLand(run);
  if (!records) return;
  const commit = await commitRecords(run, records, tip);
  const trial = await trials.trial(commit, tip, { what: 'the backlog and the notes' });
  if (trial.kind !== 'green') {
    const message = `The backlog and Kelix's notes are off the branch for now, since ${trial.failure.reason}. \`kelix merge\` still brings yours up to date, uncommitted.`;
    return journal.emit({ type: 'warning', message });
  }
  journal.emit({ type: 'records_landed', commit, complete: records.complete });
  await publish(run);
}
