import { readBacklog } from '../../backlog/file.ts';
import { readRoadmap } from '../../backlog/roadmap.ts';
import type { OpenRun } from '../../branch/open-run.ts';
import { type Progress, Trials } from '../../branch/trial.ts';
import type { Checker, Slots } from '../../checks/slots.ts';
import { Committer } from '../../git/committer.ts';
import { openRunRepository, processOwner } from '../../git/layout.ts';
import type { Halt } from '../../project/halt.ts';
import type { Project } from '../../project/project.ts';
import { type BacklogSource, LiveBacklog } from '../../records/live-backlog.ts';
import { Records } from '../../records/records.ts';
import { openSandbox, type Protection } from '../../sandbox/sandbox.ts';
import type { Journal } from '../../state/journal.ts';
import { type Executors, openExecutors } from './executors.ts';

interface Request {
  /** The owner's checks. Empty under --no-verify. */
  commands: string[];
  halt: Halt;
  progress: Progress;
  /** A night has both from its preflight. */
  protection?: Protection;
  source?: BacklogSource;
  sharing?: { slots: Slots };
}

export interface TakenUp extends OpenRun {
  /** Opened when first needed, so that a command with nothing to check needs no sandbox and no cluster. */
  executors(): Promise<Executors>;
  check: Checker;
  close(): Promise<void>;
}

/** Makes the parts that every command needs to change a run. */
export async function takeUp(project: Project, journal: Journal, request: Request): Promise<TakenUp> {
  const { root, checkout, config, planFile } = project;
  const { commands, halt, progress } = request;
  const warn = (message: string) => journal.emit({ type: 'warning', message, lasting: true });
  const repository = await openRunRepository(checkout, journal.state.id);
  const source = request.source ?? { ...project, backlog: readBacklog(root, planFile), roadmap: readRoadmap(root) };
  const backlog = new LiveBacklog(source, journal);
  const records = await Records.read(repository, journal);
  const { snapshot } = records;

  const open = async () => {
    const { sandbox } = request.protection ?? (await openSandbox(root, checkout.commonDir, config));
    const wiring = {
      repository,
      sandbox,
      owner: processOwner(root),
      logFolder: journal.folder,
      slots: request.sharing?.slots,
    };
    return openExecutors(project, { ...wiring, run: { snapshot, journal, halt } });
  };
  let opened: Promise<Executors> | undefined;
  const executors = () => {
    opened ??= open();
    return opened;
  };
  const check: Checker = async (job, control) => (await executors()).runChecks(job, control);
  const trials = new Trials({ repository, journal, config, commands, snapshot, check, signal: halt.now, progress });
  const close = async () => (await opened?.catch(() => undefined))?.close();
  const committer = new Committer(repository, warn);
  return { project, journal, repository, records, backlog, committer, trials, commands, executors, check, close };
}

/** At night a trial is one more thing that the run is busy with. */
export const progressIn = ({ emit }: Journal): Progress => ({
  begin: (what) => emit({ type: 'activity', doing: `checking ${what}` }),
  update() {},
  end() {},
});
