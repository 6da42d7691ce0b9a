import { join, relative } from 'node:path';
import { numbered } from '../../config/paths.ts';
import { doubtsOf, reasonOfSurvivor, wordsOf } from '../../evidence/verdict.ts';
import { eventsOf, type IterationEnded } from '../../state/events.ts';
import { allRuns, autoRuns } from '../../state/journal.ts';
import { commandFor } from '../../state/way-through.ts';
import { gist } from '../../util/excerpt.ts';
import { namesIn } from '../../util/files.ts';
import { indent } from '../../util/text.ts';
import { describeProof } from '../proof.ts';
import { keptAttempts } from '../story.ts';
import { describeFiled } from '../summary.ts';
import { verdictAfter } from '../verdicts.ts';
import { loadView, requireRun } from '../view.ts';
import { outcomeRow } from './narrate.ts';
import type { Row } from './row.ts';

/** The iterations of one task, in whichever runs it had any; without a task, those of the newest run. */
export async function readLog(root: string, task: string | undefined, runId: string | undefined) {
  const view = await loadView(root, { runId });
  const runs = task && !runId ? [...[...allRuns(root)].reverse(), ...autoRuns(root)] : [requireRun(view)];
  const { run: shown } = view;
  const kept = shown && (await keptAttempts(shown.project.checkout));
  return runs.flatMap(({ state, events, folder }) => {
    const isOn = (one: IterationEnded) => one.task.id.toLowerCase() === task?.toLowerCase();
    // Held work lands in another task's iteration.
    const keys = new Set(eventsOf(events, 'iteration_ended').flatMap((one) => (isOn(one) ? one.task.key : [])));
    const ended = eventsOf(events, 'iteration_ended').filter(
      (one) => !task || isOn(one) || one.changes.some((change) => change.kind === 'done' && keys.has(change.key)),
    );
    return ended.map((event) => ({
      run: state.id,
      event: kept?.(event) ?? event,
      verdict: verdictAfter(event.iteration, state),
      isDropped:
        state.id === shown?.state.id
          ? shown.standing.dropped.includes(event.iteration)
          : state.landings.get(event.iteration)?.onBranch === false,
      denied: eventsOf(events, 'denied').filter(({ iteration }) => iteration === event.iteration),
      files: logsOf(folder, event.iteration).map((name) => relative(root, join(folder, name))),
    }));
  });
}

/** The agent's first, then the checks'. Those of the mutants are too many to list. */
function logsOf(folder: string, iteration: number): string[] {
  const own = namesIn(folder).filter((name) => name.endsWith(`-${numbered(iteration)}.log`));
  const first = ['iter', 'verify'].flatMap((kind) => own.filter((name) => name.startsWith(`${kind}-`)));
  return [...new Set([...first, ...own.filter((name) => !/^(mutant|setup)-/.test(name))])];
}

type Entry = Awaited<ReturnType<typeof readLog>>[number];

export function logRows(entries: Entry[], inFull: boolean): Row[] {
  return entries.flatMap((entry, index): Row[] => {
    const { run, event } = entry;
    const { task } = event;
    const isFirst = entries[index - 1]?.run !== run || (inFull && entries[index - 1]?.event.task.key !== task.key);
    const heading: Row[] = isFirst
      ? [{ tone: 'heading', text: inFull ? `${task.id}: ${task.title} (run ${run})` : `Run ${run}` }]
      : [];
    return [
      ...heading,
      outcomeRow(event, entry.verdict),
      ...(entry.isDropped ? [{ tone: 'dim' as const, text: '  Its commit has been dropped since.' }] : []),
      ...(inFull ? detailsOf(entry) : []).flatMap((text): Row[] => (text ? [{ tone: 'dim', text: indent(text) }] : [])),
    ];
  });
}

function detailsOf({ event, denied, files }: Entry) {
  const { task, rationale, output, flags = [], attempt, changes, proof, earlierTests } = event;
  const way = commandFor(task.id, event.needs);
  return [
    rationale && `said: ${rationale}`,
    output && indent(gist(output, 20), '| '),
    ...flags.map((flag) => `flagged: ${flag}`),
    earlierTests?.output && indent(gist(earlierTests.output, 12), '| '),
    proof?.state === 'proven' && describeProof(proof, 20),
    ...describeFindings(event),
    ...describeFiled(event),
    way && `the way through: ${way}`,
    ...denied.map(({ command }) => `denied: ${command}`),
    ...changes.map(
      (change) => change.kind === 'blocked' && change.diagnosis !== event.reason && `diagnosis: ${change.diagnosis}`,
    ),
    attempt?.ref && `files: git show ${attempt.ref}`,
    ...files,
  ];
}

function describeFindings(event: IterationEnded) {
  const { mutants: { tried = 0, survived = [] } = {}, dispute } = event.findings ?? {};
  return [
    tried > 0 && `mutants: ${tried - survived.length} of ${tried} caught`,
    ...[...survived.flatMap((one) => reasonOfSurvivor(one) || []), ...doubtsOf(event)].map(wordsOf),
    dispute?.text && indent(dispute.text, '| '),
  ];
}

export const logJson = (entries: Entry[]) => ({
  iterations: entries.map(({ run, event, verdict, denied, files }) => ({
    run,
    iteration: event.iteration,
    worker: event.worker,
    task: event.task.id,
    outcome: event.outcome,
    reason: event.reason,
    output: event.output ?? null,
    commit: event.commit ?? null,
    attempt: event.attempt?.ref ?? null,
    flags: event.flags ?? [],
    proof: event.proof?.state ?? null,
    verdict: verdict ?? null,
    caveats: event.caveats ?? [],
    mutants: event.findings?.mutants ?? null,
    disputed: event.findings?.dispute?.why ?? null,
    denied: denied.map(({ command }) => command),
    files,
  })),
});
