import type { NewTask } from '../backlog/task.ts';
import { PATHS, phaseContextPath } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import type { MemoryFiles } from '../memory/files.ts';
import type { Recall } from '../memory/recall.ts';
import type { Ranked } from '../memory/search-index.ts';
import { clip } from '../util/text.ts';
import type { Slot } from './template.ts';

export interface Context {
  slots: Record<string, Slot>;
  query: string;
  /** What went in, and why. */
  items: { slot: string; source: string; chars: number; score: number | null; why: string }[];
  skills: string[];
  warnings: string[];
}

/** A file that is always included, as far as it fits. */
interface Document {
  slot: string;
  source: string | undefined;
  cap: number;
}

/** One kind of memory, of which the best entries are included. */
interface MemoryKind {
  slot: string;
  name: string;
  share: number;
  cap: number;
  ranked: Ranked[];
}

/** What a prompt is told besides its task: the best of each kind of memory, within one budget. */
export function gatherContext(
  recall: Recall,
  files: MemoryFiles,
  { memory }: Config,
  task: NewTask,
  phase: string | undefined,
): Context {
  const query = clip([task.title, task.notes.details, task.notes.paths].filter(Boolean).join('\n'), 2000);
  const { warnings, ...ranked } = memory.enabled
    ? recall.rank(files, task, query)
    : { episodes: [], notes: [], skills: [], warnings: [] };
  const kinds = [
    {
      slot: 'MEMORY_DIGEST',
      name: 'episodes',
      share: 4,
      cap: memory.digest_max_chars,
      ranked: ranked.episodes.slice(0, memory.episodes_in_digest),
    },
    { slot: 'PROJECT_MEMORY', name: 'project_memory', share: 3, cap: memory.project_max_chars, ranked: ranked.notes },
    { slot: 'SKILLS', name: 'skills', share: 3, cap: memory.skills_max_chars, ranked: ranked.skills },
    { slot: 'MAILBOX', name: 'mailbox', share: 1, cap: memory.mailbox_max_chars, ranked: recall.mail() },
  ];
  const documents = [
    { slot: 'STATE', source: PATHS.state, cap: memory.state_max_chars },
    {
      slot: 'PHASE_CONTEXT',
      source: (task.phase ?? phase) && phaseContextPath(task.phase ?? phase ?? ''),
      cap: memory.phase_context_max_chars,
    },
  ];
  const context: Context = { slots: {}, query, items: [], skills: [], warnings };
  const budget = Math.floor(memory.context_share * [...kinds, ...documents].reduce((sum, { cap }) => sum + cap, 0));
  const left = addDocuments(context, documents, files, budget);
  addMemory(context, kinds, left);
  return context;
}

/** Returns what is left of the budget. */
function addDocuments(context: Context, documents: Document[], files: MemoryFiles, budget: number): number {
  let left = budget;
  for (const { slot, source, cap } of documents) {
    const text = (source && files.read(source)) || '';
    const chars = Math.min(text.length, cap, left);
    context.slots[slot] = { text, cap: Math.min(cap, left) };
    if (source && chars)
      context.items.push({ slot: slot.toLowerCase(), source, chars, score: null, why: 'always included' });
    left -= chars;
  }
  return left;
}

function addMemory(context: Context, kinds: MemoryKind[], budget: number): void {
  const requests = kinds.map(({ share, cap, ranked }) => ({ share, need: Math.min(cap, sizeOf(ranked)) }));
  const budgets = divide(budget, requests);
  for (const [index, { slot, name, cap, ranked }] of kinds.entries()) {
    const room = budgets[index] ?? 0;
    // When not all skills fit, those that share no word with the task are left out.
    const hasTooManySkills = name === 'skills' && sizeOf(ranked) > room;
    const chosen = fit(hasTooManySkills ? ranked.filter(({ score }) => score) : ranked, room);
    // An episode's source ends with its time, and a failure reads differently before its mending than after.
    const told = name === 'episodes' ? chosen.toSorted((a, b) => a.source.localeCompare(b.source)) : chosen;
    context.slots[slot] = { text: told.map(({ text }) => text).join('\n'), cap };
    context.items.push(
      ...chosen.map(({ source, text, score, why }) => ({ slot: name, source, chars: text.length, score, why })),
    );
    context.skills.push(...chosen.flatMap(({ skill }) => skill ?? []));
  }
}

const sizeOf = (items: Ranked[]) => items.reduce((sum, { text }) => sum + text.length + 1, 0);

/** Splits a budget by shares. What one does not need passes to the others. */
function divide(budget: number, requests: { share: number; need: number }[]): number[] {
  let [left, shares] = [budget, requests.reduce((sum, { share }) => sum + share, 0)];
  const given = new Map<object, number>();
  for (const request of requests.toSorted((a, b) => a.need / a.share - b.need / b.share)) {
    const amount = Math.min(request.need, Math.floor((left * request.share) / shares));
    given.set(request, amount);
    left -= amount;
    shares -= request.share;
  }
  return requests.map((request) => given.get(request) ?? 0);
}

/** Best first, while they fit. The best is cut to fit rather than left out. */
function fit(items: Ranked[], room: number): Ranked[] {
  let left = room;
  return items.flatMap((item, index) => {
    const text = index === 0 && room > 40 ? clip(item.text, room - 1) : item.text;
    if (text.length >= left) return [];
    left -= text.length + 1;
    return { ...item, text };
  });
}
