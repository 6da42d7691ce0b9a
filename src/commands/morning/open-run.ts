import { errorsIn } from '../../backlog/lint.ts';
import { readStanding } from '../../branch/facts.ts';
import { followBase } from '../../branch/follow-base.ts';
import type { OpenRun } from '../../branch/open-run.ts';
import { readOwner } from '../../branch/owner.ts';
import { landRecordsAgain } from '../../branch/records-commit.ts';
import { publish, takeInMove } from '../../branch/run-branch.ts';
import type { Runs } from '../../branch/runs.ts';
import type { Standing } from '../../branch/standing.ts';
import type { Progress } from '../../branch/trial.ts';
import { removeWorktrees } from '../../git/layout.ts';
import type { Halt } from '../../project/halt.ts';
import { withLock } from '../../project/lock.ts';
import type { Project } from '../../project/project.ts';
import { continueJournal } from '../../run/start/open.ts';
import { settleRuns } from '../../run/start/settle.ts';
import { takeUp } from '../../run/start/take-up.ts';
import type { Journal, Listener, RunRecord } from '../../state/journal.ts';
import { KelixError } from '../../util/errors.ts';
import { learnOfMerges } from './pr/merges.ts';

/** How a command tells the owner what it does, and learns that they want it to stop. */
export interface Terminal {
  /** For a thing that it has changed. */
  done(text: string): void;
  tell(text: string): void;
  warn(text: string): void;
  /** True without a terminal, where nobody can be asked. */
  confirm(question: string): Promise<boolean>;
  /** Shows a run's events. */
  show: Listener;
  progress: Progress;
  halt: Halt;
}

/** The start of every command that changes a run or its branch. */
export const withRuns = <T>(
  project: Project,
  command: string,
  listener: Listener,
  work: (runs: Runs, nameRun: (runId: string) => void) => Promise<T>,
): Promise<T> =>
  withLock(project.root, command, async (nameRun) =>
    work(await learnOfMerges(await settleRuns(project, listener), listener), nameRun),
  );

export async function requireOpen(runs: Runs, record: RunRecord, { show }: Terminal): Promise<Journal> {
  const { run } = await runs.standingOf(record);
  if (run !== 'open') throw new KelixError(`run ${record.state.id} is ${run} already, so none of its work is open.`, 1);
  return continueJournal(runs, record, show);
}

/** Gives `work` a run that is up to date with what the owner has done to its branch. */
export async function withOpenRun<T>(
  project: Project,
  journal: Journal,
  { halt, progress, verify = true }: Pick<Terminal, 'halt' | 'progress'> & { verify?: boolean },
  work: (run: OpenRun) => Promise<T>,
): Promise<T> {
  const clear = () => removeWorktrees(project.root, journal.state.id);
  await clear();
  const run = await takeUp(project, journal, {
    halt,
    progress,
    commands: verify ? project.config.verify.commands : [],
  });
  try {
    await takeInMove(run);
    await publish(run);
    return await work(run);
  } finally {
    await run.close();
    await clear();
  }
}

export const standingNow = async ({ project, journal }: OpenRun): Promise<Standing> =>
  readStanding(project, journal.state, await readOwner(project.checkout), 'open');

/** Does something that may replace the run's commits. If the records were on the branch, they are afterwards too. */
export async function keepingRecords<T>(
  run: OpenRun,
  work: () => Promise<T>,
  hadRecords = run.journal.state.recordsLeftOut !== 'yes',
): Promise<T> {
  const result = await work();
  // An unfinished merge, say, may have left markers in the owner's backlog.
  if (hadRecords && errorsIn(run.backlog.current).length === 0) await landRecordsAgain(run);
  return result;
}

/** What is still open goes onto the base, if that has some of the run's work or was rewritten. */
export const followBaseByDay = (run: OpenRun, standing: Standing): Promise<boolean> =>
  keepingRecords(run, () => followBase(run, standing));
