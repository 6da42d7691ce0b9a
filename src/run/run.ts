import { describeFinding, isError, structureFindings } from '../backlog/lint.ts';
import { unfinished } from '../backlog/select.ts';
import { Dependencies } from '../checks/dependencies.ts';
import { openRunRepository, processOwner, removeWorktrees, workerTree, worktreeIn } from '../git/layout.ts';
import { Recall } from '../memory/recall.ts';
import { BranchDeleted } from '../queue/branch.ts';
import { Gate } from '../queue/gate.ts';
import { Tripwire } from '../queue/tripwire.ts';
import type { End, IterationEnded } from '../state/events.ts';
import type { Halt } from '../state/halt.ts';
import type { Journal } from '../state/journal.ts';
import { Board } from '../state/live-backlog.ts';
import { KelixError, messageOf } from '../util/errors.ts';
import { count } from '../util/text.ts';
import { spentBudget } from '../worker/budget.ts';
import { conclude, finished } from './decide.ts';
import { distil } from './distil.ts';
import { takeInOwner } from './open.ts';
import { Primer } from './prime/primer.ts';
import { closeOpenIterations } from './recover.ts';
import { Schedule } from './schedule.ts';
import { obeyStopFile } from './stop-file.ts';
import type { Plan, Run } from './types.ts';
import { runWorker } from './worker.ts';

/** One night of a run: N workers and one gate. It prints nothing; all that happens is an event in the journal. */
export async function runLoop(plan: Plan, journal: Journal, continued: boolean, halt: Halt): Promise<End> {
  const { checkout, config, maxIterations, commands } = plan;
  const workers = plan.workers.map(({ id, role, agents }) => ({ id, role: role?.name, adapter: agents[0].label }));
  journal.emit({ type: 'session_started', workers, maxIterations, commands, continued });
  if (plan.protection.warning) journal.emit({ type: 'warning', message: plan.protection.warning, lasting: true });
  for (const message of plan.notices) journal.emit({ type: 'warning', message });
  const watch = setInterval(() => {
    obeyStopFile(checkout.root, halt);
    const late = spentBudget({ deadline: plan.budget.deadline }, journal.state.spent);
    if (late) halt.request(late, 'now');
  }, 200);
  let end: End;
  try {
    obeyStopFile(checkout.root, halt);
    end =
      halt.end ??
      specGate(plan, journal) ??
      (await (plan.maxIterations ? night : primeOnly)(await assemble(plan, journal, halt)));
  } catch (error) {
    end = endFor(error);
  } finally {
    clearInterval(watch);
  }
  if (journal.state.open.size)
    await closeOpenIterations(await openRunRepository(checkout, journal.state.id), journal, config.loop.plan_file);
  journal.emit({ type: 'session_ended', ...end });
  removeWorktrees(checkout.root, journal.state.id);
  return end;
}

function endFor(error: unknown): End {
  if (error instanceof BranchDeleted) return { status: 'killed', reason: error.message };
  // The next run can go on from a full disk as from a crash.
  return {
    status: /ENOSPC|EDQUOT|No space left|Disk quota exceeded/.test(messageOf(error)) ? 'interrupted' : 'error',
    reason: messageOf(error),
  };
}

function specGate({ backlog, config, force, goal }: Plan, journal: Journal): End | undefined {
  const file = config.loop.plan_file;
  const findings = backlog && !goal ? structureFindings(backlog) : [];
  const errors = force ? [] : findings.filter(isError);
  if (errors.length) {
    const listed = errors.slice(0, 10).map((finding) => describeFinding(file, finding));
    return {
      status: 'spec_gate',
      reason: [
        `the backlog has ${count(errors.length, 'error')}. Fix that, or use --force to work around it.`,
        ...listed,
      ].join('\n'),
    };
  }
  for (const { line, message, fix } of findings.slice(0, 10))
    journal.emit({ type: 'warning', message: `${file}:${line}: ${message}; ${fix}` });
  return undefined;
}

async function assemble(plan: Plan, journal: Journal, halt: Halt): Promise<Run> {
  const { checkout, config, commands } = plan;

  const repository = await openRunRepository(checkout, journal.state.id);
  removeWorktrees(checkout.root, journal.state.id);
  await takeInOwner(repository, journal, config.loop.plan_file);
  const { sandbox } = plan.protection;
  const { root } = checkout;
  const site = {
    root,
    config,
    sandbox,
    owner: processOwner(root),
    signal: halt.now,
    ownersCommit: journal.state.owner.snapshot,
  };
  const board = new Board(plan, journal);
  const gate = new Gate({
    site,
    journal,
    repository,
    commands,
    worktree: worktreeIn(repository, 'gate'),
    runnerFiles: (changes) => board.files(changes),
  });
  return {
    plan,
    site,
    halt,
    journal,
    repository,
    board,
    gate,
    rests: new Map(),
    reserved: new Map(),
    tripwire: sandbox ? undefined : await Tripwire.set(repository, journal.state),
    schedule: new Schedule(plan, board, journal),
    recall: new Recall(root),
    primer: new Primer(),
  };
}

async function primeOnly(run: Run): Promise<End> {
  await run.gate.keepBooks();
  for (const worker of run.plan.workers) await run.primer.ready(run, worker);
  return (
    run.halt.end ?? { status: 'max_iterations', reason: 'it was only primed. `kelix run --prime` goes on from here' }
  );
}

async function night(run: Run): Promise<End> {
  const { journal, board, gate } = run;
  const iterations: IterationEnded[] = [];
  journal.subscribe((event) => event.type === 'iteration_ended' && iterations.push({ ...event, output: undefined }));
  const end = await work(run);
  if (end.status === 'error' || run.halt.now.aborted) return end;
  board.close();
  await gate.keepBooks();
  await distil(run, end, iterations).catch((error) =>
    journal.emit({ type: 'warning', message: `No skills were distilled: ${messageOf(error)}` }),
  );
  await run.tripwire?.check();
  return end;
}

async function work(run: Run): Promise<End> {
  const { plan, site, halt, journal, repository, board, gate, schedule } = run;
  await board.steer();
  await gate.keepBooks();
  if (schedule.open.length) await baseline(run);
  const ends = await Promise.all(
    plan.workers.map((planned) => {
      const worktree = workerTree(repository, planned.id);
      return runWorker(run, { ...planned, worktree, dependencies: new Dependencies(site, worktree) }).catch((error) => {
        halt.request(endFor(error), 'now');
        return endFor(error);
      });
    }),
  );

  const nothingLeft = schedule.open.length
    ? undefined
    : finished(plan.goal ? [] : unfinished(board.current, board.preference));
  const end = conclude(ends, halt.end, nothingLeft);
  if (end.status !== 'completed' || !journal.state.hasCode || !plan.commands.length) return end;
  // The owner's commits may have come in since the last check.
  if (!journal.state.health) await baseline(run);
  if (journal.state.health?.ok) return end;
  return (
    halt.end ?? {
      status: 'blocked',
      reason: 'no task is left, but the checks fail on the run branch. Add a task that fixes them',
    }
  );
}

async function baseline({ gate, journal, halt }: Run): Promise<void> {
  journal.emit({ type: 'activity', doing: 'running setup and the checks on a clean checkout' });
  const { failure } = await gate.baseline();
  if (failure?.stage === 'setup' && !halt.now.aborted)
    throw new KelixError(
      `${failure.reason}. Fix it, or [worktree] setup in kelix.toml. It printed:\n${failure.output}`,
      1,
    );
}
