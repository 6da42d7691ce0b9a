import { oneLine, some } from '../util/text.ts';
import { BOX } from './line.ts';
import { indentOf } from './markdown.ts';
import { parseBacklog } from './parse.ts';
import type { Backlog, NewTask, Task } from './task.ts';

// What an agent plainly means by lines that the backlog's format gives no meaning.

/**
 * A new box that is indented under the agent's task is a subtask, or a proposal once that task is ticked.
 * One with fields is a task wherever it stands.
 */
export function withIndentedTasks(given: Backlog, left: Backlog, own: Task | undefined): Backlog {
  const known = new Set(given.lines.map((line) => line.trim()));
  const starts = new Set(left.tasks.map(({ line }) => line));
  const lines = left.lines.map((line, at) => {
    const isNewBox =
      !starts.has(at) && indentOf(line) > 0 && !known.has(line.trim()) && BOX.exec(line)?.[2]?.trim() === '';
    const isUnderOwn = own !== undefined && at > own.line && at < own.end;
    if (!isNewBox || !(isUnderOwn || /\|\s*(parent|status)\s*:/i.test(line))) return line;
    const isPlaced = !isUnderOwn || own.status === 'done' || /\|\s*(parent\s*:|status\s*:\s*proposed)/i.test(line);
    return `${line.trim()}${isPlaced ? '' : ` | parent: ${own.id}`}\n`;
  });
  if (lines.every((line, at) => line === left.lines[at])) return left;
  // The owner's notes stay with their task, also where the new boxes were put above them.
  const [from, to] = own ? [own.line + 1, own.end] : [0, 0];
  const isOwners = (line: string) => Number(known.has(line.trim()));
  const below = lines.slice(from, to).sort((a, b) => isOwners(b) - isOwners(a));
  return parseBacklog([...lines.slice(0, from), ...below, ...lines.slice(to)].join(''));
}

const AGENTS_KEYS = 'already(?: done)?|caveats?|disputed?';
const AGENTS_NOTE = new RegExp(`(?:^[\\s*+\`-]*|\\|\\s*)(${AGENTS_KEYS})[*\`]*\\s*:[*\`]*`, 'im');

/** The notes that the agent has added on its task's line or below it: why it needed no work, caveats and a dispute. */
export function agentsNotes(given: Backlog, left: Backlog, own: Task) {
  const linesOf = ({ lines, tasks }: Backlog, task: Task | undefined) =>
    task ? lines.slice(task.line, tasks.find(({ line }) => line > task.line)?.line) : [];
  const written = new Set(linesOf(given, given.byId.get(own.id)).map((line) => line.trim()));
  const added = linesOf(left, own).filter((line) => !written.has(line.trim()));
  const [, ...parts] = added
    .map((line) => line.slice(0, 2000).trimEnd())
    .join('\n')
    .split(AGENTS_NOTE);
  const said = (key: RegExp) =>
    parts
      .filter((_, at) => at % 2 === 1 && key.test(parts[at - 1] ?? ''))
      .map((text) => oneLine(text.replace(/^([^\n]*?)\|\s*\w+\s*:.*/, '$1'), 600))
      .filter(Boolean);
  return { already: said(/^a/i)[0], caveats: said(/^c/i), disputed: said(/^d/i).join(' ') || undefined };
}

/** The edits that the runner does not keep, in words for the next agent. */
export function ignoredEdits(given: Backlog, left: Backlog, task: NewTask, filed: Task[]): string[] {
  const others = given.tasks.filter(({ id }) => id !== task.id && id !== task.parent);
  const whose = (tasks: NewTask[], what: string) =>
    tasks.length
      ? [
          `${what}: ${some(
            tasks.map(({ id }) => id),
            5,
          )}`,
        ]
      : [];
  const differs = (one: Task, of: (task: Task) => unknown) => {
    const now = left.byId.get(one.id);
    return now !== undefined && JSON.stringify(of(now)) !== JSON.stringify(of(one));
  };
  const wording = ({ title, priority, deps, notes }: Task) => [
    title,
    priority,
    deps,
    notes.verify,
    notes.allow,
    notes.proof,
  ];
  const details = ({ notes }: Task) =>
    oneLine(
      (notes.details ?? '').replace(/^\W*(already|caveats?|disputed?)\b.*/gim, '').replace(/\[x\]/gi, '[ ]'),
      Number.POSITIVE_INFINITY,
    );
  return [
    ...whose(
      others.filter((one) => differs(one, ({ status }) => status)),
      "Only your own task's box and status are read, and not those of",
    ),
    ...whose(
      given.tasks.filter((one) => differs(one, wording) || differs(one, details)),
      'Only the owner rewords a task. Ask by blocking yours, or write to the mailbox. Unchanged',
    ),
    ...whose(
      others.filter(({ id }) => !left.byId.has(id)),
      'Only the owner removes a task. Still there',
    ),
    ...whose(
      filed.filter(({ notes }) => notes.verify || notes.allow || notes.proof),
      'A task that you file cannot have verify:, allow: or proof:. Filed without',
    ),
  ];
}
