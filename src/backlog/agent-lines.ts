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

const ALREADY = /(?:^[\s*+`-]*|\|\s*)already(?: done)?[*`]*\s*:[*`]*/i;

/** Why the task needed no work, if the agent says so on its line or below it. */
export function alreadyNote(given: Backlog, left: Backlog, own: Task): string | undefined {
  const written = new Set(given.lines.map((line) => line.trim()));
  const end = left.tasks.find(({ line }) => line > own.line)?.line;
  const added = left.lines
    .slice(own.line, end)
    .map((line) => line.slice(0, 2000))
    .filter((line) => !written.has(line.trim()));
  const at = added.findIndex((line) => ALREADY.test(line));
  const said = added[at]?.split(ALREADY)[1]?.split(/\|\s*\w+\s*:/)[0];
  return said === undefined ? undefined : oneLine([said, ...added.slice(at + 1)].join(' '), 600) || undefined;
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
      (notes.details ?? '').replace(/^\W*already\b.*/gim, '').replace(/\[x\]/gi, '[ ]'),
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
