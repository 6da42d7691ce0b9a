import { existsSync, realpathSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { NewTask } from '../../backlog/task.ts';
import { FORMATS, recognise, sourceOf } from '../../sources/formats/recognise.ts';
import { readStories, refuseFrontMatter, type StoryFile } from '../../sources/formats/stories.ts';
import { describePlaced, place, type Reading } from '../../sources/incoming.ts';
import { COPIES, committedPaths, type Spec, saveCopies, specsOf } from '../../sources/specs.ts';
import { KelixError } from '../../util/errors.ts';
import { MB, namesIn, readText } from '../../util/files.ts';
import { count, normalised, oneLine, plain, some } from '../../util/text.ts';
import { editOwnersBacklog } from './editor.ts';

const MOST_TASKS = 10_000;

/** Adds the new tasks of a file or a folder to the backlog, whichever tool wrote them. Says what it did. */
export async function importFile(root: string, given: string, { dryRun = false } = {}): Promise<string> {
  if (!existsSync(given)) throw new KelixError(`${given} does not exist.`);
  const path = realpathSync(existsSync(join(given, 'tasks.md')) ? join(given, 'tasks.md') : given);
  const source = sourceOf(root, path);
  const committed = await committedPaths(root);
  return editOwnersBacklog(root, (editor) => {
    if (source === editor.view.planFile) throw new KelixError('it is the backlog itself.');
    const reading = checked(read(root, path));
    const specs = specsOf(root, source, reading, committed);
    for (const [item, copies] of specs) item.copies = copies;
    const placed = place(editor.view.backlog, source, 'owner', reading);
    (dryRun ? editor.tryOut : editor.change)([], placed.tasks, `Imported from ${source}`);
    const copied = [...specs.values()].flat();
    if (!dryRun) saveCopies(root, copied);
    const told = [
      `Read ${source} as ${reading.format}, ${describePlaced(placed, dryRun)}`,
      ...(reading.caveat ? [reading.caveat] : []),
      ...(copied.length ? [describeCopies(copied, dryRun)] : []),
    ].join('\n  ');
    return dryRun ? [told, ...placed.tasks.map(describeTask), '  Nothing was changed.'].join('\n') : told;
  }).catch((error) => {
    throw error instanceof KelixError ? new KelixError(`${source}: ${error.message} The backlog is as it was.`) : error;
  });
}

function checked(reading: Reading | undefined): Reading {
  if (!reading) throw new KelixError(`it holds no tasks, or its format is unknown. Kelix reads ${FORMATS}.`);
  if (reading.items.length === 0) throw new KelixError('it holds no tasks.');
  if (reading.items.length > MOST_TASKS) throw new KelixError(`it holds over ${count(MOST_TASKS, 'task')}. Split it.`);
  return reading;
}

const describeTask = ({ id, title, status, deps }: NewTask): string =>
  `  ${id}: ${oneLine(title, 100)}${status === 'ready' ? '' : ` (${status})`}${deps.length ? `, after ${some(deps)}` : ''}`;

const describeCopies = (specs: Spec[], dryRun: boolean): string =>
  `In no commit, so agents ${dryRun ? 'would get' : 'get'} a copy in ${COPIES}/, which git ignores: ` +
  `${some([...new Set(specs.map(({ name }) => name))], 20)}. Import again when they change.`;

function read(root: string, path: string): Reading | undefined {
  const open = (file: string): StoryFile => ({
    source: sourceOf(root, file),
    text: plain(normalised(readText(file, 5 * MB)?.text ?? '')).normalize(),
  });
  if (!statSync(path).isDirectory()) return recognise(root, path, open(path));
  const folder = existsSync(join(path, 'tasks')) ? join(path, 'tasks') : path;
  const names = namesIn(folder).filter((name) => /\.md$/i.test(name));
  const files = names.sort(new Intl.Collator('en', { numeric: true }).compare).map((name) => open(join(folder, name)));
  return readStories(files) ?? refuseFrontMatter(files);
}

export function specFile(root: string, name: string): string {
  const file = join(root, '.kiro/specs', name, 'tasks.md');
  const specs = namesIn(join(root, '.kiro/specs'));
  if (!existsSync(file))
    throw new KelixError(
      `${relative(root, file)} does not exist. ${specs.length ? `The specs are ${some(specs, 8)}.` : 'Write the spec in Kiro first.'}`,
      1,
    );
  return file;
}
