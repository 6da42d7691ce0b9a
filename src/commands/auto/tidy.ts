import { stateFolder } from '../../config/paths.ts';
import { workspaceOf } from '../../git/layout.ts';
import { attemptsRef, parkedRef, pushedRef } from '../../git/refs.ts';
import { endLeftovers } from '../../process/leftovers.ts';
import type { Project } from '../../project/project.ts';
import { recover } from '../../run/start/recover.ts';
import { withEpisodes } from '../../run/start/settle.ts';
import { AUTO_RUN, openJournal } from '../../state/journal.ts';
import { namesIn, removeLarge } from '../../util/files.ts';
import type { Auto } from './context.ts';
import { readJobRun } from './job.ts';

/** After a kill: keeps what each run had made, and removes the workspaces of those that no task goes on with. */
export async function settleAuto({ settings, tracking, show }: Auto): Promise<void> {
  const { root } = settings;
  await endLeftovers();
  const ids = tracking.state.tasks.flatMap(({ run }) => run ?? []);
  for (const run of ids.flatMap((id) => readJobRun(root, id) ?? []))
    if (!run.state.end && run.events.some(({ type }) => type === 'session_started'))
      await recover(
        settings,
        withEpisodes(
          settings,
          openJournal(run, (event) => show(event, run.state)),
        ),
      );
  for (const name of namesIn(stateFolder(root)))
    if (AUTO_RUN.test(name) && !ids.includes(name)) await removeLarge(workspaceOf(root, name));
}

/** For a run whose work is pushed. Its journal and its logs stay. */
export async function removeRun({ root, checkout }: Project, id: string): Promise<void> {
  const refs = await checkout.refs(attemptsRef(id), parkedRef(id), pushedRef(id));
  await checkout.git(['update-ref', '--stdin'], { input: refs.map((ref) => `delete ${ref}\n`).join('') });
  await removeLarge(workspaceOf(root, id));
}
