import { Halt } from '../../project/halt.ts';
import { Night } from '../../run/night.ts';
import type { Settings, Sharing, Worker } from '../../run/start/preflight.ts';
import { withEpisodes } from '../../run/start/settle.ts';
import { openJournal } from '../../state/journal.ts';
import { recordMetrics } from '../learning/metrics.ts';
import { fetchBase } from './base.ts';
import { conclude, hasOutcome, waitsForBase } from './conclude.ts';
import type { Pass } from './context.ts';
import { backlogFor, type Job, type JobRun, readJobRun } from './job.ts';
import { noteStage } from './standing.ts';
import { startRun } from './start.ts';
import type { AutoTask } from './task.ts';

/** What the runs of one pass have in common, and the worker that this one is for. */
export interface Turn {
  worker: Worker;
  sharing: Sharing;
  /** Only one worker at a time reads the remote or writes to it. */
  inTurn<T>(work: () => Promise<T>): Promise<T>;
}

/** Takes a job through a night of its own, and sends what comes of it. */
export async function work(pass: Pass, one: AutoTask, job: Job, { worker, sharing, inTurn }: Turn): Promise<void> {
  const { tracking } = pass;
  const { root } = pass.settings;
  const { id } = one.task;
  const isWanted = await inTurn(async () => {
    await fetchBase(pass);
    const stage = (await one.conversation?.issue.isWanted()) === false ? 'stopped' : 'working';
    await noteStage(pass, one, { stage });
    return stage === 'working';
  });
  if (!isWanted) return;
  const settingsFor = (wanted: Job): Settings => ({
    ...pass.settings,
    backlog: { ...backlogFor(wanted), encoding: 'utf8' },
    workers: [worker],
    sharing,
  });
  // An error that ends one task's night must not end the others'.
  await Halt.under(pass.halt, async (halt) => {
    const last = readJobRun(root, tracking.of(id)?.run);
    if (last?.job.key !== job.key || waitsForBase(last))
      tracking.note(id, { run: await startRun(pass, { one, job, last, settings: settingsFor(job), halt }) });
    const run = readJobRun(root, tracking.of(id)?.run) as JobRun;
    if (!hasOutcome(pass, run))
      await whileWanted(one, halt, (look) => night(pass, run, { settings: settingsFor(run.job), halt, look }));
    await inTurn(() => conclude(pass, one, { ...run, job: { ...run.job, on: job.on } }));
  });
}

const LOOK_MS = 60_000;

/** Ends the work once its issue is closed, or has lost the label. A forge that does not answer ends nothing. */
async function whileWanted({ conversation }: AutoTask, halt: Halt, work: (look: () => void) => Promise<void>) {
  const stop = (isWanted: boolean) =>
    isWanted || halt.request({ status: 'killed', reason: 'its issue no longer asks for it' }, 'now');
  const look = () => void conversation?.issue.isWanted().then(stop, () => {});
  const timer = setInterval(look, LOOK_MS);
  await work(look).finally(() => clearInterval(timer));
}

async function night(
  { show, tracking }: Pass,
  run: JobRun,
  { settings, halt, look }: { settings: Settings; halt: Halt; look(): void },
): Promise<void> {
  const journal = withEpisodes(
    settings,
    openJournal(run, (event) => show(event, run.state)),
  );
  journal.subscribe((event) => {
    if (event.type === 'agent_called') tracking.spend(event.usage, 0);
    if (event.type === 'iteration_ended' && event.outcome !== 'done') look();
  });
  await new Night(settings, journal, halt).run(run.state.lastIteration > 0);
  recordMetrics(settings.root, run);
}
