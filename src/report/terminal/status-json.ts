import { isDropped, keyOf } from '../../backlog/task.ts';
import type { Verdict } from '../../evidence/verdict.ts';
import { eventsOf } from '../../state/events.ts';
import { idsOf } from '../../state/holds.ts';
import { type Total, tokensOf } from '../../state/ledger.ts';
import { needsAttention } from '../attention.ts';
import { baseReports } from '../bases.ts';
import { proofsOfDone, standingLandings, verdictsOfDone } from '../proof.ts';
import { pullsOf } from '../pulls.ts';
import { iterationCount, spendByModel, spendByTask, spendOf } from '../summary.ts';
import type { RunView, View } from '../view.ts';
import { followedNow } from './auto-rows.ts';

/** What `kelix status --json` prints. Fields may be added, never removed or changed. */
export function statusJson(view: View) {
  const { run, backlog } = view;
  const landed = standingLandings(view.backlogRun);
  const commits = new Map(
    landed.flatMap(({ task, finishes, commit }) => [task.key, ...finishes].map((key) => [key, commit])),
  );
  const standings = standingsOf(view.backlogRun);
  const proofs = proofsOfDone(view);
  const verdicts = verdictsOfDone(view);
  const held = idsOf(view.holds);
  const spend = spendByTask(view.backlogRun?.events ?? []);
  return {
    run: run ? runJson(run) : null,
    open_runs: [...(run?.standing.run === 'open' && run.state.landings.size ? [run] : []), ...view.otherRuns].map(
      ({ state }) => ({ id: state.id, branch: state.branch, base_branch: state.baseBranch, goal: state.goal ?? null }),
    ),
    pull_requests: (run ? pullsOf(run, view.news) : []).map(({ url, number, task, state, ci }) => ({
      url,
      number,
      task: task ?? null,
      state: state ?? null,
      ci: ci ?? null,
    })),
    auto: autoJson(view),
    behind_upstream: view.behind ?? null,
    stop: view.stopped,
    phase: view.position ?? null,
    attention: needsAttention(view),
    tasks: backlog.tasks.map((task) => ({
      id: task.id,
      title: task.title,
      status: task.status,
      deps: task.deps,
      priority: task.priority,
      by: task.by,
      parent: task.parent ?? null,
      diagnosis: task.status === 'blocked' ? (task.notes.diagnosis ?? null) : null,
      commit: commits.get(keyOf(task)) ?? null,
      standing: standings.get(keyOf(task)) ?? null,
      proof: proofs.get(task)?.state ?? null,
      proven_by: proofs.get(task)?.by ?? [],
      ...verdictJson(verdicts.get(task)),
      dropped: isDropped(task),
      held: held.has(task.id),
      ...spendJson(spend.get(keyOf(task))),
    })),
  };
}

function autoJson({ auto, news }: View) {
  if (!auto) return null;
  const { passedAt, nextAt, problem } = auto.state;
  const timeOf = (time: number | undefined) => (time ? new Date(time).toISOString() : null);
  return {
    running: auto.isLive,
    last_pass: timeOf(passedAt),
    next_pass: timeOf(auto.isLive ? nextAt : undefined),
    problem: problem ?? null,
    tasks: followedNow(auto.state, auto.isLive, news).map(({ id, title, stage, ...rest }) => ({
      id,
      title,
      stage,
      issue: rest.url ?? null,
      pull_request: rest.pull?.url ?? null,
      ci: rest.ci ?? null,
      verdict: rest.verdict ?? null,
      text: rest.problem ?? rest.text ?? null,
    })),
  };
}

function runJson(run: RunView) {
  return {
    id: run.state.id,
    status: run.status,
    reason: run.reason,
    branch: run.state.branch,
    standing: run.standing.run,
    base: {
      branch: run.state.baseBranch,
      new_commits: run.standing.base?.newCommits ?? 0,
      rewritten: run.standing.base?.isRewritten ?? false,
    },
    iterations: iterationCount(run.events),
    started_at: new Date(eventsOf(run.events, 'run_started')[0]?.at ?? 0).toISOString(),
    ...spendJson(spendOf(run.events)),
    models: spendByModel(run.events).map(([model, total]) => ({
      model,
      calls: total.calls,
      ...spendJson(total),
    })),
    known_failures: run.state.knownFailures,
    bases: baseReports(run),
    machines: (run.live && eventsOf(run.session, 'machines_changed').at(-1)?.names) || [],
    queue: (run.live ? run.state.queue : []).map((entry) => ({
      task: run.state.open.get(entry.iteration)?.task.id,
      ...entry,
    })),
    workers: (eventsOf(run.session, 'session_started')[0]?.workers ?? []).map((worker) => ({
      ...worker,
      task: (run.live && [...run.state.open.values()].find((open) => open.worker === worker.id)?.task.id) || null,
    })),
  };
}

/** That of each task's newest commit, by its key. */
function standingsOf(run: RunView | undefined) {
  return new Map(
    [...(run?.state.landings ?? [])].flatMap(([iteration, { task, finishes }]) =>
      [task.key, ...finishes].map((key) => [key, run?.standing.landings.get(iteration)]),
    ),
  );
}

const verdictJson = (one: Verdict | undefined) => ({
  verdict: one?.verdict ?? null,
  reasons: one?.reasons ?? [],
  mutants: one
    ? { tried: one.mutants.tried, survived: one.mutants.survived.map(({ path, line }) => ({ path, line })) }
    : null,
});

function spendJson(total: Total | undefined) {
  const tokens =
    total && tokensOf(total) !== null
      ? { input: total.input, output: total.output, cache_read: total.cacheRead, cache_write: total.cacheWrite }
      : null;
  return {
    cost_usd: typeof total?.costUsd === 'number' ? Number(total.costUsd.toFixed(8)) : null,
    unpriced_calls: total?.unpriced ?? 0,
    tokens,
  };
}
