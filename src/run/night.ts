import { describeFinding, isError, structureFindings } from '../backlog/lint.ts';
import { keyOf } from '../backlog/task.ts';
import { takeInBase } from '../branch/follow-base.ts';
import { finishedInHistory } from '../branch/history.ts';
import { BranchDeleted, takeInMove } from '../branch/run-branch.ts';
import { Spending } from '../call/budget.ts';
import { inBrief } from '../checks/causes.ts';
import { openRunRepository, removeWorktrees } from '../git/layout.ts';
import type { Halt } from '../project/halt.ts';
import type { End } from '../state/events.ts';
import type { Journal } from '../state/journal.ts';
import { hasCode } from '../state/state.ts';
import { isDiskFull, KelixError, messageOf } from '../util/errors.ts';
import { count } from '../util/text.ts';
import { conclude, finished } from './decide.ts';
import { landRecords } from './end/records-commit.ts';
import { assemble, type NightParts } from './start/assemble.ts';
import type { Settings } from './start/preflight.ts';
import { closeOpenIterations } from './start/recover.ts';
import { progressIn, type TakenUp, takeUp } from './start/take-up.ts';

/** One night of a run: N workers and one queue. It prints nothing; all that happens is an event in the journal. */
export class Night {
  readonly #settings: Settings;
  readonly #journal: Journal;
  readonly #halt: Halt;
  readonly #spending: Spending;

  constructor(settings: Settings, journal: Journal, halt: Halt) {
    this.#settings = settings;
    this.#journal = journal;
    this.#halt = halt;
    this.#spending = settings.sharing?.spending ?? new Spending(settings.budget);
  }

