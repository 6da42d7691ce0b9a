import { Runs } from '../../branch/runs.ts';
import { recordEpisode } from '../../memory/episodes.ts';
import { endLeftovers } from '../../process/leftovers.ts';
import type { Project } from '../../project/project.ts';
import { eventsOf } from '../../state/events.ts';
import { type Journal, type Listener, openJournal } from '../../state/journal.ts';
import { recover } from './recover.ts';

/**
 * What every command does first once it has the lock: it ends what a killed one left running, and brings each journal
 * up to date. The run of a runner that died need not be the newest.
 */
export async function settleRuns(project: Project, listener?: Listener): Promise<Runs> {
  const { checkout } = project;
  await endLeftovers();
  const runs = await Runs.of(project);
  let hasRecovered = false;
  for await (const run of runs.all()) {
    if (run.state.end && run.unsaved.length === 0) continue;
    const wasAbandoned = eventsOf(run.unsaved, 'move_abandoned').length > 0;
    const staged = wasAbandoned ? eventsOf(run.events, 'moving').at(-1)?.staged : undefined;
    if (staged) await checkout.stage('HEAD', staged);
    const journal = withEpisodes(project, openJournal(run, listener));
    if (run.state.end) continue;
    await recover(project, journal);
    hasRecovered = true;
  }
  return hasRecovered ? Runs.of(project) : runs;
}

export function withEpisodes({ root, config }: Project, journal: Journal): Journal {
  if (config.memory.enabled)
    journal.subscribe((event) => event.type === 'iteration_ended' && recordEpisode(root, journal.state.id, event));
  return journal;
}
