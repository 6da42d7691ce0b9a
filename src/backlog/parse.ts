import { hash } from '../util/text.ts';
import { BOX, parseTaskLine, type TaskLine } from './line.ts';
import { indentOf, scanMarkdown, splitLines } from './markdown.ts';
import { type Backlog, detached, type Finding, NOTE_KEYS, type NoteKey, type Task } from './task.ts';

const NOTE = new RegExp(
  `^(?:[-*+]\\s+)?(?:\\*\\*)?(${NOTE_KEYS.join('|')})(?:\\*\\*)?\\s*:(?:\\*\\*(?=\\s))?(.*)$`,
  'is',
);
const MAX_LINE = 20_000;

// A run parses the same backlog several times an iteration, and almost no line changes.
let parsedLines = new Map<string, TaskLine | undefined>();

export function parseBacklog(text: string): Backlog {
  const lines = splitLines(text);
  const { visible, unclosed } = scanMarkdown(lines);
  const findings: Finding[] = [];
  const found: { task: Task; source: TaskLine }[] = [];
  const warn = (index: number, rule: string, message: string, fix: string) =>
    findings.push({ level: 'warning', rule, line: index + 1, message, fix });
  let open: { task: Task; depth: number; note: NoteKey } | undefined;
  if (parsedLines.size > 2 * lines.length + 1000) parsedLines = new Map();

  for (const [index, raw] of lines.entries()) {
    const line = visible[index];
    const content = (line ?? raw).trim();
    if (!content) continue;
    const depth = indentOf(raw);
    const note = line === undefined ? null : NOTE.exec(content);
    const nested = open && depth >= open.depth + 2;
    const source = line === undefined || note || content.length > MAX_LINE ? undefined : taskLine(line);
    // A note that lost its indent still belongs to the task right above it.
    if (open && (nested || (note && index === open.task.end))) {
      if (source?.hasFields)
        warn(
          index,
          'indented_task',
          `this box is indented under ${open.task.id}, so it is not a task`,
          'remove the indent to make it one',
        );
      if (note) open.note = note[1]?.toLowerCase() as NoteKey;
      addNote(open.task, open.note, note ? `\n${note[2]?.trim()}` : content, index);
    } else if (source?.head) {
      open = { task: toTask(source, index), depth, note: 'details' };
      found.push({ task: open.task, source });
    } else if (line !== undefined) {
      if (source)
        warn(
          index,
          'missing_title',
          'this checkbox has no title, so it is not a task',
          'write a title or delete the line',
        );
      else if (content.length > MAX_LINE && BOX.test(content))
        warn(
          index,
          'line_too_long',
          `this line is over ${MAX_LINE} characters, so it is not a task`,
          'move its text to a details: note',
        );
      else if (
        /^(?:>|#+|[-*+]\s*[-*+])[\s>*+-]*\[[ xX]?\]|^[-*+]\s*(?:\\\[|[☐☑]|\( ?\))|^[^|]*\|\s*(?:priority|status)\s*:\s*\w/i.test(
          content,
        )
      ) {
        warn(index, 'not_a_task', 'this looks like a task but is not one', 'start the line with "- [ ] "');
      }
      // Prose does not end a task, but another list item or a heading takes what is indented below it.
      if (/^([-*+#]|\d+[.)])/.test(content) || !NOTE.test(visible[index + 1]?.trim() ?? '')) open = undefined;
    }
  }
  if (unclosed && lines.slice(unclosed.line + 1).some((line) => BOX.test(line))) {
    const message = `this ${unclosed.what} is never closed, and hides the tasks below it`;
    findings.push({ level: 'error', rule: 'unclosed_block', line: unclosed.line + 1, message, fix: 'close it' });
  }
  return { text, lines, findings, ...identify(found, findings) };
}

function taskLine(line: string): TaskLine | undefined {
  if (!line.includes('[')) return undefined;
  if (!parsedLines.has(line)) {
    // A slice would keep its whole version of the file in memory.
    const copy = structuredClone(line);
    parsedLines.set(copy, parseTaskLine(copy));
  }
  return parsedLines.get(line);
}

function toTask(source: TaskLine, line: number): Task {
  const broken = source.problems.some(({ level }) => level === 'error');
  return Object.assign(detached({ ...source, id: source.prefix ?? source.head, notes: {} }), {
    line,
    end: line + 1,
    diagnosisLines: [],
    broken,
  });
}

/** A repeated key adds a paragraph, and a continuation adds a line. */
function addNote(task: Task, key: NoteKey, text: string, line: number): void {
  task.notes[key] = task.notes[key] ? `${task.notes[key]}\n${text}` : text.trimStart();
  task.end = line + 1;
  if (key === 'diagnosis') task.diagnosisLines.push(line);
}

/** Whether a prefix is an id depends on the whole file, since some `deps` may name it. */
function identify(found: { task: Task; source: TaskLine }[], findings: Finding[]): Pick<Backlog, 'tasks' | 'byId'> {
  const named = new Set(found.flatMap(({ task }) => (task.parent ? [...task.deps, task.parent] : task.deps)));
  const byId = new Map<string, Task>();
  for (const { task, source } of found) {
    const { prefix, head } = source;
    if (!prefix || !(source.hasFields || /\d/.test(prefix) || named.has(prefix))) {
      task.title = head;
      task.id = `t-${hash(head.normalize(), 6)}`;
      // Two chores may share a title; neither has an id that the owner could change.
      for (let n = 2, first = task.id; byId.has(task.id); n++) task.id = `${first}-${n}`;
    }
    for (const problem of source.problems) findings.push({ ...problem, line: task.line + 1, task: task.id });
    const first = byId.get(task.id);
    if (!first) {
      byId.set(task.id, task);
      continue;
    }
    task.broken = true;
    const message = `the id ${task.id} is already used on line ${first.line + 1}`;
    findings.push({
      level: 'error',
      rule: 'duplicate_id',
      line: task.line + 1,
      task: task.id,
      message,
      fix: 'give each task its own id',
    });
  }
  return { tasks: found.map(({ task }) => task), byId };
}
