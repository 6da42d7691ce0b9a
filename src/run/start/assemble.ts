import { committerFor, RunBranch } from '../../branch/run-branch.ts';
import { Tripwire } from '../../branch/tripwire.ts';
import type { Spending } from '../../call/budget.ts';
import { AgentCalls } from '../../call/call.ts';
import { Workspace } from '../../checks/workspace.ts';
import { Gate } from '../../gate/gate.ts';
import { openRunRepository, processOwner } from '../../git/layout.ts';
import type { Halt } from '../../project/halt.ts';
import { Queue } from '../../queue/queue.ts';
import { LiveBacklog } from '../../records/live-backlog.ts';
import { Records } from '../../records/records.ts';
import type { Journal } from '../../state/journal.ts';
import { Briefing } from '../briefing.ts';
import { Distiller } from '../end/distil.ts';
import { RecordsCommit } from '../end/records-commit.ts';
import { HandIn } from '../hand-in.ts';
import { Iterations } from '../iteration.ts';
import { Primer } from '../prime/primer.ts';
import { Study } from '../prime/study.ts';
import { Schedule } from '../schedule.ts';
import { WorkerLoop } from '../worker-loop.ts';
import { openExecutors } from './executors.ts';
import type { Settings } from './preflight.ts';

/** Makes the parts of one night, each with only those that it uses, from the bottom of the layout up. */
export async function assemble(settings: Settings, journal: Journal, halt: Halt, spending: Spending) {
  const { checkout, config, commands, prompts, goal } = settings;
  const { root } = checkout;
  const { sandbox } = settings.protection;
  const repository = await openRunRepository(checkout, journal.state.id);
  const backlog = new LiveBacklog(settings, journal);
  const records = await Records.read(repository, journal);

  const tripwire = sandbox ? undefined : await Tripwire.set(repository, journal.state);

  const workspace = await Workspace.open(repository, { config, sandbox, owner: processOwner(root) }, journal.folder);
  const executors = await openExecutors({ workspace, snapshot: records.snapshot, journal, halt });
  const calls = new AgentCalls({
    runAgent: executors.runAgent,
    repository,
    config,
    spending,
    halt,
    emit: journal.emit,
  });

  const committer = committerFor(repository, journal);
  const branch = new RunBranch({ repository, journal, planFile: config.loop.plan_file, committer });
  const gate = new Gate({
    workspace,
    checker: executors.runChecks,
    committer,
    journal,
    backlog,
    records,
    calls,
    halt,
    config,
    commands,
    reviewPrompt: prompts.review,
  });
  const queue = new Queue({ gate, branch, journal, records, signal: halt.now, parallel: config.verify.parallel });

  const study = new Study({ settings, repository, journal, backlog, records, calls, halt });
  const primer = settings.prime ? new Primer({ settings, repository, journal, backlog, study, halt }) : undefined;
  const briefing = new Briefing({ settings, repository, journal, backlog, records });
  const handIn = new HandIn({ config, repository, journal, backlog, queue, tripwire, reviewers: settings.reviewers });
  const iterations = new Iterations({ settings, backlog, repository, journal, halt, briefing, calls, primer, handIn });
  const schedule = new Schedule(backlog, goal, journal.state.lastIteration);
  const forLoops = { settings, journal, halt, spending, backlog, schedule, iterations, queue, gate, primer, tripwire };
  return {
    executors,
    backlog,
    schedule,
    queue,
    gate,
    tripwire,
    primer,
    loops: settings.workers.map((worker) => new WorkerLoop(forLoops, worker)),
    distiller: new Distiller({ settings, repository, journal, backlog, records, calls }),
    recordsCommit: new RecordsCommit({ repository, journal, backlog, records, queue }),
  };
}

export type NightParts = Awaited<ReturnType<typeof assemble>>;
