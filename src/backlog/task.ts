import { hash, oneLine } from '../util/text.ts';

export const STATUSES = ['ready', 'proposed', 'blocked', 'done'] as const;
export type Status = (typeof STATUSES)[number];

export const NOTE_KEYS = ['rationale', 'details', 'diagnosis', 'revise', 'verify', 'allow', 'proof', 'paths'] as const;
export type NoteKey = (typeof NOTE_KEYS)[number];

export interface NewTask {
  id: string;
  title: string;
  status: Status;
  priority: number;
  by: string;
  deps: string[];
  req: string[];
  phase?: string;
  parent?: string;
  /** Who is to work on it, in place of the worker's own agent. */
  agent?: string;
  model?: string;
  notes: Partial<Record<NoteKey, string>>;
}

export interface Task extends NewTask {
  /** Its lines in `Backlog.lines` are [line, end). */
  line: number;
  end: number;
  /** The lines of its notes, each with the key that it stands under. */
  noteLines: { key?: string; line: number }[];
  /** Those that hold only its status. */
  statusLines: number[];
  /** Its line has an error, so it is never selected. */
  broken: boolean;
}

export interface Finding {
  level: 'error' | 'warning';
  rule: string;
  /** From 1. */
  line: number;
  task?: string;
  message: string;
  fix: string;
}

export interface Backlog {
  text: string;
  /** Each with its own line end. */
  lines: string[];
  tasks: Task[];
  /** The first task of each id. */
  byId: Map<string, Task>;
  findings: Finding[];
}

/** Tasks match by id and title, so that a reused id is a new task. */
export const keyOf = ({ id, title }: Pick<NewTask, 'id' | 'title'>): string => hash(`${id} ${title}`, 16);

/** Changes when the owner rewrites what the task asks for or allows. */
export const wordingOf = ({ notes }: NewTask): string => hashNotes(notes, /\n\s*/g);

/** A stored wording may count the blank line between two `details:` notes. */
export const hasWording = (task: NewTask, wording: string | undefined): boolean =>
  wording === wordingOf(task) || wording === hashNotes(task.notes, /\n[ \t]*/g);

function hashNotes({ details, verify, allow, proof }: NewTask['notes'], lineEnd: RegExp): string {
  return hash(JSON.stringify([details?.trim().replace(lineEnd, '\n'), verify, allow, ...(proof ? [proof] : [])]));
}

/** The entries of an `allow:` or `paths:` note. */
export const pathsIn = (note = ''): string[] =>
  note
    .split(/[,\n]/)
    .flatMap((part) => (/\s/.test(part.trim()) ? [part, ...part.split(/\s+/)] : [part]))
    .map((path) =>
      path
        .trim()
        .replace(/^[`"']|[`"']$/g, '')
        .replace(/^\.?\/|\/$/g, ''),
    )
    .filter(Boolean);

export const newTask = (task: Pick<NewTask, 'id' | 'title'> & Partial<NewTask>): NewTask => ({
  status: 'ready',
  priority: 50,
  by: 'owner',
  deps: [],
  req: [],
  notes: {},
  ...task,
});

/** One command for each `verify:` note. Markdown's backticks would make a shell run the command's output. */
export const checksOf = (task: NewTask | undefined): string[] =>
  (trustedNotes(task).verify ?? '')
    .split('\n\n')
    .map((note) => note.trim().replace(/^(?:`{3,}\w*\n(.*)\n`{3,}|`([^`]+)`)$/s, '$1$2'))
    .filter(Boolean)
    .map((script) => (script.includes('\n') ? `set -e\n${script}` : script));

/** Starts the diagnosis of a task that the owner has dropped. It is blocked, but asks nothing of them. */
export const DROPPED = 'Dropped by the owner';

export const isDropped = ({ status, notes }: NewTask): boolean =>
  status === 'blocked' && Boolean(notes.diagnosis?.startsWith(DROPPED));

/** The reason stands between the first words and the advice. */
export const reasonForDrop = (task: NewTask): string | undefined =>
  isDropped(task) ? /^[^.:]*: (.*)\. `git show /s.exec(task.notes.diagnosis ?? '')?.[1] : undefined;

/** The owner knows their own tasks by their ids, and those that an agent filed not at all. */
export const nameOf = ({ id, title, by, parent }: NewTask): string =>
  by === 'kelix' || parent ? `${id} (${oneLine(title, 80)})` : id;

/** Starts the rationale of a task whose words are not the owner's own. */
export const IMPORTED = 'imported from ';

/** The `verify:`, `allow:` and `proof:` that a plan suggests count once the owner has promoted the task. */
export const trustedNotes = (task: NewTask | undefined): Pick<NewTask['notes'], 'verify' | 'allow' | 'proof'> =>
  !task || (task.status === 'proposed' && task.by !== 'owner') ? {} : task.notes;

/** A subtask may be split once more. */
export const MOST_SPLITS = 2;

/** The task's parent, then that one's. The cap ends a cycle too. */
export function ancestorsOf({ byId }: Pick<Backlog, 'byId'>, task: Pick<NewTask, 'parent'>): Task[] {
  const ancestors: Task[] = [];
  for (let next = byId.get(task.parent ?? ''); next && ancestors.length < 10; next = byId.get(next.parent ?? ''))
    ancestors.push(next);
  return ancestors;
}

const withParent = (backlog: Backlog, task: NewTask) => [task, ...ancestorsOf(backlog, task)].map(trustedNotes);

/** A subtask has its parent's `allow:` and `proof:` too. */
export const allowedPaths = (backlog: Backlog, task: NewTask): string[] =>
  withParent(backlog, task).flatMap(({ allow }) => pathsIn(allow));

export const isProofWaived = (backlog: Backlog, task: NewTask): boolean =>
  withParent(backlog, task).some(({ proof = '' }) => /^\W*(waived?|none|off|not (needed|required))\b/im.test(proof));

/** A task without its place in a file. */
export function detached(task: NewTask): NewTask {
  const { id, title, status, priority, by, deps, req, phase, parent, agent, model, notes } = task;
  return { id, title, status, priority, by, deps, req, phase, parent, agent, model, notes };
}
