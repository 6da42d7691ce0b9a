import { hash } from '../util/text.ts';
import { applyField, checkKey, isMeantAsKey, type Keyed, readKeyed } from './keyed-lines.ts';
import { BOX, parseTaskLine, type TaskLine } from './line.ts';
import { indentOf, type Scan, scanMarkdown, splitLines } from './markdown.ts';
import { noteText, type WrittenNote } from './notes.ts';
import { type Backlog, detached, type Finding, NOTE_KEYS, type NoteKey, type Task } from './task.ts';

const NOTE = new RegExp(
  `^(?:[-*+]\\s+)?(?:\\*\\*)?(${NOTE_KEYS.join('|')})(?:\\*\\*)?\\s*:(?:\\*\\*(?=\\s))?(.*)$`,
  'is',
);
const LOOKS_LIKE_TASK =
  /^(?:>|#+|[-*+]\s*[-*+])[\s>*+-]*\[[ xX]?\]|^[-*+]\s*(?:\\\[|[☐☑]|\( ?\))|^[^|]*\|\s*(?:priority|status)\s*:\s*\w/i;
const MAX_LINE = 20_000;

/** A line of the backlog that is not blank. */
interface Line {
  index: number;
  content: string;
  depth: number;
  isCode: boolean;
  note?: { key: NoteKey; text: string };
  checkbox?: TaskLine;
  keyed?: Keyed;
}

interface Found {
  task: Task;
  source: TaskLine;
  notes: WrittenNote[];
}

/** The task that the next lines may belong to. */
interface OpenTask extends Found {
  depth: number;
  /** Of its notes and fields. What stands deeper is the text of one. */
  noteDepth: number;
}

export function parseBacklog(text: string): Backlog {
  const lines = splitLines(text);
  const { visible, unclosed } = scanMarkdown(lines);
  const { found, findings } = collectTasks(lines, visible);
  for (const one of found) joinNotes(one, lines);
  findings.push(...checkUnclosed(lines, unclosed));
  return { text, lines, findings, ...identify(found, findings) };
}

function collectTasks(lines: string[], visible: Scan['visible']): { found: Found[]; findings: Finding[] } {
  const found: Found[] = [];
  const findings: Finding[] = [];
  let open: OpenTask | undefined;
  for (const line of lines.flatMap((raw, index) => readLine(raw, visible[index], index) ?? [])) {
    if (open && belongsTo(open, line)) {
      findings.push(...checkIndented(line, open.task), ...addLine(open, line));
    } else if (line.checkbox?.head) {
      const { checkbox: source, index, depth } = line;
      open = { task: toTask(source, index), source, notes: [], depth, noteDepth: Number.POSITIVE_INFINITY };
      found.push(open);
    } else if (!line.isCode) {
      findings.push(...checkNonTask(line));
      if (endsTask(line, visible[line.index + 1])) open = undefined;
    }
  }
  return { found, findings };
}

function readLine(raw: string, visible: string | undefined, index: number): Line | undefined {
  const content = (visible ?? raw).trim();
  if (!content) return undefined;
  const line: Line = { index, content, depth: indentOf(raw), isCode: visible === undefined };
  if (visible === undefined) return line;
  const [, key, text = ''] = NOTE.exec(content) ?? [];
  if (key) line.note = { key: key.toLowerCase() as NoteKey, text: text.trim() };
  else if (content.length <= MAX_LINE && content.includes('[')) line.checkbox = parseTaskLine(visible);
  if (!key) line.keyed = readKeyed(content);
  return line;
}

/** A note or field that lost its indent still belongs to the task right above it. */
const belongsTo = (open: OpenTask, { depth, note, keyed, index }: Line): boolean =>
  depth >= open.depth + 2 ||
  ((note !== undefined || (keyed !== undefined && isMeantAsKey(keyed))) && index === open.task.end);

/** Prose before a note does not end a task, but what is indented below a list item or a heading belongs to that. */
const endsTask = ({ content }: Line, next = ''): boolean =>
  /^([-*+#]|\d+[.)])/.test(content) || !NOTE.test(next.trim());

function checkIndented({ index, checkbox }: Line, above: Task): Finding[] {
  if (!checkbox?.hasFields) return [];
  const message = `this box is indented under ${above.id}, so it is not a task`;
  return [warning(index, 'indented_task', message, 'remove the indent to make it one')];
}

/** Warns of a line that was probably meant as a task. */
function checkNonTask({ index, content, checkbox }: Line): Finding[] {
  if (checkbox) {
    const message = 'this checkbox has no title, so it is not a task';
    return [warning(index, 'missing_title', message, 'write a title or delete the line')];
  }
  if (content.length > MAX_LINE && BOX.test(content)) {
    const message = `this line is over ${MAX_LINE} characters, so it is not a task`;
    return [warning(index, 'line_too_long', message, 'move its text to a details: note')];
  }
  if (!LOOKS_LIKE_TASK.test(content)) return [];
  return [warning(index, 'not_a_task', 'this looks like a task but is not one', 'start the line with "- [ ] "')];
}

function checkUnclosed(lines: string[], unclosed: Scan['unclosed']): Finding[] {
  if (!unclosed || !lines.slice(unclosed.line + 1).some((line) => BOX.test(line))) return [];
  const message = `this ${unclosed.what} is never closed, and hides the tasks below it`;
  return [{ level: 'error', rule: 'unclosed_block', line: unclosed.line + 1, message, fix: 'close it' }];
}

function warning(index: number, rule: string, message: string, fix: string): Finding {
  return { level: 'warning', rule, line: index + 1, message, fix };
}

function toTask(source: TaskLine, line: number): Task {
  const broken = source.problems.some(({ level }) => level === 'error');
  return Object.assign(detached({ ...source, id: source.prefix ?? source.head, notes: {} }), {
    line,
    end: line + 1,
    noteLines: [],
    statusLines: [],
    broken,
  });
}

function addLine(open: OpenTask, { index, content, depth, note, keyed }: Line): Finding[] {
  const { task, notes } = open;
  task.end = index + 1;
  if (note || (depth > open.depth && depth < open.noteDepth)) open.noteDepth = depth;
  const own = depth <= open.noteDepth ? keyed : undefined;
  if (own && applyField(task, own, index)) return [];
  // As part of a `verify:` above it, it would be run as a command.
  const isStray = own !== undefined && isMeantAsKey(own) && notes.at(-1)?.key !== 'diagnosis';
  if (note || notes.length === 0 || (isStray && notes.at(-1)?.key !== 'details'))
    notes.push({ key: note?.key ?? 'details', first: note?.text ?? '', rest: [] });
  const last = notes.at(-1);
  if (!note) last?.rest.push({ index, content });
  task.noteLines.push({ key: last?.key, line: index });
  return own ? checkKey(own, index) : [];
}

/** A repeated key adds a paragraph. */
function joinNotes({ task, notes }: Found, lines: string[]): void {
  for (const note of notes) {
    const [earlier, text] = [task.notes[note.key], noteText(note, lines)];
    task.notes[note.key] = earlier ? `${earlier}\n\n${text}` : text;
  }
}

/** Whether a prefix is an id depends on the whole file, since some `deps` may name it. */
function identify(found: Found[], findings: Finding[]): Pick<Backlog, 'tasks' | 'byId'> {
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
