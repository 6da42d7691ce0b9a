import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { numbered } from '../../config/paths.ts';
import { Checkout } from '../../git/checkout.ts';
import { eventsOf } from '../../state/events.ts';
import { allRuns, requireRun } from '../../state/journal.ts';
import { gist, indent } from '../../util/text.ts';
import { keptAttempts } from '../story.ts';
import { outcomeRow } from './narrate.ts';
import type { Row } from './status-text.ts';

/** The iterations of one task, in whichever runs it had any; without a task, those of the newest run. */
export async function readLog(root: string, task: string | undefined, runId: string | undefined) {
  const runs = task && !runId ? [...allRuns(root)].reverse() : [requireRun(root, runId)];
  const kept = runs.length ? await keptAttempts(await Checkout.open(root)) : undefined;
  return runs.flatMap(({ state, events, folder }) => {
    const ended = eventsOf(events, 'iteration_ended').filter(
      (one) => !task || one.task.id.toLowerCase() === task.toLowerCase(),
    );
    return ended.map((event) => ({
      run: state.id,
      event: kept?.(event) ?? event,
      denied: eventsOf(events, 'denied').filter(({ iteration }) => iteration === event.iteration),
      files: ['iter', 'verify', 'review']
        .map((name) => relative(root, join(folder, `${name}-${numbered(event.iteration)}.log`)))
        .filter((path) => existsSync(join(root, path))),
    }));
  });
}

type Entry = Awaited<ReturnType<typeof readLog>>[number];

export function logRows(entries: Entry[], inFull: boolean): Row[] {
  return entries.flatMap(({ run, event, denied, files }, index): Row[] => {
    const { task, rationale, output, flags = [], attempt, changes } = event;
    const isFirst = entries[index - 1]?.run !== run || (inFull && entries[index - 1]?.event.task.key !== task.key);
    const heading: Row[] = isFirst
      ? [{ tone: 'heading', text: inFull ? `${task.id}: ${task.title} (run ${run})` : `Run ${run}` }]
      : [];
    const details = [
      rationale && `said: ${rationale}`,
      output && indent(output.split('\n').length > 12 ? gist(output, 12) : output, '| '),
      ...flags.map((flag) => `flagged: ${flag}`),
      ...denied.map(({ command }) => `denied: ${command}`),
      ...changes.map(
        (change) => change.kind === 'blocked' && change.diagnosis !== event.reason && `diagnosis: ${change.diagnosis}`,
      ),
      attempt?.ref && `files: git show ${attempt.ref}`,
      ...files,
    ];
    return [
      ...heading,
      outcomeRow(event),
      ...(inFull ? details : []).flatMap((text): Row[] => (text ? [{ tone: 'dim', text: indent(text) }] : [])),
    ];
  });
}

export const logJson = (entries: Entry[]) => ({
  iterations: entries.map(({ run, event, denied, files }) => ({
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
    denied: denied.map(({ command }) => command),
    files,
  })),
});
