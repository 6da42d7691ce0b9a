import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { KelixError } from '../../util/errors.ts';
import { isWithin, MB, namesIn, readText } from '../../util/files.ts';
import { count, normalised, plain, some } from '../../util/text.ts';
import { editOwnersBacklog } from '../backlog/editor.ts';
import { readChecklist } from './checklist.ts';
import type { Reading } from './incoming.ts';
import { describePlaced, place } from './incoming.ts';
import { KIRO_NUMBER, readKiro } from './kiro.ts';
import { boxesIn } from './outline.ts';
import { readPrd } from './prd.ts';
import { readSpecKit, T_NUMBER } from './spec-kit.ts';

const MOST_TASKS = 10_000;

/** Adds a file's new tasks to the backlog, whichever tool wrote it. Says what it did. */
export async function importFile(root: string, given: string): Promise<string> {
  const content = readText(given, 5 * MB);
  if (!content) throw new KelixError(`${given} does not exist.`);
  const file = realpathSync(given);
  const source = isWithin(root, file) ? relative(root, file) : file;
  return editOwnersBacklog(root, (editor) => {
    if (source === editor.view.planFile) throw new KelixError('it is the backlog itself.');
    const reading = recognise(root, file, plain(normalised(content.text)).normalize());
    if (reading.items.length === 0) throw new KelixError('it holds no tasks.');
    if (reading.items.length > MOST_TASKS)
      throw new KelixError(`it holds over ${count(MOST_TASKS, 'task')}. Split it.`);
    const placed = place(editor.view.backlog, source, 'owner', reading);
    editor.change([], placed.tasks, `Imported from ${source}`);
    return `Read ${source} as ${reading.format}, ${describePlaced(placed)}`;
  }).catch((error) => {
    throw error instanceof KelixError ? new KelixError(`${source}: ${error.message} The backlog is as it was.`) : error;
  });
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

function recognise(root: string, file: string, text: string): Reading {
  if (/\.jsonc?$/i.test(file) || /^\s*(\{|\[\s*\{)/.test(text)) return readPrd(text);
  const boxes = boxesIn(text);
  if (boxes.length === 0)
    throw new KelixError(
      `${/\.(md|markdown|txt)$/i.test(file) ? 'it holds no tasks' : 'its format is unknown'}. Kelix reads Markdown with "- [ ] title" lines, and prd.json.`,
    );
  const guides = (...names: string[]) =>
    names
      .map((name) => join(dirname(file), name))
      .filter((path) => existsSync(path) && isWithin(root, path))
      .map((path) => relative(root, path));
  const share = (pattern: RegExp) => boxes.filter((box) => pattern.test(box.text)).length / boxes.length;
  if (file.includes('/.kiro/specs/')) {
    const documents = ['requirements.md', 'design.md'].map((name) =>
      join(/\.kiro\/specs\/.*/.exec(dirname(file))?.[0] ?? '', name),
    );
    const present = guides('requirements.md', 'bugfix.md', 'design.md');
    return readKiro(boxes, file, present.length ? present : documents);
  }
  if (share(T_NUMBER) > (basename(file) === 'tasks.md' ? 0 : 0.3))
    return readSpecKit(boxes, file, guides('spec.md', 'plan.md'));
  return share(KIRO_NUMBER) > 0.5 && /^[^\n]*\]\S*\s+\d+\.\d|_Requirements:/m.test(text)
    ? readKiro(boxes, file, guides('requirements.md', 'design.md'))
    : readChecklist(boxes, file);
}
