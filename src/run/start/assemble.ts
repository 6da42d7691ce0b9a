import { Tripwire } from '../../branch/tripwire.ts';
import type { Spending } from '../../call/budget.ts';
import { AgentCalls } from '../../call/call.ts';
import { Baseline } from '../../gate/baseline.ts';
import { Gate } from '../../gate/gate.ts';
import type { Halt } from '../../project/halt.ts';
import { Queue } from '../../queue/queue.ts';
import { Briefing } from '../briefing.ts';
import { Distiller } from '../end/distil.ts';
import { HandIn } from '../hand-in.ts';
import { Iterations } from '../iteration.ts';
import { Primer } from '../prime/primer.ts';
import { Study } from '../prime/study.ts';
import { Schedule } from '../schedule.ts';
import { WorkerLoop } from '../worker-loop.ts';
import type { Settings } from './preflight.ts';
import type { TakenUp } from './take-up.ts';

/** Makes the parts of one night, each with only those that it uses, from the bottom of the layout up. */
export async function assemble(settings: Settings, run: TakenUp, halt: Halt, spending: Spending) {
  const { config, prompts, goal, protection } = settings;
  const { repository, journal, backlog, records } = run;
  const tripwire = protection.sandbox ? undefined : await Tripwire.set(repository, journal.state);
  const { workspace, runAgent } = await run.executors();
  const calls = new AgentCalls({ runAgent, repository, config, spending, halt, emit: journal.emit });
  const baseline = new Baseline(run, halt);
  const gate = new Gate({ run, baseline, calls, halt, reviewPrompt: prompts.review });
  const queue = new Queue({ gate, run, signal: halt.now, parallel: config.verify.parallel });

  const study = new Study({ settings, repository, journal, backlog, records, calls, halt });
  const primer = settings.prime ? new Primer({ settings, repository, journal, backlog, study, halt }) : undefined;
  const briefing = new Briefing({ settings, repository, journal, backlog, records });
  const handIn = new HandIn({ config, repository, journal, backlog, queue, tripwire, reviewers: settings.reviewers });
  const iterations = new Iterations({ settings, backlog, repository, journal, halt, briefing, calls, primer, handIn });
  const schedule = new Schedule(backlog, goal, journal.state.lastIteration);
  const forLoops = {
    settings,
    journal,
    halt,
    spending,
    backlog,
    schedule,
    iterations,
    queue,
    baseline,
    primer,
    tripwire,
  };
  return {
    run,
    workspace,
    schedule,
    queue,
    baseline,
    tripwire,
    primer,
    loops: settings.workers.map((worker) => new WorkerLoop(forLoops, worker)),
    distiller: new Distiller({ settings, repository, journal, backlog, records, calls }),
  };
}

export type NightParts = Awaited<ReturnType<typeof assemble>>;