  async run(continued: boolean): Promise<End> {
    const journal = this.#journal;
    const { checkout, config, maxIterations, commands, protection, notices } = this.#settings;
    const workers = this.#settings.workers.map(({ id, role, agents }) => ({
      id,
      role: role?.name,
      adapter: agents[0].label,
    }));
    journal.emit({ type: 'session_started', workers, maxIterations, commands, continued });
    // Where nothing runs here, it is the workers' sandboxes that count, and they tell of those.
    if (protection.warning && !config.cluster.agents && !journal.state.isAuto)
      journal.emit({ type: 'warning', message: protection.warning, lasting: true });
    for (const message of notices) journal.emit({ type: 'warning', message });
    const watch = setInterval(() => this.#watch(), 200);
    const end = await this.#start()
      .catch(endFor)
      .finally(() => clearInterval(watch));
    if (journal.state.open.size)
      await closeOpenIterations(await openRunRepository(checkout, journal.state.id), journal, config.loop.plan_file);
    journal.emit({ type: 'session_ended', ...end });
    await removeWorktrees(checkout.root, journal.state.id);
    return end;
  }

  #watch(): void {
    this.#halt.obeyKillSwitch(this.#settings.checkout.root);
    const { late } = this.#spending;
    if (late) this.#halt.request(late, 'now');
  }

  async #start(): Promise<End> {
    const { checkout, maxIterations } = this.#settings;
    this.#halt.obeyKillSwitch(checkout.root);
    const refused = this.#halt.end ?? checkBacklog(this.#settings, this.#journal);
    if (refused) return refused;
    this.#journal.emit({ type: 'activity', doing: 'taking in your commits and files' });
    await removeWorktrees(checkout.root, this.#journal.state.id);
    const run = await takeUp(this.#settings, this.#journal, {
      ...this.#settings,
      source: this.#settings,
      halt: this.#halt,
      progress: progressIn(this.#journal),
    });
    let parts: NightParts | undefined;
    try {
      parts = await assemble(this.#settings, run, this.#halt, this.#spending);
      // What `kelix auto` sends is the task's work alone, on the remote's base.
      if (this.#journal.state.isAuto) return await this.#work(parts);
      await takeInMove(run);
      await takeInBase(run);
      await parts.queue.takeInOwner();
      await run.backlog.refresh(await checkout.branch());
      await this.#tickFromHistory(run);
      return await (maxIterations ? this.#workAndRecord(parts) : this.#primeOnly(parts));
    } finally {
      await parts?.queue.close();
      await run.close();
    }
  }

  async #tickFromHistory({ backlog }: TakenUp): Promise<void> {
    const open = new Set(backlog.current.tasks.filter(({ status }) => status !== 'done').map(keyOf));
    const isRevised = (key: string) => this.#journal.state.outcomes.ended.get(key)?.kind === 'unticked';
    const changes = (await finishedInHistory(this.#settings.checkout, backlog.current)).filter(
      ({ key }) => open.has(key) && !isRevised(key),
    );
    if (changes.length) this.#journal.emit({ type: 'tasks_changed', changes });
  }

  async #primeOnly({ primer }: Pick<NightParts, 'primer'>): Promise<End> {
    for (const worker of this.#settings.workers) await primer?.ready(worker);
    const reason = 'it was only primed. `kelix run --prime` goes on from here';
    return this.#halt.end ?? { status: 'max_iterations', reason };
  }

  async #workAndRecord(parts: NightParts): Promise<End> {
    const halt = this.#halt;
    const end = await this.#work(parts);
    if (halt.now.aborted) return end;
    const endedWell =
      ['completed', 'max_iterations', 'blocked'].includes(end.status) && !halt.end && !this.#spending.end;
    if (endedWell) await parts.distiller.distil();
    await landRecords(parts.run, parts.queue);
    await parts.tripwire?.check();
    return end;
  }

  async #work({ schedule, baseline, workspace, loops }: NightParts): Promise<End> {
    const { state } = this.#journal;
    const halt = this.#halt;
    if (schedule.open.length) await this.#checkTip(baseline);
    if (schedule.open.length && !state.isAuto) await baseline.runCanary(workspace);
    const stopAll = (error: unknown) => {
      halt.request(endFor(error), 'now');
      return endFor(error);
    };
    const ends = await Promise.all(loops.map((loop) => loop.run().catch(stopAll)));
    const end = conclude(ends, halt.end, schedule.open.length ? undefined : finished(schedule.unfinished));
    if (!hasCode(state) || this.#settings.commands.length === 0) return end;
    // The owner's commits may have come in since the last check.
    if (!state.health && !halt.now.aborted) await this.#checkTip(baseline);
    if (end.status !== 'completed' || state.health?.ok) return end;
    const reason = 'no task is left, but the checks fail on the run branch. Add a task that fixes them';
    return halt.end ?? { status: 'blocked', reason };
  }

  async #checkTip(baseline: NightParts['baseline']): Promise<void> {
    this.#journal.emit({ type: 'activity', doing: 'running setup and the checks on a clean checkout' });
    const { failure } = await baseline.check();
    if (failure && failure.stage !== 'check' && !this.#halt.now.aborted)
      throw new KelixError(inBrief(failure.output), 1);
  }
}

function endFor(error: unknown): End {
  if (error instanceof BranchDeleted) return { status: 'killed', reason: error.message };
  // The next run can go on from a full disk as from a crash.
  return { status: isDiskFull(error) ? 'interrupted' : 'error', reason: messageOf(error) };
}

/** Why the backlog keeps the night from starting, if it does. */
function checkBacklog({ backlog, config, force, goal }: Settings, journal: Journal): End | undefined {
  const file = config.loop.plan_file;
  const findings = backlog && !goal ? structureFindings(backlog) : [];
  const errors = force ? [] : findings.filter(isError);
  if (errors.length) {
    const listed = errors.slice(0, 10).map((finding) => describeFinding(file, finding));
    const advice = `the backlog has ${count(errors.length, 'error')}. Fix that, or use --force to work around it.`;
    return { status: 'spec_gate', reason: [advice, ...listed].join('\n') };
  }
  for (const { line, message, fix } of findings.slice(0, 10))
    journal.emit({ type: 'warning', message: `${file}:${line}: ${message}; ${fix}` });
  return undefined;
}
