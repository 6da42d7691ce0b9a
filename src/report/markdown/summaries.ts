import { join, relative } from 'node:path';
import { numbered } from '../../config/paths.ts';
import { verifiedOf } from '../../memory/episodes.ts';
import { scrub } from '../../secrets/secrets.ts';
import { type EndStatus, eventsOf, isFailure } from '../../state/events.ts';
import { describeSpend } from '../../state/ledger.ts';
import { remove, writeAtomic, writeJson } from '../../util/files.ts';
import { duration } from '../../util/text.ts';
import { inSeconds } from '../../util/time.ts';
import { needsAttention } from '../attention.ts';
import { besideReading, readingList, reviewAdvice } from '../reading.ts';
import { describeCounts, describeEffort, describeOutcome, landings, spendOf } from '../summary.ts';
import { describeVerdicts, judgedWork } from '../verdicts.ts';
import type { RunView, View } from '../view.ts';
import { describeReading } from './reading.ts';
import { codeBlock, literal, part, table } from './syntax.ts';

const ADVICE: Partial<Record<EndStatus, string>> = {
  blocked:
    'Do as the reason says. Answer a blocked task with `kelix retry <task> --note "…"`, or rewrite its details. Then run again.',
  circuit_breaker:
    'Failures in a row mostly share one cause: the agent cannot start or may not edit, or the checks cannot pass. `kelix doctor` tests these. Then run again.',
  error: 'Remove the cause above, then run again. No task was blamed.',
};

/** Writes what stays in a run's folder for people and scripts. Returns the files worth reading, from the root. */
export function writeSummaries(view: View, run: RunView): string[] {
  const advice = ADVICE[run.status as EndStatus];
  const files = {
    'retrospective.md': retrospective(view, run),
    'diagnosis.md': advice && diagnosis(view, run, advice),
  };
  for (const [name, text] of Object.entries(files))
    text ? writeAtomic(join(run.folder, name), scrub(text)) : remove(join(run.folder, name));
  writeJson(join(run.folder, 'run.json'), runJson(run, advice ? 'diagnosis.md' : ''));
  return Object.entries(files).flatMap(([name, text]) => (text ? relative(view.root, join(run.folder, name)) : []));
}

const page = (blocks: string[]) => `${blocks.join('\n\n')}\n`;

function retrospective(view: View, run: RunView): string {
  const { state, status, reason, events } = run;
  const iterations = eventsOf(events, 'iteration_ended');
  const rows = iterations.map((ended) => [
    String(ended.iteration),
    literal(ended.worker),
    literal(ended.task.id),
    literal(describeOutcome(ended)),
    duration(ended.durationMs),
    literal(ended.rationale ?? ''),
  ]);
  const workers = [...new Set(iterations.map(({ worker }) => worker))];
  const doneBy = (id: string) =>
    iterations.filter(({ worker, outcome }) => worker === id && outcome === 'done').map(({ task }) => task.id);
  const work = judgedWork(view);
  return page([
    `# Run ${state.id}: ${status}`,
    ...(work.length ? [`**${describeVerdicts(work)}**`] : []),
    [
      `- Why it ended: ${literal(reason)}`,
      `- Branch: \`${state.branch}\``,
      `- Work: ${describeEffort(run)}`,
      `- Spent: ${describeSpend(spendOf(events))}`,
      `- Tasks: ${describeCounts(view)}`,
    ].join('\n'),
    ...part(
      'To read',
      readingList(work, run).map((one) => describeReading(one, literal)),
    ),
    ...reviewAdvice(work, run),
    ...part(
      'Needs you',
      besideReading(needsAttention(view), work).map(({ text }) => `- ${literal(text, 2000)}`),
    ),
    ...part(
      'Requirements not yet covered',
      (view.position?.requirements ?? [])
        .filter(({ coverage }) => coverage !== 'covered')
        .map(({ id, text }) => `- ${literal(`${id}: ${text}`)}`),
    ),
    ...part(
      'Who did what',
      workers.length > 1
        ? workers.map((id) => `- ${literal(id)}: ${literal(doneBy(id).join(', ') || 'finished no task', 5000)}`)
        : [],
    ),
    ...part(
      'Iterations',
      rows.length ? [table(['#', 'Worker', 'Task', 'Outcome', 'Time', "The agent's plan"], rows)] : [],
    ),
  ]);
}

function diagnosis(view: View, { state, status, reason, session }: RunView, advice: string): string {
  const blocked = needsAttention(view).filter(({ kind }) => kind === 'blocked');
  const failures = eventsOf(session, 'iteration_ended').filter(
    ({ outcome, commit }) => !commit && outcome !== 'split' && outcome !== 'held',
  );
  const described = failures.slice(-10).map((ended) => {
    const where = `Transcript: \`iter-${numbered(ended.iteration)}.log\`.${ended.attempt?.ref ? ` Its files: \`git show ${ended.attempt.ref}\`.` : ''}`;
    return [
      `### Iteration ${ended.iteration}, ${literal(ended.task.id)}`,
      literal(describeOutcome(ended)),
      ended.output && codeBlock(ended.output),
      where,
    ]
      .filter(Boolean)
      .join('\n\n');
  });
  return page([
    `# Diagnosis of run ${state.id}: ${status}`,
    codeBlock(reason),
    ...part('What to do', [advice]),
    ...part(
      'Blocked tasks',
      blocked.map(({ text }) => `- ${literal(text, 2000)}`),
    ),
    ...part('The last failures', described, '\n\n'),
  ]);
}

/** The summary that scripts written for the Python Kelix read. */
function runJson({ state, status, events }: RunView, diagnosisFile: string) {
  const iterations = eventsOf(events, 'iteration_ended').map((ended) => ({
    index: ended.iteration,
    task_id: ended.task.id,
    outcome: ended.outcome,
    started_at: new Date(ended.at - ended.durationMs).toISOString(),
    duration_s: inSeconds(ended.durationMs),
    adapter_exit: ended.agentExit ?? -1,
    timed_out: ended.agentExit === 124,
    rationale: ended.rationale ?? '',
    made_progress: ended.commit !== undefined,
    sentinel: ended.sentinel ?? false,
    verified: verifiedOf(ended),
    failure: isFailure(ended.outcome) ? ended.reason : '',
  }));
  const verified = landings(events).flatMap(({ commit, verified }) => (verified ? commit : []));
  return {
    v: 1,
    run_id: state.id,
    status,
    branch: state.branch,
    iterations,
    diagnosis: diagnosisFile,
    verified_commits: verified,
  };
}
