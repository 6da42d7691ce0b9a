import { join } from 'node:path';
import type { Edit } from '../../backlog/edit.ts';
import { editBacklog } from '../../backlog/edit.ts';
import type { BacklogFile } from '../../backlog/file.ts';
import { readBacklog } from '../../backlog/file.ts';
import { errorsIn } from '../../backlog/lint.ts';
import { parseBacklog } from '../../backlog/parse.ts';
import type { Backlog, NewTask } from '../../backlog/task.ts';
import { loadConfig } from '../../config/load.ts';
import { stateFolder } from '../../config/paths.ts';
import { whileHolding } from '../../process/lease.ts';
import type { View } from '../../report/view.ts';
import { loadView } from '../../report/view.ts';
import { KelixError } from '../../util/errors.ts';
import { encode, writeAtomic } from '../../util/files.ts';

/** The owner's backlog, open for one of their commands to change. */
export interface BacklogEditor {
  view: View;
  /** The owner's own file, without the run's outcomes. */
  owners: BacklogFile;
  /** Saves, unless that would give the backlog a new error. */
  change(edits: Edit[], added?: NewTask[], heading?: string): void;
  /** Fails as `change` would, and saves nothing. */
  tryOut(edits: Edit[], added?: NewTask[], heading?: string): void;
}

/** One command at a time, or two that start together would lose an edit. */
export const editOwnersBacklog = <T>(root: string, work: (editor: BacklogEditor) => T, runId?: string): Promise<T> =>
  whileHolding(join(stateFolder(root), 'backlog-lock'), async () => work(await openEditor(root, runId)));

async function openEditor(root: string, runId: string | undefined): Promise<BacklogEditor> {
  const file = loadConfig(root).loop.plan_file;
  const view = await loadView(root, { runId });
  const owners = readBacklog(root, file) ?? { ...parseBacklog('# Backlog\n'), encoding: 'utf8' };
  const tryOut = (edits: Edit[], added: NewTask[] = [], heading?: string) => {
    if (edits.length + added.length === 0) return undefined;
    const text = editBacklog(owners, edits, withWhatTheyNeed(added, owners, view.backlog), heading);
    const known = new Set(errorsIn(owners).map(({ rule, task }) => `${rule} ${task}`));
    const error = errorsIn(parseBacklog(text)).find(
      ({ rule, task }) => rule === 'unclosed_block' || !known.has(`${rule} ${task}`),
    );
    if (error)
      throw new KelixError(
        `${file} would have an error${error.task ? ` in ${error.task}` : ` on line ${error.line}`}: ${error.message}; ${error.fix}.`.replace(
          '?.',
          '?',
        ),
      );
    return text;
  };
  const change: BacklogEditor['change'] = (...edit) => {
    const text = tryOut(...edit);
    if (text !== undefined) writeAtomic(join(root, file), encode({ text, encoding: owners.encoding }));
  };
  return { view, owners, change, tryOut };
}

/** A task that a run has filed is not in the owner's file until something there has to name it. */
function withWhatTheyNeed(added: NewTask[], owners: Backlog, all: Backlog): NewTask[] {
  const tasks = new Map(added.map((task) => [task.id, task]));
  for (const { deps, parent } of tasks.values()) {
    for (const filed of [...deps, parent ?? ''].flatMap((id) =>
      owners.byId.has(id) || tasks.has(id) ? [] : (all.byId.get(id) ?? []),
    )) {
      // The run's outcome stays the run's, and goes if the run is discarded.
      tasks.set(filed.id, {
        ...filed,
        status: filed.status === 'proposed' ? 'proposed' : 'ready',
        notes: { ...filed.notes, diagnosis: undefined },
      });
    }
  }
  return [...tasks.values()];
}
