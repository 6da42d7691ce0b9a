import { existsSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { isWithin } from '../../util/files.ts';
import { slug } from '../../util/text.ts';
import { inOrder, type Reading } from '../incoming.ts';
import { readBeads } from './beads.ts';
import { readChecklist } from './checklist.ts';
import { readCsv, refuseCsv } from './csv.ts';
import { readJson } from './json.ts';
import { KIRO_NUMBER, readKiro } from './kiro.ts';
import { type Box, boxesIn } from './outline.ts';
import { readPlan } from './plan.ts';
import { readPrd } from './prd.ts';
import { readSpecKit, T_NUMBER } from './spec-kit.ts';
import { readStories, refuseFrontMatter, type StoryFile } from './stories.ts';
import { readTaskMaster } from './task-master.ts';

export const FORMATS =
  "Kiro, spec-kit, OpenSpec, Task Master, beads, Backlog.md, BMAD, prd.json, a tracker's CSV, a plan with " +
  '"### Task 1: title" headings, and a list of "- [ ] title" lines. To make tasks of prose, use `kelix plan --goal-file`';

/** How a task, and the mark by which it is found again, names a file. */
export const sourceOf = (root: string, path: string): string =>
  isWithin(root, path) ? relative(root, path) || '.' : path;

/** Undefined if the format is unknown. */
export function recognise(root: string, file: string, { source, text }: StoryFile): Reading | undefined {
  if (/\.(jsonl|ndjson)$/i.test(file)) return readBeads(text);
  if (/\.jsonc?$/i.test(file) || /^\s*(\{|\[\s*\{)/.test(text)) {
    const data = readJson(text);
    return readTaskMaster(data, file) ?? readPrd(data);
  }
  if (/\.[ct]sv$/i.test(file)) return readCsv(text) ?? refuseCsv(text);
  return (
    readStories([{ source, text }]) ??
    readMarkdown(root, file, { source, text }) ??
    readCsv(text) ??
    refuseFrontMatter([{ source, text }])
  );
}

const share = (boxes: Box[], pattern: RegExp) => boxes.filter((box) => pattern.test(box.text)).length / boxes.length;

function readMarkdown(root: string, file: string, { source, text }: StoryFile): Reading | undefined {
  const boxes = boxesIn(text);
  const guides = (...names: string[]) =>
    names
      .map((name) => join(dirname(file), name))
      .filter((path) => existsSync(path))
      .map((path) => sourceOf(root, path));
  if (file.includes('/.kiro/specs/') && boxes.length) {
    const documents = ['requirements.md', 'design.md'].map((name) =>
      join(/\.kiro\/specs\/.*/.exec(dirname(file))?.[0] ?? '', name),
    );
    const present = guides('requirements.md', 'bugfix.md', 'design.md');
    return readKiro(boxes, file, present.length ? present : documents);
  }
  if (file.includes('/openspec/changes/'))
    return readOpenSpec(text, file, [source, ...guides('proposal.md', 'design.md', 'specs')]);
  if (share(boxes, T_NUMBER) > (basename(file) === 'tasks.md' ? 0 : 0.3))
    return readSpecKit(boxes, file, guides('spec.md', 'plan.md'));
  if (share(boxes, KIRO_NUMBER) > 0.5 && /^[^\n\]]*\]\S*\s+\d+\.\d|_Requirements:/m.test(text))
    return readKiro(boxes, file, guides('requirements.md', 'design.md'));
  return readPlan(text, file, [source]) ?? readList(boxes.length ? boxes : bulletsIn(text, file), file);
}

const readList = (boxes: Box[], file: string) => (boxes.length ? readChecklist(boxes, file) : undefined);

const MOST_PROSE_LINES = 3;

/** A list without boxes is a to-do list only by its file's name. Amid prose, bullets are the parts of something else. */
function bulletsIn(text: string, file: string): Box[] {
  const prose = text.match(/^[\p{L}`]/gmu) ?? [];
  if (!/^to-?do/i.test(basename(file)) || prose.length > MOST_PROSE_LINES) return [];
  const bullets = boxesIn(text.replace(/^(?:[-*+]|\d+[.)]) +(?=[^\s*-]|\*\*\w)/gm, '- [ ] '));
  const isDone = ({ headings }: Box) => headings.some((heading) => /^\W*(done|completed?|finished)\b/i.test(heading));
  return bullets.map((box) => ({ ...box, done: isDone(box) }));
}

/** A change's tasks.md has any of three shapes. */
function readOpenSpec(text: string, file: string, guides: string[]): Reading | undefined {
  const boxes = boxesIn(text);
  const named = { format: 'an OpenSpec change', prefix: slug(basename(dirname(file)), 40) };
  const reading = share(boxes, KIRO_NUMBER) > 0.5 ? readKiro(boxes, file, guides) : readPlan(text, file, guides);
  if (reading) return { ...reading, ...named };
  const list = readList(boxes, file);
  for (const { details } of list?.items ?? []) details.unshift(`Follow ${guides.join(' and ')}.`);
  return list && { ...list, ...named, guides, items: inOrder(list.items) };
}
